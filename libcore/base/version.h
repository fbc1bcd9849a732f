#pragma once

#include <string_view>

namespace convoy {

/// The release, such as "0.1.0".
std::string_view version();

}  // namespace convoy
