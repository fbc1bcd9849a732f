#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/error.h"
#include "base/io/file.h"
#include "base/os/shell.h"

// The records of a run in parts, as convoy-parts(7) describes them.

namespace convoy {

struct RoundsPlan {
  int64_t parts = 1;
  int64_t rounds = 1;
  Path work_folder;
  Words arguments;  ///< train's
};

std::optional<RoundsPlan> read_rounds_plan(const Path& run);
void write_rounds_plan(const Path& run, const RoundsPlan& plan);

/// Rounds and parts count from 1.
Path part_folder(const Path& run, int64_t round, int64_t part);

struct PartRecord {
  bool is_done = false;
  int64_t attempts = 0;  ///< since its last progress, that have failed, been lost, or are under way
  std::string error;     ///< of the last that failed
  int64_t step = 0;      ///< of its checkpoint, when the last attempt began

  bool is_spent() const { return attempts >= 3; }
};

/// For one that is spent.
Error failure_of_part(const Path& run, int64_t round, int64_t part, const PartRecord& record);

/// A blank one for a part that no job has taken.
PartRecord read_part(const Path& folder);
void write_part(const Path& folder, const PartRecord& part);

}  // namespace convoy
