#include "queues/sweep/sweep_inputs.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <set>

#include "base/error.h"
#include "base/hash.h"
#include "base/io/config_file.h"
#include "base/text.h"
#include "data/dataset.h"
#include "graph/presets/presets.h"
#include "model/hub_files.h"
#include "model/model_file.h"
#include "model/safetensors_index.h"
#include "queues/tool_call.h"
#include "workdir/input_files.h"
#include "workdir/run_files.h"

namespace convoy {
namespace {

constexpr std::array kInputFlags{"--config", "--data", "--val", "--model", "--init"};

/// An option of train, with the values that a trial gives it.
struct TrialInput {
  std::string flag;
  Words values;

  bool is_data() const { return flag == "--data" || flag == "--val"; }
  bool is_preset() const {
    return flag == "--model" && std::ranges::count(preset_names(), split(values.at(0), ':')[0]) > 0;
  }
  std::string key() const { return flag + ' ' + shell_line(values); }

  std::vector<Path> paths(const SweepPlan& plan) const {
    std::vector<Path> paths;
    for (const std::string& value : values) paths.push_back(plan.work_folder / value);
    return paths;
  }
};

/// An option's values as train would read them: from its command line, or else from its --config.
TrialInput input_of(const std::string& flag, const Words& arguments, const SweepPlan& plan) {
  TrialInput input{flag};
  input.values = given_values(arguments, flag, input.is_data());
  if (input.values.empty() && flag != "--config") input.values = configured_values(arguments, plan.work_folder)[flag];
  return input;
}

/// The distinct inputs of all trials, by TrialInput::key().
std::map<std::string, TrialInput> inputs_of_all_trials(const SweepPlan& plan) {
  std::map<std::string, TrialInput> inputs;
  const auto add = [&](const SearchPoint& point) {
    for (const char* flag : kInputFlags) {
      const TrialInput input = input_of(flag, plan.arguments_for(point), plan);
      if (!input.values.empty() && !input.is_preset()) inputs.emplace(input.key(), input);
    }
  };
  const SearchSpace& space = plan.search.space;
  add(first_point(space));
  for (size_t i = 0; i < space.size(); ++i) {
    if (std::ranges::count(kInputFlags, "--" + space[i].name) == 0) continue;
    for (const std::string& value : space[i].values) {
      SearchPoint point = first_point(space);
      point[i] = value;
      add(point);
    }
  }
  return inputs;
}

/// Comments, the order of the lines, and options that do not shape the result do not count.
uint64_t hash_config(const Path& file) {
  std::set<std::string> lines;
  for (const ConfigEntry& entry : parse_config(read_text_file(file), file.string())) {
    if (std::ranges::count(kIncidentalFlags, "--" + entry.key) == 0)
      lines.insert(entry.key + ' ' + shell_line(entry.values));
  }
  return hash_bytes(bytes_of(shell_line({lines.begin(), lines.end()})));
}

/// Hashes the files that open_model() would read.
uint64_t hash_model(Path path) {
  if (std::filesystem::is_directory(path)) {
    const std::optional<RunModel> model = model_of_run(path);
    if (!model && !index_of_weights(path)) throw Error("it holds no model yet");
    if (model) path = model->file;
  }
  Hasher hasher;
  Bytes piece(size_t{1} << 20);
  for (const Path& part : files_of({path})) {
    if (std::filesystem::is_other(part)) throw Error("a pipe can be read only once");
    File file = File::open(part);
    while (const size_t size = file.read(piece)) hasher.add(std::span(piece).first(size));
  }
  return hasher.hash();
}

/// The settings of a Hugging Face folder shape a trial as its weights do.
uint64_t hash_hub_folder(const Path& folder) {
  Words parts{hash_text(hash_model(hub_weights_path(folder)))};
  for (const auto& [name, text] : read_hub_files(folder)) parts.push_back(hash_text(hash_bytes(bytes_of(text))));
  return hash_bytes(bytes_of(shell_line(parts)));
}

std::optional<std::string> fingerprint_of(const TrialInput& input, const SweepPlan& plan) try {
  const std::vector<Path> paths = input.paths(plan);
  if (input.is_data()) return hash_text(Dataset(paths).fingerprint());
  if (input.flag == "--model" && is_hub_folder(paths[0])) return hash_text(hash_hub_folder(paths[0]));
  return hash_text(input.flag == "--config" ? hash_config(paths[0]) : hash_model(paths[0]));
} catch (const Error&) {
  return std::nullopt;
} catch (const std::filesystem::filesystem_error&) {
  return std::nullopt;
}

/// The fingerprints of --data and --val that a run's checkpoint records, by flag; see formats/model.md.
Fingerprints data_of_checkpoint(const Path& run) try {
  Fingerprints found;
  const std::optional<FoundCheckpoint> checkpoint = find_checkpoint(run);
  if (!checkpoint) return found;
  read_checkpoint_state(checkpoint->file, [&](const ParsedJson& state) {
    for (const char* flag : {"--data", "--val"}) {
      const std::string identity = state.at("identity").at(flag);  // "N samples with the fingerprint F"
      found[flag] = identity.substr(identity.rfind(' ') + 1);
    }
  });
  return found;
} catch (const Error&) {
  return {};
}

/// Without a valid checkpoint, falls back on a model file, which records only the training data.
Fingerprints data_of_run(const Path& run) {
  if (Fingerprints found = data_of_checkpoint(run); !found.empty()) return found;
  for (const char* name : {kBestModelFile, kFinalModelFile}) {
    try {
      if (const std::optional<ModelInfo> info = read_model_info(SafetensorsFile(run / name)))
        return {{"--data", info->provenance.data}};
    } catch (const Error&) {
      continue;  // A file that is absent or damaged cannot tell, and the next one may.
    }
  }
  return {};
}

Fingerprints fingerprints_in_trials(const Path& sweep, const SweepPlan& plan) {
  Fingerprints found;
  for (const auto& [number, trial] : read_trials(sweep, plan)) {
    const Words arguments = plan.arguments_for(trial.point);
    const auto key_of = [&](const std::string& flag) { return input_of(flag, arguments, plan).key(); };
    if (found.contains(key_of("--data")) && found.contains(key_of("--val"))) continue;
    for (const auto& [flag, fingerprint] : data_of_run(trial_folder(sweep, number)))
      found.emplace(key_of(flag), fingerprint);
  }
  return found;
}

}  // namespace

std::vector<Path> input_paths(const SweepPlan& plan) {
  std::vector<Path> paths;
  for (const auto& [key, input] : inputs_of_all_trials(plan))
    std::ranges::copy(input.paths(plan), std::back_inserter(paths));
  return paths;
}

Fingerprints fingerprint_inputs(const SweepPlan& plan) {
  Fingerprints fingerprints;
  for (const auto& [key, input] : inputs_of_all_trials(plan)) {
    if (const std::optional<std::string> fingerprint = fingerprint_of(input, plan)) fingerprints[key] = *fingerprint;
  }
  return fingerprints;
}

SweepPlan read_fingerprinted_plan(const Path& sweep) {
  constexpr int64_t kEpochsOfFirstRelease = 10;
  SweepPlan plan = read_sweep_plan(sweep);
  if (plan.fingerprints) return plan;
  plan.fingerprints = fingerprints_in_trials(sweep, plan);
  plan.fingerprints->merge(fingerprint_inputs(plan));
  // The trials to come must be as long as those that have run.
  const Words arguments = plan.arguments_for(first_point(plan.search.space));
  if (input_of("--epochs", arguments, plan).values.empty() && input_of("--steps", arguments, plan).values.empty())
    plan.epochs = kEpochsOfFirstRelease;
  return plan;
}

void require_same_inputs(const Path& sweep, const SweepPlan& plan) {
  const Fingerprints& recorded = plan.fingerprints.value();
  for (const auto& [key, now] : fingerprint_inputs(plan)) {
    const auto was = recorded.find(key);
    if (was == recorded.end() || was->second == now) continue;
    throw usage_error(fmt::format("the sweep in {} cannot go on: {} had the fingerprint {}, and now has {}",
                                  sweep.string(), key, printable(was->second), now),
                      "trials on different inputs cannot be ranked together; restore that input, or start another "
                      "sweep in another folder");
  }
}

}  // namespace convoy
