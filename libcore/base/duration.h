#pragma once

#include <string>

namespace convoy {

/// Parses "90s", "10m", "2h" or "HH:MM:SS" to seconds. Throws a usage Error that names `option`.
double parse_duration(const std::string& text, const std::string& option);

}  // namespace convoy
