#pragma once

#include <optional>
#include <string>

#include "base/io/file.h"
#include "train/checkpoint/checkpoint.h"

// A run's config.toml: its options, and a last comment that says which run it is and shows that the file is whole.

namespace convoy {

std::string identity_line(const RunIdentity& identity);

/// Whether the folder's config file is one that `train` wrote, or all that is left of one.
bool has_run_config(const Path& run);

struct RecordedConfig {
  std::string text;
  std::string source;  ///< for messages
};

/// The options of the run in the folder: its config file, or if that is damaged or gone, the copy in its checkpoint.
/// The text is empty if there is neither.
RecordedConfig read_run_config(const Path& run);

}  // namespace convoy
