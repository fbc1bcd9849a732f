#include "train/config/train_setup.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/io/console.h"
#include "base/parallel/sum_tree.h"
#include "base/text.h"
#include "train/config/class_weights.h"
#include "train/config/sparse_plan.h"
#include "train/config/tensor_patterns.h"

namespace convoy {
namespace {

// On a GPU, smaller leaves would leave most of it idle.
constexpr int64_t kAcceleratorLeaf = 16;

// The work of about a fifth of a second on one core.
constexpr int64_t kFlopsInMoment = 30'000'000'000;

PlanOptions training_plan_options(const TrainOptions& options, const ModelInfo& model, const Dataset& data,
                                  const SampleEncoder& encoder, int ranks, int64_t batch_size, const Device& device) {
  PlanOptions plan_options = options.compute.plan_options(device);
  plan_options.training = true;
  plan_options.mean_tokens = data.mean_tokens();
  plan_options.frozen = choose_frozen(options.freeze, ParameterLayout(model.graph));
  const StrategyDescriptor& strategy = options.sync.strategy();
  plan_options.batch_size = batch_size;
  // Where the bits may differ anyway, no rank is left idle.
  if (!strategy.is_local() && (!strategy.is_exact || parse_compression(options.sync.compress).is_lossy()))
    plan_options.least_leaves = ranks;
  if (device.accelerator() != nullptr)
    plan_options.leaf = options.reproducible ? options.compute.micro_batch.value_or(kAcceleratorLeaf) : 1;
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

ParameterGroups group_parameters(const TrainOptions& options, const ParameterLayout& layout, const Program& program) {
  const std::set<std::string> undecayed = choose_undecayed(options.no_decay, layout);
  const std::map<std::string, double> scales = choose_lr_scales(options.lr_scales, layout);
  std::map<int64_t, GroupSettings> by_start;
  for (const Parameter& parameter : layout.parameters) {
    const std::string& name = parameter.name();
    if (const std::optional<Range> place = program.gradient_place(parameter))
      by_start[place->begin] = {scales.contains(name) ? scales.at(name) : 1, !undecayed.contains(name)};
  }
  // A tensor's group takes in the padding that follows it.
  ParameterGroups groups;
  for (const auto& [start, settings] : by_start) {
    const auto next = by_start.upper_bound(start);
    groups.extend(next == by_start.end() ? program.state_values() : next->first, settings);
  }
  return groups;
}

Loss training_loss(const TrainOptions& options, const ModelInfo& model, const Dataset& data) {
  Loss loss = loss_on(data, model);
  if ((options.class_weights || options.label_smoothing) && loss.is_for_classes() && !loss.has_cross_entropy()) {
    throw usage_error(fmt::format("{} does not go with --loss {}",
                                  options.class_weights ? "--class-weights" : "--label-smoothing", loss.describe()),
                      "leave it out, or use cross-entropy");
  }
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
  const auto varies = [](const Moments& moments) { return moments.min < moments.max; };
  for (size_t i = 0; i < data.schema().inputs.size(); ++i) {
    if (data.input(i).form().kind != InputKind::Array ||
        std::ranges::any_of(data.input(i).statistics().moments, varies))
      return;
  }
  if (data.samples() < 2) return;
  throw Error(fmt::format("{}: the inputs of all {} are alike, so there is nothing to learn from", data.name(),
                          count_text(data.samples(), "sample")),
              "check that the array that tells the samples apart was the one that was sharded");
}

void check_validation(const Dataset& val, Score monitor, const Preprocessing& preprocessing) {
  const Targets& targets = preprocessing.targets;
  if (!can_score(preprocessing, val)) {
    throw Error(fmt::format("{} has no labels, so it cannot serve as --val", val.name()),
                "shard it again with its labels; `convoy eval --predictions` takes data without them");
  }
  const std::vector<Score> scores = scores_for(targets);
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
    : view(view_for_model(dataset, model.preprocessing, Cover::Random)),
      data(*view),
      encoder(model.preprocessing, data, parse_augmentation(options.augment.value_or("none"))),
      rank(ranks.rank()),
      rank_count(ranks.size()),
      precision(options.compute.precision),
      is_on_host(!chosen.is_accelerator()),
      batch_size(batch_size_for(options, model.preprocessing)),
      timetable(data.samples(), batch_size, run_length(options, data, batch_size),
                parse_portion(options.part, "--part"), parse_portion(options.round, "--round")),
      strategy(options.sync.strategy()),
      sync(sync_settings(options, rank_count, is_on_host)),
      schedule(parse_schedule(options.schedule, options.warmup)),
      rule{.kind = options.optimizer,
           .lr = options.lr.value(),
           .momentum = options.momentum,
           .weight_decay = options.weight_decay.value(),
           .beta2 = options.beta2.value_or(UpdateRule::kUsualBeta2),
           .epsilon = options.epsilon.value_or(UpdateRule::kUsualEpsilon)},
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
      must_reproduce(options.reproducible),
      recorded(options.recorded),
      loss(training_loss(options, model, data)),
      program(make_program(model.graph, loss,
                           training_plan_options(options, model, data, encoder, rank_count,
                                                 timetable.batch_of(0).size(), *chosen.device))),
      gradient_layout(lay_out_gradient(model.graph, program)),
      groups(group_parameters(options, ParameterLayout(model.graph), program)),
      weight_values(ParameterLayout(model.graph).size) {
  check_inputs_vary(data);
  sync.spans_hosts = placement.hosts.size() > 1;
  if (program.sparse_prefix) encoder.give_entries();
  if (schedule.is_warming_up(timetable.scheduled_steps(), timetable))
    warn(fmt::format("--warmup outlasts the run's {}, so the rate never reaches --lr",
                     count_text(timetable.scheduled_steps(), "step")));
  if (!options.no_decay.empty() && rule.weight_decay == 0) warn("--no-decay has no effect, since --weight-decay is 0");
  share_work(*this, options, placement, chosen);
  if (val == nullptr) return;
  check_validation(*val, monitor, model.preprocessing);
  validation.emplace(model, *val, ranks, split, options.compute, *chosen.device, program.updates_rows());
  validation->drop_costly_scores(monitor);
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

int64_t TrainSetup::leaves_of(Range batch, int of_rank) const {
  if (batch_split.ranks == 1) return batch_split.leaves(batch).count();
  int64_t count = 0;
  for (const Range run : batch_split.runs_of(batch, {of_rank, of_rank + 1})) count += run.size();
  return count;
}

int64_t TrainSetup::gradients(int of_rank, bool shares_tree) const {
  size_t most = 1;
  for (const int64_t size : batch_sizes()) {
    const Range batch{0, size};
    const int64_t terms = shares_tree ? batch_split.leaves(batch).count() : leaves_of(batch, of_rank);
    std::vector<Range> nodes;
    for (int64_t accum_step = 0, done = 0; accum_step < batch_split.accum_steps && lanes != Lanes::WholeShare;
         ++accum_step) {
      const Range own = batch_split.leaves_in(batch, accum_step, of_rank);
      for (const Range node : tree_nodes(shares_tree ? own : Range{done, done + own.size()}))
        append_node(nodes, node, terms);
      done += own.size();
      most = std::max(most, nodes.size());
    }
  }
  return static_cast<int64_t>(most);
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
