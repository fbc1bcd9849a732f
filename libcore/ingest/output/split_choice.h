#pragma once

#include <optional>
#include <vector>

#include "ingest/intake.h"

namespace convoy {

/// Which split each sample goes to. Groups stay together, and so do copies. Other samples fill the splits in turn.
struct SplitChoice {
  std::vector<std::vector<int64_t>> class_counts;  ///< [split][class], for all the samples
  std::vector<uint32_t> split_of_group;            ///< empty without groups
  std::optional<CopyAllotment> copies;             ///< if there are copies, and no groups
  bool follows_copies = false;                     ///< whether copies affected the choice
};

/// Prints a note or a warning if samples have copies. A split may be left empty.
SplitChoice choose_splits(const Intake& intake, const std::vector<Split>& splits, const ShardOptions& options);

}  // namespace convoy
