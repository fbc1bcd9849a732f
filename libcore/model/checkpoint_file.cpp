#include "model/checkpoint_file.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/text.h"

namespace convoy {
namespace {

constexpr const char* kCheckpointVersion = "1";
constexpr const char* kCheckpointVersionKey = "convoy.resume_version";
constexpr const char* kCheckpointStepKey = "convoy.resume_step";
constexpr const char* kCheckpointStateKey = "convoy.resume";

}  // namespace

Metadata checkpoint_metadata(int64_t step, const Json& state) {
  return {{kCheckpointVersionKey, kCheckpointVersion},
          {kCheckpointStepKey, std::to_string(step)},
          {kCheckpointStateKey, json_text(state)}};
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

void read_checkpoint_state(const SafetensorsFile& file, FunctionRef<void(const ParsedJson&)> read) {
  const auto damaged = [&](const char* reason) {
    return Error(fmt::format("{} is damaged: {}", file.name(), reason),
                 "move it out of the run's folder, and --resume takes the checkpoint before it");
  };
  try {
    read(parse_json(file.metadata().contains(kCheckpointStateKey) ? file.metadata().at(kCheckpointStateKey) : "{}"));
  } catch (const Json::exception& error) {
    throw damaged(error.what());
  } catch (const Error& error) {
    throw damaged(error.what());
  }
}

std::optional<ModelInfo> read_checkpoint_model_info(const SafetensorsFile& file) {
  checkpoint_step(file);
  std::optional<ModelInfo> info;
  read_checkpoint_state(file, [&](const ParsedJson& state) {
    if (!state.contains("outputs")) return;
    info = model_info_of(state);
    state.at("batches_tracked").get_to(info->batches_tracked);
  });
  return info;
}

}  // namespace convoy
