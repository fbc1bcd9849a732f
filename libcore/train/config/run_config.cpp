#include "train/config/run_config.h"

#include <fmt/format.h>

#include "base/hash.h"
#include "base/io/config_file.h"
#include "base/io/console.h"
#include "model/checkpoint_file.h"
#include "train/checkpoint/run_moves.h"
#include "workdir/run_files.h"

namespace convoy {

std::string identity_line(const RunIdentity& identity) {
  std::string text;
  for (const auto& [name, value] : identity) text += fmt::format("{}={}\n", name, value);
  return fmt::format("{}{}\n", kIdentityMark, hash_text(hash_bytes(bytes_of(text))));
}

bool has_run_config(const Path& run) {
  if (!std::filesystem::is_regular_file(run / kConfigFile)) return false;
  const std::string text = read_text_file(run / kConfigFile);
  return text.find(kConfigVersionKey) != std::string::npos || (text.empty() && run_files_in(run).size() == 1);
}

RecordedConfig read_run_config(const Path& run) {
  undo_interrupted_move(run);
  try {
    return {read_whole_config(run), (run / kConfigFile).string()};
  } catch (const Error& damage) {
    const std::optional<FoundCheckpoint> checkpoint = find_checkpoint(run);
    if (!checkpoint) return {};
    const std::string copy = read_checkpoint_info(checkpoint->file).config;
    warn(fmt::format("{}; {}", damage.what(),
                     copy.empty() ? "give the run's options again" : "the run's options come from its checkpoint"));
    return {copy, "the options in " + checkpoint->path.string()};
  }
}

}  // namespace convoy
