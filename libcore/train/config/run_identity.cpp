#include "train/config/run_identity.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/hash.h"
#include "base/io/console.h"
#include "base/text.h"
#include "comm/collectives.h"
#include "data/image/augmentation.h"
#include "graph/graph_text.h"
#include "model/preprocessing_json.h"
#include "model_source/ingredients.h"
#include "train/config/job_resources.h"
#include "train/config/tensor_patterns.h"

namespace convoy {
namespace {

constexpr std::string_view kDigestMark = "hash ";

std::string digest_of(const std::string& text) {
  return fmt::format("{}{}", kDigestMark, hash_text(hash_bytes(bytes_of(text))));
}

std::string data_identity(const Dataset& data) {
  return fmt::format("{} with the fingerprint {}", count_text(data.stored_samples(), "sample"),
                     hash_text(data.fingerprint()));
}

// schedule_identity() and augmentation_identity() give the same text for all spellings of a value.

std::string schedule_identity(const std::string& text) {
  Schedule schedule = parse_schedule(text);
  if (schedule.kind != Schedule::Kind::Step) return text;
  std::ranges::sort(schedule.milestones);
  return fmt::format("step:{}:{}", fmt::join(schedule.milestones, ","), schedule.decay);
}

std::string augmentation_identity(const std::string& text) {
  const Augmentation augmentation = parse_augmentation(text);
  std::vector<std::string> parts;
  if (augmentation.flips_columns) parts.emplace_back("hflip");
  if (augmentation.flips_rows) parts.emplace_back("vflip");
  if (augmentation.flips_slices) parts.emplace_back("dflip");
  if (augmentation.padding > 0) parts.push_back(fmt::format("crop:{}", augmentation.padding));
  if (augmentation.least_crop_area) parts.push_back(fmt::format("resized-crop:{}", *augmentation.least_crop_area));
  return parts.empty() ? "none" : fmt::format("{}", fmt::join(parts, ","));
}

/// The name of an entry in messages. Some entries are not set by any one option.
std::string name_in_messages(const std::string& key) {
  if (key == "initial_weights") return "what --init or --model gives as weights";
  if (key == "preprocessing") return "the scaling or size of the inputs";
  if (key == "sample_order") return "the version of the sample order";
  return key;
}

/// The options that change only the rounding, and so count only in a reproducible run.
RunIdentity rounding_identity(const ComputeOptions& compute) {
  std::set<std::string> disabled;
  for (const Optimization optimization : compute.disabled) {
    if (optimization != Optimization::Pinning && optimization != Optimization::Tuning &&
        optimization != Optimization::Overlap)
      disabled.emplace(kOptimizationNames.name(optimization));
  }
  return {{"--micro-batch", compute.micro_batch ? std::to_string(*compute.micro_batch) : "planned"},
          {"--device", kDeviceNames.name(compute.device)},
          {"--precision", kPrecisionNames.name(compute.precision)},
          {"--disable", disabled.empty() ? "none" : fmt::format("{}", fmt::join(disabled, ","))}};
}

/// An entry is empty while its option changes nothing, so that a checkpoint older than the option still resumes.
RunIdentity groups_identity(const TrainOptions& options, const UpdateRule& rule, const ParameterLayout& layout) {
  std::string undecayed;
  for (const std::string& tensor : choose_undecayed(options.no_decay, layout)) undecayed += tensor + '\n';
  std::string scales;
  for (const auto& [tensor, factor] : choose_lr_scales(options.lr_scales, layout))
    scales += fmt::format("{}={}\n", tensor, factor);
  return {{"--beta2", rule.beta2 == UpdateRule::kUsualBeta2 ? "" : fmt::format("{}", rule.beta2)},
          {"--eps", rule.epsilon == UpdateRule::kUsualEpsilon ? "" : fmt::format("{}", rule.epsilon)},
          {"--no-decay", undecayed.empty() ? "" : digest_of(undecayed)},
          {"--lr-scale", scales.empty() ? "" : digest_of(scales)}};
}

/// Adds, as they were typed, the options that affect the result and have no entry from identify_run(). An option that
/// has its default gets no entry, so a checkpoint older than the option still resumes. Removes empty entries, and those
/// of options with Effect::None.
RunIdentity with_declared_options(RunIdentity identity, const TrainOptions& options) {
  using enum cli::Effect;
  for (const auto& [flag, effect, value] : options.declared) {
    if (effect == None) identity.erase(flag);
    if (effect == Result || effect == Steering || (effect == Rounding && options.reproducible))
      identity.try_emplace(flag, value);
  }
  std::erase_if(identity, [](const auto& entry) { return entry.second.empty(); });
  return identity;
}

/// An identity has the keys of some options only while those are in use.
std::string value_in(const RunIdentity& identity, const std::string& key) {
  return identity.contains(key) ? identity.at(key) : "not given";
}

bool may_change(const std::string& key, const RunIdentity& earlier, const RunIdentity& given,
                const TrainOptions& options) {
  if (key == "--monitor" || key == "--val-every") return earlier.at("--val") == "none" || given.at("--val") == "none";
  return steers(options, key);
}

std::string difference_text(const std::string& key, const std::string& was, const std::string& now) {
  if (was.starts_with(kDigestMark) || now.starts_with(kDigestMark))
    return fmt::format("{} differs", name_in_messages(key));
  return fmt::format("{} was {} and is {}", name_in_messages(key), was, now);
}

Error cannot_continue(const Path& folder, const std::string& reason, const std::string& hint) {
  return usage_error(fmt::format("--resume cannot go on with the run in {}: {}", folder.string(), printable(reason)),
                     hint);
}

Error other_run(const Path& folder, const std::vector<std::string>& differences) {
  return cannot_continue(folder, fmt::format("{}", fmt::join(differences, "; ")),
                         "--resume needs only -o, so undo that change on the command line or in the run's "
                         "config.toml; or start another run from its model, with --init");
}

}  // namespace

RunIdentity identify_run(const TrainOptions& options, const TrainSetup& setup, const Model& start, DeviceKind device) {
  const ModelInfo& model = start.info;
  const bool has_start = starts_from_weights(options.model);
  const ParameterLayout layout(model.graph);
  const std::set<std::string> frozen = choose_frozen(options.freeze, layout);
  RunIdentity identity{{"--data", data_identity(setup.data)},
                       {"--val", setup.validation ? data_identity(setup.validation->data) : "none"},
                       {"--model", digest_of(graph_text(model.graph))},
                       // Not provenance.initial_weights, which stays the same for all models trained on from one start.
                       {"initial_weights", has_start ? digest_of(hash_text(hash_weights(start.weights))) : "none"},
                       {"preprocessing", digest_of(json_text(encoding_json(model.preprocessing)))},
                       {"--freeze", digest_of(fmt::format("{}", fmt::join(frozen, "\n")))},
                       {"--class-weights", digest_of(fmt::format("{}", fmt::join(setup.loss.class_weights, ",")))},
                       {"--loss", setup.loss.describe()},
                       {"--optimizer", kOptimizerNames.name(options.optimizer)},
                       {"--schedule", schedule_identity(options.schedule)},
                       {"--warmup", fmt::format("{}steps", setup.timetable.steps_in(setup.schedule.warmup))},
                       {"--augment", augmentation_identity(options.augment.value_or("none"))},
                       {"--monitor", kScoreNames.name(setup.monitor)}};
  const auto add = [&](const char* name, auto value) { identity[name] = fmt::format("{}", value); };
  add("--batch-size", setup.timetable.batch_of(0).size());
  add("--bn-group", options.norm_group);
  add("--lr", setup.rule.lr);
  add("--momentum", setup.rule.momentum);
  add("--weight-decay", setup.rule.weight_decay);
  identity.merge(groups_identity(options, setup.rule, layout));
  add("--clip-norm", setup.clip_norm);
  add("--label-smoothing", setup.loss.smoothing);
  add("--seed", options.model.seed);
  add("--no-shuffle", options.no_shuffle);
  add("--reproducible", options.reproducible);
  if (options.reproducible) {
    ComputeOptions compute = options.compute;
    compute.device = device;
    identity.merge(rounding_identity(compute));
    if (setup.is_on_host) identity["--micro-batch"] = "";
  }
  add("--sync", setup.strategy.name);
  add("--compress", setup.sync.compression.text());
  identity.merge(setup.strategy.resolved_options(setup));
  const Portion part = parse_portion(options.part, "--part");
  const Portion round = parse_portion(options.round, "--round");
  add("--part", part.count > 1 ? part.text() : "");
  add("--round", round.count > 1 ? fmt::format("{} of {} steps", round.text(), setup.timetable.scheduled_steps()) : "");
  add("--patience", setup.patience.value_or(0));
  add("--val-every", setup.validation ? fmt::format("{}steps", setup.milestones.val_every) : "none");
  add("sample_order", model.provenance.sample_order);
  return with_declared_options(std::move(identity), options);
}

bool steers(const TrainOptions& options, const std::string& flag) {
  const auto found = std::ranges::find(options.declared, flag, &cli::OptionValue::flag);
  return found != options.declared.end() && found->effect == cli::Effect::Steering;
}

void require_same_run(RunIdentity identity, const TrainSetup& setup, Communicator& ranks) {
  // Check --sync first, since it decides which other entries exist.
  require_same_options({{"--sync", identity.at("--sync")}}, ranks);
  identity.erase("initial_weights");  // only rank 0 reads a resumed run's value
  identity["--epochs or --steps"] = count_text(setup.timetable.steps(), "step");
  if (setup.queue) identity["--disable cuda-graph"] = setup.queue->records ? "off" : "on";
  identity.merge(setup.strategy.resolved_options(setup));
  if (setup.strategy.is_local()) identity["--keep"] = setup.milestones.keeps_epochs ? "some" : "0";
  identity["--pause-after"] = std::to_string(setup.milestones.pause_after.value_or(0));
  identity["--disable sparse"] = setup.program.sparse_prefix
                                     ? fmt::format("{} sparse layers", setup.program.sparse_prefix->layers.size())
                                     : "dense";
  identity.try_emplace("--micro-batch", count_text(setup.batch_split.accum_steps, "accumulation step"));
  std::string keys;
  for (const auto& [key, value] : identity) keys += key + '\n';
  RunIdentity complete;
  for (const std::string& keys_of_rank : all_texts(ranks, keys)) {
    for (const std::string_view key : split(trim(keys_of_rank), '\n'))
      complete.try_emplace(std::string(key), value_in(identity, std::string(key)));
  }
  require_same_options(complete, ranks);
}

void check_same_data(const CheckpointInfo& saved, const Dataset& data, const Path& folder) {
  const std::string was = value_in(saved.identity, "--data");
  if (was != data_identity(data)) throw other_run(folder, {difference_text("--data", was, data_identity(data))});
}

std::vector<OptionChange> check_continues(const CheckpointInfo& saved, const RunIdentity& given,
                                          const TrainOptions& options, int64_t steps, const Path& folder) {
  const int64_t done = saved.state.steps;
  std::vector<OptionChange> changes;
  std::vector<std::string> differences;
  RunIdentity keys = saved.identity;
  keys.insert(given.begin(), given.end());
  for (const auto& [key, unused] : keys) {
    const std::string was = value_in(saved.identity, key);
    const std::string now = value_in(given, key);
    if (was == now) continue;
    if (key == "--micro-batch" && !given.contains(key)) {
      // On the host, only a --reproducible run of the first release records that option.
      warn(
          "an earlier release began this run and rounded differently, so only that release would finish it with the "
          "same bits");
    } else if (may_change(key, saved.identity, given, options)) {
      changes.push_back({key, was, now, done});
    } else {
      differences.push_back(difference_text(key, was, now));
    }
  }
  if (!differences.empty()) throw other_run(folder, differences);
  if (steps < done) {
    throw cannot_continue(
        folder,
        fmt::format("it has taken {}, and --epochs or --steps gives {}", count_text(done, "step"), count_text(steps)),
        "leave that option out, or raise it");
  }
  if (steps != saved.planned_steps)
    changes.push_back({"--steps", std::to_string(saved.planned_steps), std::to_string(steps), done});
  return changes;
}

}  // namespace convoy
