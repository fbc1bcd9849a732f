#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace convoy {

/// The strings and numbers in a pickle of protocol 0, in order and in UTF-8. PyTables stores pandas' lists of names in
/// that form. Nothing is executed, and the structure is ignored. Throws Error if the text is not such a pickle.
std::vector<std::string> pickled_atoms(std::string_view pickle);

}  // namespace convoy
