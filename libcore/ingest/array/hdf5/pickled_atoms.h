#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace convoy {

/// The strings and numbers in a pickle of protocol 0, in order and in UTF-8. PyTables keeps pandas' lists of names so.
/// Nothing is run, and the structure is ignored. Throws Error if the text is no such pickle.
std::vector<std::string> pickled_atoms(std::string_view pickle);

}  // namespace convoy
