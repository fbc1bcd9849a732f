#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cli/option.h"

namespace convoy::cli {

struct HelpText {
  std::string name;
  std::string summary;
  std::string examples;
};

struct Arguments {
  std::optional<std::string> answer;                       ///< to --help and the like
  std::map<std::string, std::vector<std::string>> values;  ///< by flag, for the options that were given
};

/// Splits a command line with CLI11, and converts nothing. Throws a usage Error.
Arguments split_arguments(const HelpText& help, const std::deque<Option>& options, int argc, const char* const* argv);

}  // namespace convoy::cli
