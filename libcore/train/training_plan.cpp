#include "train/training_plan.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "base/console.h"
#include "base/json.h"
#include "base/text.h"
#include "device/step_kernels.h"
#include "graph/summary.h"
#include "sync/tree_allreduce.h"
#include "train/class_weights.h"
#include "train/frozen_tensors.h"
#include "train/sparse_plan.h"

namespace convoy {
namespace {

// 4 MB: large enough that a message's latency does not count.
constexpr int64_t kBucketValues = int64_t{1} << 20;
// Between hosts a bucket's exchange overlaps the backward pass, so it should begin early.
constexpr int64_t kBucketValuesBetweenHosts = int64_t{1} << 18;

// About a fifth of a second of one core.
constexpr int64_t kFlopsInMoment = 30'000'000'000;

PlanOptions training_plan_options(const TrainOptions& options, const ModelInfo& model, const Dataset& data,
                                  const SampleEncoder& encoder, int ranks, const Placement& placement,
                                  const Device& device) {
  PlanOptions plan_options{.training = true,
                           .disabled = options.compute.disabled,
                           .frozen = choose_frozen(options.freeze, ParameterLayout(model.graph)),
                           .narrow_activations = device.has_narrow_activations(),
                           .fuses = device.fuses(),
                           .may_time_kernels = !options.reproducible && placement.has_own_cores};
  if (ranks > 1 && !options.reproducible && options.sync.kind == SyncKind::Allreduce)
    plan_options.bucket_values =
        placement.hosts.size() > 1 && device.accelerator() == nullptr ? kBucketValuesBetweenHosts : kBucketValues;
  plan_options.stem = choose_training_stem(options, model, data, encoder, plan_options, device);
  return plan_options;
}

GradientLayout lay_out_gradient(const Graph& graph, const Plan& plan) {
  GradientLayout layout{plan.gradient_values};
  for (const Parameter& parameter : ParameterLayout(graph).parameters) {
    if (const std::optional<Range> place = plan.gradient_place(parameter); place && place->begin < plan.gradient_values)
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

void check_parts(int64_t batch_size, int parts) {
  if (batch_size >= parts) return;
  throw usage_error(
      fmt::format("with --sync average each of the {} ranks needs samples, and a batch has {}", parts, batch_size),
      "raise --batch-size, which is over all ranks");
}

void check_norms(const Plan& plan, int64_t batch_size, int parts) {
  for (const NormLayer& norm : plan.norms) {
    if (batch_size * norm.pixels > 1) continue;
    throw usage_error(
        fmt::format("batch norm {} would have one value of each channel to take statistics of", in_quotes(norm.layer)),
        fmt::format("use a --batch-size of {} or more, or --freeze it", 2 * parts));
  }
}

Pacer make_pacer(const TrainOptions& options, int64_t saved_bytes, const Dataset* val) {
  constexpr double kSlowDiskBytesPerSecond = 100e6;
  constexpr double kSlowSyncSeconds = 0.05;
  const double save = kSlowSyncSeconds + static_cast<double>(saved_bytes) / kSlowDiskBytesPerSecond;
  // Validating a sample takes no longer than training on it.
  const int64_t validation_steps = val == nullptr ? 0 : ceil_div(val->samples(), options.batch_size);
  return {options.time_limit ? std::optional(parse_duration(*options.time_limit, "--time-limit")) : std::nullopt,
          parse_duration(options.checkpoint_every, "--checkpoint-every"), save, static_cast<double>(validation_steps)};
}

/// Of an epoch's first and last batch.
std::vector<int64_t> batch_sizes_of(const TrainingPlan& plan) {
  return {plan.batch_of(0).size(), plan.batch_of(plan.timetable.steps_per_epoch() - 1).size()};
}

int64_t leaf_gradients(const TrainingPlan& plan, int rank) {
  const std::vector<int64_t> sizes = batch_sizes_of(plan);
  return std::max(plan.rounds.live_gradients({0, sizes[0]}, rank), plan.rounds.live_gradients({0, sizes[1]}, rank));
}

/// With leaves, that of the rank with the most gradients, which is seldom rank 0: its leaves make the fewest nodes.
int64_t workers_bytes(const TrainingPlan& plan) {
  int64_t gradients = plan.gradients();
  for (int rank = 0; rank < plan.rank_count && plan.is_reproducible(); ++rank)
    gradients = std::max(gradients, leaf_gradients(plan, rank));
  return worker_memory_bytes(plan.plan, plan.split, gradients);
}

/// The arrays as long as the gradient that a strategy adds, with those of saving.
int64_t strategy_arrays(const TrainingPlan& plan) {
  const int64_t optimizer = (plan.rule.needs_velocity() ? 1 : 0) + (plan.rule.needs_variance() ? 1 : 0);
  const int64_t staging = plan.is_on_host || plan.queue ? 0 : 1;
  const int64_t lossy = plan.sync.compression.is_lossy() ? 1 : 0;
  switch (plan.sync.kind) {
    case SyncKind::Average: return 5 + (plan.sync.outer.momentum > 0 ? 2 : 0) + lossy + optimizer + staging;
    case SyncKind::Async: return plan.rank_count > 1 ? 4 + optimizer : 0;
    case SyncKind::Hogwild: return plan.split.workers * optimizer;
    default: return 2 * lossy + staging;
  }
}

int64_t exchange_bytes(const TrainingPlan& plan) {
  if (!plan.is_reproducible()) return 4 * strategy_arrays(plan) * plan.plan.gradient_values;
  if (plan.rank_count == 1) return 0;
  int64_t most = 0;
  for (const int64_t batch_size : batch_sizes_of(plan)) {
    int64_t nodes = 0;
    for (int rank = 0; rank < plan.rank_count; ++rank)
      nodes += std::ssize(tree_nodes(plan.rounds.leaves_of({0, batch_size}, rank)));
    most = std::max(most, nodes);
  }
  return TreeAllreduce::memory_bytes(plan.rank_count, most, plan.plan.gradient_values);
}

void share_freely(TrainingPlan& plan, SplitRequest request, const Placement& placement) {
  const auto workers_of = [&](int threads) {
    return choose_workers(threads, ceil_div(request.batch_size, request.ranks), plan.plan.gradient_values);
  };
  request.workers = workers_of(placement.fewest_threads).workers;
  plan.rounds = split_batch(plan.plan, request);
  const int64_t largest_share = plan.rounds.share_sizes(batch_sizes_of(plan), plan.rank_in_batch()).back();
  plan.split = cut_micro_batches(workers_of(placement.threads), largest_share, request.micro_batch);
}

void share_by_steps(TrainingPlan& plan, const SplitRequest& request, const Placement& placement) {
  plan.rounds = split_batch(plan.plan, request);
  plan.split = cut_micro_batches({}, plan.rounds.share_sizes(batch_sizes_of(plan), 0).back(), request.micro_batch);
  plan.split.workers = placement.threads;
}

void share_among_accelerators(TrainingPlan& plan, SplitRequest request, const TrainOptions& options,
                              int64_t own_bytes) {
  request.micro_batch = request.micro_batch.value_or(affordable_micro_batch(plan, own_bytes));
  plan.rounds = split_batch(plan.plan, request);
  // A round is one micro-batch, since a group's samples are live together anyway.
  plan.split =
      cut_micro_batches({}, plan.rounds.share_sizes(batch_sizes_of(plan), plan.rank_in_batch()).back(), std::nullopt);

  // Otherwise the host leads each step, since it has work between them.
  if (plan.sync.is_local() || plan.sync.compression.is_lossy()) return;
  const bool is_augmented = parse_augmentation(options.augment.value_or("none")).any();
  plan.queue = plan_queue(plan, own_bytes, !is_augmented && options.compute.allows(Optimization::ResidentData),
                          options.compute.allows(Optimization::CudaGraph));
}

int64_t table_bytes(const TrainingPlan& plan) {
  if (!plan.queue) return 0;
  return 4 * plan.queue->table_rows(plan.data.samples()) * (plan.encoder.input_values() + plan.encoder.target_values());
}

std::string memory_text(const TrainingPlan& plan, const Device& device) {
  if (device.accelerator() == nullptr) {
    return fmt::format("{} a rank, of which the workers take {}", bytes_text(plan.device_bytes() + plan.host_bytes()),
                       bytes_text(workers_bytes(plan)));
  }
  return fmt::format("{} a rank on its GPU{}, and {} on the host", bytes_text(plan.device_bytes()),
                     plan.queue && plan.queue->is_resident ? ", with all the data" : "", bytes_text(plan.host_bytes()));
}

void share_by_leaves(TrainingPlan& plan, SplitRequest request, const Placement& placement) {
  request.workers = placement.fewest_threads;
  plan.rounds = split_into_leaves(plan.plan, request);
  const int64_t workers = std::min<int64_t>(placement.threads, plan.rounds.leaves_per_round);
  plan.split = {static_cast<int>(workers), 1, plan.sample_counts().back(),
                ceil_div(plan.rounds.leaves_per_round, workers)};
}

}  // namespace

TrainingPlan::TrainingPlan(const TrainOptions& options, const ModelInfo& model, const Dataset& dataset,
                           const Dataset* val, const Communicator& ranks, const Placement& placement,
                           const ChosenDevice& chosen)
    : data(dataset),
      encoder(model.preprocessing, data, parse_augmentation(options.augment.value_or("none"))),
      rank(ranks.rank()),
      rank_count(ranks.size()),
      precision(options.compute.precision),
      is_on_host(!chosen.is_accelerator()),
      timetable(data.samples(), options.batch_size,
                options.steps ? Interval{*options.steps, false} : Interval{options.epochs.value(), true},
                parse_portion(options.part, "--part"), parse_portion(options.round, "--round")),
      sync(settle_sync(options, timetable, rank_count, is_on_host)),
      schedule(parse_schedule(options.schedule, options.warmup)),
      rule{options.optimizer, options.rate.value(), options.momentum, options.weight_decay.value()},
      clip_norm(options.clip_norm.value_or(0)),
      fuses_update(chosen.device->fuses() && clip_norm == 0 && rule.rate != 0 &&
                   options.compute.allows(Optimization::Fusion) && (sync.kind != SyncKind::Async || rank_count == 1)),
      val_every(timetable.steps_in(parse_interval(options.val_every, "--val-every"))),
      keeps_epochs(options.keep > 0),
      models_per_step(std::max(options.val.empty() ? 0 : 1 / static_cast<double>(val_every),
                               keeps_epochs ? 1 / static_cast<double>(timetable.steps_per_epoch()) : 0)),
      monitor(options.monitor.value_or(Score::Loss)),
      patience(options.patience),
      pause_after(options.pause_after),
      loss(training_loss(options, model, data)),
      plan(make_plan(model.graph, loss,
                     training_plan_options(options, model, data, encoder, rank_count, placement, *chosen.device))),
      gradient_layout(lay_out_gradient(model.graph, plan)),
      weight_values(ParameterLayout(model.graph).size),
      pacer(make_pacer(options, state_bytes(), val)) {
  if (plan.stem) encoder.give_entries();
  if (schedule.is_warming_up(timetable.scheduled_steps(), timetable))
    warn(fmt::format("--warmup outlasts the run's {}, so the rate never reaches --lr",
                     count_text(timetable.scheduled_steps(), "step")));
  const int64_t batch_size = timetable.batch_of(0).size();
  const int parts = sync.kind == SyncKind::Average ? rank_count : 1;
  check_parts(batch_size, parts);
  check_norms(plan, batch_size / parts, parts);
  const SplitRequest request{ceil_div(batch_size, parts), sync.is_local() ? 1 : rank_count, 1,
                             options.compute.micro_batch, options.norm_group};
  if (options.reproducible) {
    share_by_leaves(*this, request, chosen.is_accelerator() ? Placement() : placement);
  } else if (chosen.is_accelerator()) {
    share_among_accelerators(*this, request, options, chosen.own_bytes);
  } else if (sync.kind == SyncKind::Hogwild) {
    share_by_steps(*this, request, placement);
  } else {
    share_freely(*this, request, placement);
  }
  if (val == nullptr) return;
  check_validation(*val, monitor, model.preprocessing.targets);
  validation.emplace(model, *val, ranks, split, options.compute, *chosen.device, plan.updates_rows());
}

Range TrainingPlan::batch_of(int64_t step) const {
  const Range batch = timetable.batch_of(step);
  return sync.kind == SyncKind::Average ? batch.part(rank, rank_count) : batch;
}

WorkSplit TrainingPlan::step_split() const {
  WorkSplit own = split;
  if (sync.kind == SyncKind::Hogwild) own.workers = 1;
  return own;
}

int64_t TrainingPlan::steps_at_once() const {
  if (sync.kind == SyncKind::Hogwild) return split.workers;
  return sync.kind == SyncKind::Async ? std::min({int64_t{rank_count}, sync.staleness + 1, timetable.steps_per_epoch()})
                                      : 1;
}

std::vector<Range> TrainingPlan::buckets() const {
  std::vector<Range> buckets;
  for (const Segment& segment : plan.segments) {
    if (!segment.bucket.empty() || &segment == &plan.segments.back()) buckets.push_back(segment.bucket);
  }
  buckets.back().end += kTallyValues;
  return buckets;
}

int64_t TrainingPlan::steps_in_a_moment(int64_t most) const {
  const int64_t samples = ceil_div(timetable.batch_of(0).size(), sync.deals_steps() ? 1 : rank_count);
  return std::clamp<int64_t>(kFlopsInMoment / std::max<int64_t>(1, plan.flops()) / samples, 1, most);
}

void TrainingPlan::start_loader(Loader& loader, const SampleOrder& order, Range steps, RandomKey draws) const {
  const auto positions = [this, steps](int64_t number) {
    return share_of(steps.begin + number / rounds.rounds, number % rounds.rounds);
  };
  loader.start(order, steps.size() * rounds.rounds, positions, draws);
}

std::vector<int64_t> TrainingPlan::sample_counts() const {
  if (!is_reproducible()) return step_split().sample_counts(rounds.share_sizes(batch_sizes_of(*this), rank_in_batch()));
  // Those of all ranks, since they decide how a kernel works.
  std::set<int64_t> counts;
  for (const int64_t batch_size : batch_sizes_of(*this)) {
    for (const int64_t count : rounds.leaves({0, batch_size}).sizes()) counts.insert(count);
  }
  return {counts.begin(), counts.end()};
}

int64_t TrainingPlan::gradients() const { return is_reproducible() ? leaf_gradients(*this, rank) : split.workers; }

UpdateRule TrainingPlan::rule_at(int64_t step) const {
  UpdateRule now = rule;
  now.rate *= schedule.factor(step, timetable);
  now.step = step + 1 - timetable.first_step();  // since the optimiser begins anew in each round
  return now;
}

int64_t TrainingPlan::trained_parameters() const {
  int64_t count = plan.state_values() - plan.gradient_values;
  for (const PlanTensor& tensor : plan.tensors) count += tensor.space == Space::Gradients ? tensor.place.size() : 0;
  return count;
}

int64_t TrainingPlan::state_bytes() const {
  const int arrays = (rule.needs_velocity() ? 1 : 0) + (rule.needs_variance() ? 1 : 0);
  return 4 * (weight_values + arrays * plan.state_values());
}

int64_t TrainingPlan::device_bytes() const {
  return state_bytes() + workers_bytes(*this) + table_bytes(*this) + (validation ? validation->device_bytes() : 0);
}

int64_t TrainingPlan::host_bytes() const {
  // An accelerator's state has a copy for saving, and so have rows that lie by input, with one more for turning them. A
  // table that is streamed has one that is pinned.
  const int64_t rows = 4 * (plan.state_values() - plan.gradient_values);
  const int64_t lanes_rows =
      sync.kind == SyncKind::Hogwild && rows > 0 ? split.workers * (state_bytes() - 4 * weight_values) : 0;
  return (is_on_host && rows == 0 ? 0 : state_bytes()) + rows + lanes_rows +
         (queue && !queue->is_resident ? table_bytes(*this) : 0) + exchange_bytes(*this) +
         split.workers / step_split().workers *
             Loader::memory_bytes(data, encoder, step_split().largest_round(), is_on_host) +
         (validation ? validation->host_bytes() : 0);
}

Outcome describe_training(const TrainingPlan& plan, const ModelInfo& model, const Device& device) {
  const Timetable& timetable = plan.timetable;
  const WorkSplit& split = plan.split;
  const int64_t batch_size = timetable.batch_of(0).size();
  const int64_t parameters = ParameterLayout(model.graph).count;
  const std::string summary = table_text(
      {{"steps", fmt::format("{}, of {} each, over {}", count_text(timetable.steps()), count_text(batch_size, "sample"),
                             count_text(timetable.epochs(), "epoch"))},
       {"FLOPs", fmt::format("{} a sample in training, {} a step", count_text(plan.plan.flops()),
                             count_text(plan.plan.flops() * batch_size))},
       {"ranks", fmt::format("{}, on {}", plan.rank_count, device.describe())},
       {"each rank", fmt::format("{} of {}, in micro-batches of {}, {} at a time", count_text(split.workers, "worker"),
                                 count_text(split.threads_per_worker, "thread"), split.micro_batch,
                                 count_text(plan.share_of(0, 0).size(), "sample"))},
       {"memory", memory_text(plan, device)}},
      "l");

  const int64_t gpu_bytes = device.accelerator() == nullptr ? 0 : plan.device_bytes();
  Json layers = Json::array();
  const std::vector<Shape> shapes = infer_shapes(model.graph);
  for (const Layer& layer : model.graph.layers)
    layers.push_back({{"name", layer.name}, {"op", describe(layer.op)}, {"shape", shapes[layers.size() + 1]}});
  return {layer_table(model.graph) + '\n' + summary,
          json_text({{"layers", layers},
                     {"parameters", parameters},
                     {"trained_parameters", plan.trained_parameters()},
                     {"forward_flops", forward_flops(model.graph)},
                     {"training_flops", plan.plan.flops()},
                     {"memory_bytes", plan.host_bytes() + plan.device_bytes() - gpu_bytes},
                     {"gpu_memory_bytes", gpu_bytes},
                     {"steps", timetable.steps()},
                     {"epochs", timetable.epochs()},
                     {"monitor", plan.validation ? Json(kScoreNames.name(plan.monitor)) : Json()},
                     {"ranks", plan.rank_count},
                     {"threads", split.workers * split.threads_per_worker},
                     {"workers", split.workers},
                     {"micro_batch", split.micro_batch},
                     {"sparse_layers", plan.plan.stem ? plan.plan.stem->layers.size() : 0},
                     {"sparse_updates", plan.plan.updates_rows()}})};
}

}  // namespace convoy
