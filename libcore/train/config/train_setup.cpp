#include "train/config/train_setup.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/io/console.h"
#include "base/text.h"
#include "device/step_kernels.h"
#include "train/config/class_weights.h"
#include "train/config/frozen_tensors.h"
#include "train/config/sparse_plan.h"

namespace convoy {
namespace {

// 4 MB: large enough that a message's latency does not count.
constexpr int64_t kBucketValues = int64_t{1} << 20;
// Between hosts a bucket's exchange overlaps the backward pass, so it should begin early.
constexpr int64_t kBucketValuesBetweenHosts = int64_t{1} << 18;

// The work of about a fifth of a second on one core.
constexpr int64_t kFlopsInMoment = 30'000'000'000;

PlanOptions training_plan_options(const TrainOptions& options, const ModelInfo& model, const Dataset& data,
                                  const SampleEncoder& encoder, int ranks, const Placement& placement,
                                  const Device& device) {
  PlanOptions plan_options = options.compute.plan_options(device);
  plan_options.training = true;
  plan_options.frozen = choose_frozen(options.freeze, ParameterLayout(model.graph));
  plan_options.may_time_kernels = !options.reproducible && placement.has_own_cores;
  if (ranks > 1 && !options.reproducible && !options.sync.strategy().is_local())
    plan_options.bucket_values =
        placement.hosts.size() > 1 && device.accelerator() == nullptr ? kBucketValuesBetweenHosts : kBucketValues;
  plan_options.sparse_prefix = choose_training_prefix(options, model, data, encoder, plan_options, device);
  return plan_options;
}

GradientLayout lay_out_gradient(const Graph& graph, const Program& program) {
  GradientLayout layout{program.gradient_values};
  for (const Parameter& parameter : ParameterLayout(graph).parameters) {
    if (const std::optional<Range> place = program.gradient_place(parameter);
        place && place->begin < program.gradient_values)
      layout.tensors.push_back({*place, parameter.spec.shape.at(0)});
  }
  std::ranges::sort(layout.tensors, {}, [](const GradientMatrix& tensor) { return tensor.place.begin; });
  return layout;
}

Loss training_loss(const TrainOptions& options, const ModelInfo& model, const Dataset& data) {
  Loss loss = model.loss;
  if (options.class_weights)
    loss.class_weights = choose_class_weights(*options.class_weights, model.preprocessing.targets, data);
  loss.smoothing = static_cast<float>(options.label_smoothing.value_or(0));
  if (loss.smoothing > 0 && !loss.is_for_classes()) {
    throw usage_error(
        fmt::format("--label-smoothing is for classes, but {} has {}", data.name(), data.schema().targets.describe()),
        "leave it out");
  }
  return loss;
}

void check_inputs_vary(const Dataset& data) {
  const std::vector<Moments>& inputs = data.statistics().inputs;
  const auto varies = [](const Moments& moments) { return moments.min < moments.max; };
  if (data.schema().kind != InputKind::Array || data.samples() < 2 || std::ranges::any_of(inputs, varies)) return;
  throw Error(fmt::format("{}: the inputs of all {} are alike, so there is nothing to learn from", data.name(),
                          count_text(data.samples(), "sample")),
              "check that the array that tells the samples apart was the one that was sharded");
}

void check_validation(const Dataset& val, Score monitor, const Targets& targets) {
  if (val.schema().targets.kind == TargetKind::None) {
    throw Error(fmt::format("{} has no labels, so it cannot serve as --val", val.name()),
                "shard it again with its labels; `convoy eval --predictions` takes data without them");
  }
  const std::vector<Score> scores = scores_for(targets.kind);
  if (std::ranges::count(scores, monitor) > 0) return;
  std::vector<std::string> keys(scores.size());
  std::ranges::transform(scores, keys.begin(), [](Score score) { return kScoreNames.name(score); });
  throw usage_error(
      fmt::format("--monitor {} does not fit data with {}", kScoreNames.name(monitor), targets.describe()),
      "use one of: " + list_text(keys));
}

}  // namespace

TrainSetup::TrainSetup(const TrainOptions& options, const ModelInfo& model, const Dataset& dataset, const Dataset* val,
                       const Communicator& ranks, const Placement& placement, const ChosenDevice& chosen)
    : data(dataset),
      encoder(model.preprocessing, data, parse_augmentation(options.augment.value_or("none"))),
      rank(ranks.rank()),
      rank_count(ranks.size()),
      precision(options.compute.precision),
      is_on_host(!chosen.is_accelerator()),
      timetable(data.samples(), options.batch_size, run_length(options, data), parse_portion(options.part, "--part"),
                parse_portion(options.round, "--round")),
      strategy(options.sync.strategy()),
      sync(sync_settings(options, rank_count, is_on_host)),
      schedule(parse_schedule(options.schedule, options.warmup)),
      rule{options.optimizer, options.lr.value(), options.momentum, options.weight_decay.value()},
      clip_norm(options.clip_norm.value_or(0)),
      fuses_update(chosen.device->fuses() && clip_norm == 0 && rule.lr != 0 &&
                   options.compute.allows(Optimization::Fusion) &&
                   (strategy.parallelism != Parallelism::StepPerRank || rank_count == 1)),
      milestones{timetable.steps_per_epoch(),
                 timetable.steps(),
                 timetable.steps_in(parse_interval(options.val_every, "--val-every")),
                 !options.val.empty(),
                 options.keep > 0,
                 options.pause_after},
      monitor(options.monitor.value_or(Score::Loss)),
      patience(options.patience),

