#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/error.h"
#include "base/io/file.h"
#include "base/os/shell.h"
#include "workdir/plan_order.h"

// The records of a run in parts, as convoy-parts(7) describes them.

namespace convoy {

struct RoundsPlan {
  int64_t parts = 1;
  int64_t rounds = 1;
  Path work_folder;
  Words arguments;  ///< the arguments of `train`
  int sample_order = kSampleOrderVersion;
};

std::optional<RoundsPlan> read_rounds_plan(const Path& run);
void write_rounds_plan(const Path& run, const RoundsPlan& plan);

/// The folder of one part of one round. Both count from 1.
Path part_folder(const Path& run, int64_t round, int64_t part);

struct PartRecord {
  bool is_done = false;
  int64_t attempts = 0;  ///< attempts that failed, were lost or are running, since the part last made progress
  std::string error;     ///< the message of the last failed attempt
  int64_t step = 0;      ///< the step of the part's checkpoint when the last attempt began

  bool is_out_of_attempts() const { return attempts >= 3; }
};

/// The Error for a part that has used all its attempts (PartRecord::is_out_of_attempts()).
Error failure_of_part(const Path& run, int64_t round, int64_t part, const PartRecord& record);

/// Reads the part.json in `folder`. Returns a default record for a part that no job has taken.
PartRecord read_part(const Path& folder);
void write_part(const Path& folder, const PartRecord& part);

}  // namespace convoy
