#pragma once

#include <optional>
#include <string>

#include "base/io/file.h"
#include "base/os/affinity.h"
#include "base/os/shell.h"

namespace convoy {

constexpr int kKilledBase = 128;

struct ProgramResult {
  int status = 0;  ///< the exit status, or kKilledBase plus the number of the signal that killed it
  std::string output;
  std::string errors;

  /// Whether either stream holds `text`.
  bool says(std::string_view text) const;

  /// The program's error output on one line, or else its standard output, or else its status.
  std::string complaint() const;
};

struct ProgramSetting {
  Path folder;  ///< the working directory; empty for this process's
  Path input = "/dev/null";
};

/// Returns the first program on PATH that has one of `names`.
std::optional<Path> find_program(const Words& names);

/// Runs a program to its end, with no shell. Throws Error if there is no such program.
ProgramResult run_program(const Words& command, const ProgramSetting& setting = {});

/// A child process that runs in the background. It gets SIGTERM if this process dies. The destructor sends it SIGUSR1
/// and waits for it to end.
class Child {
 public:
  struct Setting {
    Path folder;
    Path log;         ///< the child appends its stdout and stderr to this file
    int inherited;    ///< a descriptor that stays open in the child
    CpuSet cpus;      ///< the child's affinity; empty to inherit this process's
    Path error_file;  ///< see kErrorFileVariable
    /// mpirun kills its ranks on SIGTERM and SIGINT, so those signals are blocked in a launcher. If this process dies,
    /// a launcher gets SIGUSR1.
    bool is_launcher = false;
  };

  Child(const Words& command, const Setting& setting);
  ~Child();
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  /// The child's status as in ProgramResult, or nothing while it is running.
  std::optional<int> status();

  /// Sends SIGUSR1. Further calls do nothing.
  void ask_to_stop();

  /// The last 64 KiB of what the child has added to the log.
  std::string log_tail() const;

 private:
  File log_;
  int64_t log_start_;
  int id_ = 0;
  bool is_asked_to_stop_ = false;
  std::optional<int> status_;
};

}  // namespace convoy
