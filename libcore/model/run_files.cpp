#include "model/run_files.h"

#include <fmt/format.h>

#include <map>

#include "base/console.h"
#include "base/error.h"
#include "base/text.h"
#include "data/shard_reader.h"

namespace convoy {
namespace {

constexpr const char* kCheckpointVersion = "1";
constexpr const char* kCheckpointVersionKey = "convoy.resume_version";
constexpr const char* kCheckpointStepKey = "convoy.resume_step";

std::optional<int64_t> epoch_of_file(const std::string& name) {
  const size_t dash = name.find('-');
  const size_t dot = name.find('.');
  if (dash == std::string::npos || dot == std::string::npos || dot < dash) return std::nullopt;
  const std::optional<int64_t> epoch = parse_integer(std::string_view(name).substr(dash + 1, dot - dash - 1));
  return epoch && name == epoch_file_name(*epoch) ? epoch : std::nullopt;
}

}  // namespace

void refuse_other_work(const Path& folder, std::initializer_list<const char*> marks) {
  for (const std::string_view mark : marks) {
    if (std::error_code absent; !std::filesystem::exists(folder / mark, absent)) continue;
    const char* const kind = mark == kRoundsFile ? "a run in parts" : "a run of train";
    throw Error(fmt::format("{} holds {}, by its {}", folder.string(), mark == kSweepFile ? "a sweep" : kind, mark),
                "choose another folder with -o");
  }
}

Metadata checkpoint_metadata(int64_t step) {
  return {{kCheckpointVersionKey, kCheckpointVersion}, {kCheckpointStepKey, std::to_string(step)}};
}

bool is_checkpoint(const SafetensorsFile& file) { return file.metadata().contains(kCheckpointVersionKey); }

int64_t checkpoint_step(const SafetensorsFile& file) {
  Metadata metadata = file.metadata();
  const std::string& version = metadata[kCheckpointVersionKey];
  const int64_t step = parse_integer(metadata[kCheckpointStepKey]).value_or(0);
  if (version == kCheckpointVersion && step > 0) return step;
  if (version.empty() || version == kCheckpointVersion)
    throw Error(fmt::format("{} is not a checkpoint of convoy's", file.name()), "move it out of the run's folder");
  throw Error(fmt::format("{} has checkpoint format {}, and this convoy reads format {}", file.name(),
                          in_quotes(version), kCheckpointVersion),
              "use a newer convoy");
}

std::string epoch_file_name(int64_t epoch) { return fmt::format("epoch-{:04}.safetensors", epoch); }

Path round_folder(const Path& run, int64_t round) { return run / fmt::format("round-{:04}", round); }

bool is_run_file_name(const std::string& name) {
  return name == kConfigFile || name == kMetricsFile || name == kFinalModelFile || name == kBestModelFile ||
         name == kCheckpointFile || epoch_of_file(name);
}

bool is_run_folder(const Path& folder) {
  return shards_in(folder).empty() &&
         (std::filesystem::exists(folder / kConfigFile) || std::filesystem::exists(folder / kRoundsFile));
}

std::vector<Path> epoch_files_in(const Path& run) {
  std::map<int64_t, Path> by_epoch;
  for (const auto& entry : std::filesystem::directory_iterator(run)) {
    if (const std::optional<int64_t> epoch = epoch_of_file(entry.path().filename().string()))
      by_epoch[*epoch] = entry.path();
  }
  std::vector<Path> files;
  files.reserve(by_epoch.size());
  for (const auto& [epoch, path] : by_epoch) files.push_back(path);
  return files;
}

Path model_at(const Path& path) {
  if (is_standard_stream(path) || !std::filesystem::is_directory(path)) return path;
  for (const auto& [name, which] : {std::pair(kBestModelFile, "best"), std::pair(kFinalModelFile, "final")}) {
    if (!std::filesystem::exists(path / name)) continue;
    note(fmt::format("using the run's {} model, {}", which, (path / name).string()));
    if (!std::filesystem::exists(path / kFinalModelFile))
      warn(fmt::format("the run in {} has not finished", path.string()));
    return path / name;
  }
  if (std::filesystem::exists(path / kRoundsFile) || std::filesystem::exists(path / kSweepFile)) {
    throw Error(fmt::format("{} has no final model of its own", path.string()),
                fmt::format("`convoy inspect` names its {}",
                            std::filesystem::exists(path / kSweepFile) ? "best trial" : "latest"));
  }
  const std::vector<Path> epochs = epoch_files_in(path);
  throw Error(fmt::format("{} holds neither {} nor {}", path.string(), kBestModelFile, kFinalModelFile),
              epochs.empty()
                  ? "give a model file, or the folder that `train -o` wrote"
                  : fmt::format("the run has not finished; `train --resume` goes on, and its latest model is {}",
                                epochs.back().string()));
}

}  // namespace convoy
