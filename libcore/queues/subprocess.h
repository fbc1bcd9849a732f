#pragma once

#include <optional>
#include <string>

#include "base/io/file.h"
#include "base/os/affinity.h"
#include "base/os/shell.h"

namespace convoy {

constexpr int kKilledBase = 128;

struct ProgramResult {
  int status = 0;  ///< kKilledBase and the signal's number if it was killed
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

/// A program that runs beside us. It gets SIGTERM if we die, and SIGUSR1 and the time to end if this is destroyed.
class Child {
 public:
  struct Setting {
    Path folder;
    Path log;         ///< to which it adds its stdout and stderr
    int inherited;    ///< a descriptor that stays open in it
    CpuSet cpus;      ///< none for ours
    Path error_file;  ///< see kErrorFileVariable
    /// mpirun kills its ranks on SIGTERM and SIGINT, so a launcher is kept from those. If we die, it gets SIGUSR1.
    bool is_launcher = false;
  };

  Child(const Words& command, const Setting& setting);
  ~Child();
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  /// As in ProgramResult, once it has ended.
  std::optional<int> status();

  /// With SIGUSR1, once.
  void ask_to_stop();

  /// The end of what it has added to the log.
  std::string last_words() const;

 private:
  File log_;
  int64_t log_start_;
  int id_ = 0;
  bool is_asked_to_stop_ = false;
  std::optional<int> status_;
};

}  // namespace convoy