      loss(training_loss(options, model, data)),
      program(
          make_program(model.graph, loss,
                       training_plan_options(options, model, data, encoder, rank_count, placement, *chosen.device))),
      gradient_layout(lay_out_gradient(model.graph, program)),
      weight_values(ParameterLayout(model.graph).size) {
  check_inputs_vary(data);
  if (program.sparse_prefix) encoder.give_entries();
  if (schedule.is_warming_up(timetable.scheduled_steps(), timetable))
    warn(fmt::format("--warmup outlasts the run's {}, so the rate never reaches --lr",
                     count_text(timetable.scheduled_steps(), "step")));
  share_work(*this, options, placement, chosen);
  if (val == nullptr) return;
  check_validation(*val, monitor, model.preprocessing.targets);
  validation.emplace(model, *val, ranks, split, options.compute, *chosen.device, program.updates_rows());
}

Range TrainSetup::batch_of(int64_t step) const {
  const Range batch = timetable.batch_of(step);
  return strategy.parallelism == Parallelism::PartOfBatch ? batch.part(rank, rank_count) : batch;
}

std::vector<int64_t> TrainSetup::batch_sizes() const {
  return {batch_of(0).size(), batch_of(timetable.steps_per_epoch() - 1).size()};
}

WorkSplit TrainSetup::step_split() const {
  WorkSplit own = split;
  if (strategy.parallelism == Parallelism::StepPerThread) own.workers = 1;
  return own;
}

std::vector<Range> TrainSetup::buckets() const {
  std::vector<Range> buckets;
  for (const Segment& segment : program.segments) {
    if (!segment.bucket.empty() || &segment == &program.segments.back()) buckets.push_back(segment.bucket);
  }
  buckets.back().end += kStepScalarCount;
  return buckets;
}

int64_t TrainSetup::steps_per_window(int64_t most) const {
  const int64_t samples = ceil_div(timetable.batch_of(0).size(), strategy.assigns_whole_steps() ? 1 : rank_count);
  return std::clamp<int64_t>(kFlopsInMoment / std::max<int64_t>(1, program.flops()) / samples, 1, most);
}

void TrainSetup::start_loader(Loader& loader, const SampleOrder& order, Range steps, RandomKey draws) const {
  const auto positions = [this, steps](int64_t number) {
    return share_of(steps.begin + number / batch_split.accum_steps, number % batch_split.accum_steps);
  };
  loader.start(order, steps.size() * batch_split.accum_steps, positions, draws);
}

std::vector<int64_t> TrainSetup::sample_counts() const {
  if (!is_reproducible()) return step_split().sample_counts(batch_split.share_sizes(batch_sizes(), rank_in_batch()));
  // Take the sizes of all ranks' leaves, since the set of sizes decides how a kernel works.
  std::set<int64_t> counts;
  for (const int64_t batch_size : batch_sizes()) {
    for (const int64_t count : batch_split.leaves({0, batch_size}).sizes()) counts.insert(count);
  }
  return {counts.begin(), counts.end()};
}

int64_t TrainSetup::gradients() const { return is_reproducible() ? leaf_gradients(rank) : split.workers; }

int64_t TrainSetup::leaf_gradients(int of_rank) const {
  const std::vector<int64_t> sizes = batch_sizes();
  return std::max(batch_split.live_gradients({0, sizes[0]}, of_rank),
                  batch_split.live_gradients({0, sizes[1]}, of_rank));
}

UpdateRule TrainSetup::rule_at(int64_t step) const {
  UpdateRule now = rule;
  now.lr *= schedule.factor(step, timetable);
  now.step = step + 1 - timetable.first_step();  // since the optimiser begins anew in each round
  return now;
}

int64_t TrainSetup::trained_parameters() const {
  int64_t count = program.state_values() - program.gradient_values;
  for (const ProgramTensor& tensor : program.tensors)
    count += tensor.space == Space::Gradients ? tensor.place.size() : 0;
  return count;
}

int64_t TrainSetup::state_bytes() const { return 4 * (weight_values + optimizer_arrays() * program.state_values()); }

}  // namespace convoy
