#include "train/checkpoint/saved_run.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/hash.h"
#include "base/io/config_file.h"
#include "base/io/console.h"
#include "base/text.h"
#include "base/version.h"
#include "data/loading/sample_order.h"
#include "graph/dropout_rates.h"
#include "graph/graph_text.h"
#include "model/model_file.h"
#include "model_source/build_model.h"
#include "train/checkpoint/run_moves.h"
#include "train/config/run_identity.h"

namespace convoy {
namespace {

std::map<std::string, std::vector<std::string>> values_by_key(const std::string& config) {
  std::map<std::string, std::vector<std::string>> values;
  for (const ConfigEntry& entry : parse_config(config, kConfigFile)) values[entry.key] = entry.values;
  return values;
}

/// Whether the model's options differ from the saved run's, or name existing files that should be compared with it.
bool may_describe_another_model(const TrainOptions& options, const std::string& config, const std::string& earlier) {
  auto now = values_by_key(config);
  auto was = values_by_key(earlier);
  for (const char* key :
       {"init-partial", "normalize", "mean", "std", "image-size", "crop-pct", "loss", "patch", "target", "dropout"}) {
    if (now[key] != was[key]) return true;
  }
  bool names_files = false;
  bool has_all_files = true;
  for (const char* key : {"model", "init"}) {
    const Path given = now[key].empty() ? "" : now[key][0];
    const Path recorded = was[key].empty() ? "" : was[key][0];
    const bool is_there = given.is_absolute() && std::filesystem::exists(given);
    // A file that is gone may have moved with its folder, but another name is another model.
    if (!is_there && (given.is_absolute() != recorded.is_absolute() || given.filename() != recorded.filename()))
      return true;
    if (is_there && (given != recorded || !options.inherited.keys.contains(key))) names_files = true;
    if (given.is_absolute() && !is_there) has_all_files = false;
  }
  return names_files && has_all_files;
}

/// A checkpoint need not name the model's outputs. Any model file of its run does.
std::optional<ModelInfo> saved_model_info(const FoundCheckpoint& checkpoint) {
  if (std::optional<ModelInfo> info = read_checkpoint_model_info(checkpoint.file)) return info;
  try {
    const std::optional<Path> model = latest_model_in(checkpoint.path.parent_path());
    return model ? read_model_info(SafetensorsFile(*model)) : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;  // the options still describe the model
  }
}

/// A run keeps the version of the sample order with which it began, through all its jobs and rounds. `of_init` is the
/// version in the model of --init. A checkpoint with a version that this build lacks is refused by check_continues().
int choose_sample_order(const TrainOptions& options, const SavedRun* saved, int of_init) {
  if (options.sample_order) return *options.sample_order;
  int64_t earlier = parse_portion(options.round, "--round").index > 0 ? of_init : 0;
  if (saved != nullptr && saved->info.identity.contains("sample_order"))
    earlier = parse_integer(saved->info.identity.at("sample_order")).value_or(0);
  return earlier >= 1 && earlier < kSampleOrderVersion ? static_cast<int>(earlier) : kSampleOrderVersion;
}

}  // namespace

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

std::optional<SavedRun> read_saved_run(const TrainOptions& options, const std::string& config) {
  std::optional<FoundCheckpoint> found =
      options.resume && options.output ? find_checkpoint(*options.output) : std::nullopt;
  if (!found) return std::nullopt;
  const CheckpointInfo info = read_checkpoint_info(found->file);
  if (found->path.filename() != kCheckpointFile) {
    const std::string missing = fmt::format("{} is missing", (*options.output / kCheckpointFile).string());
    warn(fmt::format("{}; the run goes on from the checkpoint before it, {}, of step {}",
                     found->damage ? found->damage->what() : missing, found->path.string(),
                     count_text(info.state.steps)));
  }
  SavedRun saved{std::move(*found), info};
  read_checkpoint_state(saved.checkpoint.file, [&](const ParsedJson& state) {
    saved.graph = parse_graph(state.at("graph").get<std::string>());
  });
  if (!may_describe_another_model(options, config, info.config.empty() ? options.inherited.config : info.config))
    saved.model = saved_model_info(saved.checkpoint);
  return saved;
}

Model starting_model(const TrainOptions& options, const Dataset& data, const SavedRun* saved) {
  if (saved != nullptr) check_same_data(saved->info, data, *options.output);
  if (saved != nullptr && saved->model) {
    Model model{*saved->model};
    model.info.provenance.convoy = version();
    model.info.provenance.sample_order = choose_sample_order(options, saved, 0);
    if (!options.dry_run) model.weights.resize(ParameterLayout(model.info.graph).size);
    return model;
  }
  ModelRecipe recipe = options.model;
  recipe.is_for_planning = options.dry_run;
  Model model = build_model(recipe, data, HeadMismatch::Reinitialize);
  if (options.dropout && !set_dropout_rates(model.info.graph, *options.dropout) && *options.dropout > 0) {
    throw usage_error(
        fmt::format("--dropout has nothing to set, since the model {} has no dropout or attention", recipe.network),
        "leave it out, or write a network file with `layer { dropout {} }`; see convoy-models(7)");
  }
  model.info.provenance.sample_order = choose_sample_order(options, saved, model.info.provenance.sample_order);
  if (saved == nullptr) return model;
  // A run that was trained with the last softmax of its network file keeps that layer.
  if (Graph plain = saved->graph; drop_final_activation(plain) && graph_text(plain) == graph_text(model.info.graph))
    model.info.graph = saved->graph;
  return model;
}

}  // namespace convoy
