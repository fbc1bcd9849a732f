#pragma once

#include <optional>
#include <string>

#include "base/file.h"
#include "jobs/shell.h"

namespace convoy {

struct ProgramResult {
  int status = 0;  ///< 128 and the signal's number if it was killed
  std::string output;
  std::string errors;

  /// Whether either stream holds `text`.
  bool says(std::string_view text) const;

  /// Why it failed, on one line.
  std::string complaint() const;
};

struct ProgramSetting {
  Path folder;  ///< to run in; by default, ours
  Path input = "/dev/null";
};

/// Where PATH first has one of these programs.
std::optional<Path> find_program(const Words& names);

/// Runs a program to its end, with no shell. Throws Error if there is no such program.
ProgramResult run_program(const Words& command, const ProgramSetting& setting = {});

}  // namespace convoy
