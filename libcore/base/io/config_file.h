#pragma once

#include <string>
#include <vector>

namespace convoy {

constexpr int kConfigVersion = 1;
constexpr const char* kConfigVersionKey = "format-version";

/// TOML strings must be UTF-8, so a value that is not, such as some paths, is written as { base64 = "..." }.
constexpr const char* kConfigBytesKey = "base64";

struct ConfigEntry {
  std::string key;                  ///< with dashes, even if it was written with underscores
  std::vector<std::string> values;  ///< as they would be typed on a command line
  std::string place;                ///< "FILE, line N"
};

/// The top-level keys of a TOML file, in the order of their lines. Throws a usage Error that names the line.
std::vector<ConfigEntry> parse_config(const std::string& text, const std::string& name);

}  // namespace convoy
