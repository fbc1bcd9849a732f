#include "train/step/host_step.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace convoy {
namespace {

/// When a strategy assigns whole steps, a rank cannot know its next one. Without spare cores, the loader does not read
/// ahead.
std::optional<ThreadPoolRef> loader_pool(ExecutionContext& context, const TrainSetup& setup) {
  std::optional<ThreadPoolRef> pool_ref = context.pool_ref();
  if (pool_ref && setup.strategy.assigns_whole_steps()) pool_ref->spare_cores = 0;
  return pool_ref;
}

}  // namespace

HostStep::HostStep(ExecutionContext& context, const TrainSetup& setup, GradientReducer& reducer)
    : context_(context),
      setup_(setup),
      reducer_(reducer),
      slices_(reducer.slices_of(setup.rank).value_or(std::vector<Range>{{0, setup.program.gradient_values}})),
      gradient_(context, setup.program.gradient_values, setup.gradients(setup.rank_in_batch(), reducer.keeps_order()),
                setup.lanes != Lanes::WholeShare),
      executor_(context, setup.program, setup.step_split(), &gradient_),
      norms_(context, setup.program, setup.batch_split, setup.rank_in_batch(),
             [this](Range ranks, const TreeHolders& holders, int64_t width, std::vector<double>& nodes) {
               const TimedPhase waiting(context_.clock, ProfilePhase::AwaitingRanks);
               reducer_.sum_group(ranks, holders, width, nodes);
             }),
      update_(context, setup.program, setup.groups, slices_),
      loader_(setup.data, setup.encoder, setup.split.samples_at_once(), loader_pool(context, setup)),
      leaf_holders_{0, [this](Range ranks) { return setup_.batch_split.leaf_nodes(batch_, ranks); }} {
  if (setup.program.updates_rows()) rows_.emplace(context, setup.program, setup.groups);
}

void HostStep::start_epoch(const SampleOrder& order, Range steps, RandomKey draws) {
  if (!setup_.strategy.assigns_whole_steps()) return setup_.start_loader(loader_, order, steps, draws);
  loaded_steps_ = 0;
  const int64_t accum_steps = setup_.batch_split.accum_steps;
  const auto positions = [this, accum_steps](int64_t number) {
    return number / accum_steps == loaded_steps_ ? setup_.share_of(step_, number % accum_steps) : Range{};
  };
  loader_.start(order, steps.size() * accum_steps, positions, draws);
}

CheckedStep HostStep::differentiate(int64_t step, RandomKey key, const UpdateRule& rule, Requests requests,
                                    LossScale& scale) {
  begin(step, key, rule, requests, scale);
  for (const Instruction& instruction : setup_.step_plan.instructions) {
    if (instruction.action == Action::Update) break;
    perform(instruction);
  }
  return std::move(checked_);
}

StepResult HostStep::take(int64_t step, RandomKey key, const UpdateRule& rule, Requests requests, LossScale& scale,
                          const UpdateArrays& arrays) {
  begin(step, key, rule, requests, scale);
  arrays_ = arrays;
  for (const Instruction& instruction : setup_.step_plan.instructions) perform(instruction);
  return std::move(checked_.result);
}

void HostStep::begin(int64_t step, RandomKey key, const UpdateRule& rule, Requests requests, LossScale& scale) {
  step_ = step;
  batch_ = setup_.batch_of(step);
  // The gradient is that of the sum of the losses, times this scale.
  step_context_ = {.key = key,
                   .loss_scale = scale.factor() / static_cast<float>(setup_.timetable.batch_of(step).size()),
                   .is_cancelled = requests.abandon};
  scale_ = &scale;
  scalars_ = {.saves = requests.save ? 1.0 : 0, .stops = requests.stop ? 1.0 : 0};
  checked_ = {.rule = rule};
  own_terms_ = 0;
  leaf_holders_.terms = setup_.batch_split.leaves(batch_).count();
  gradient_.start_step(reducer_.keeps_order() ? leaf_holders_.terms : setup_.leaves_of(batch_, setup_.rank_in_batch()));
  if (rows_) rows_->start_step();
}

// A rank that cannot or will not compute still takes part in every exchange, with whatever its arrays hold.
void HostStep::perform(const Instruction& instruction) {
  const CallGroup& group = executor_.program().groups[instruction.group];
  switch (instruction.action) {
    case Action::Load: return load(instruction.accum_step);
    case Action::Pack: {
      const TimedPhase waiting(context_.clock, ProfilePhase::AwaitingRanks);
      reducer_.await_weights(instruction.gradient.begin);
      if (is_computing()) executor_.pack_weights(instruction.gradient);
      return;
    }
    case Action::Run:
      if (is_computing() && !executor_.run(instruction.group, step_context_)) scalars_.abandons = 1;
      return;
    case Action::SyncNorm: {
      const TimedPhase syncing(context_.clock, ProfilePhase::SyncingNorms);
      return norms_.sync(group.norm_sync.value(), executor_.statistics(group.norm_sync.value()));
    }
    case Action::Count: return count();
    case Action::Reduce: return reduce(instruction.gradient);
    case Action::Check: return check();
    case Action::Update: return update();
    case Action::Gather: {
      const TimedPhase waiting(context_.clock, ProfilePhase::AwaitingRanks);
      if (applies()) reducer_.start_gather(update_.weight_runs(), instruction.gradient);
      return;
    }
  }
}

void HostStep::load(int64_t accum_step) {
  try {
    const TimedPhase waiting(context_.clock, ProfilePhase::AwaitingData);
    if (is_computing()) share_ = &loader_.next();
  } catch (...) {
    failure_ = std::current_exception();
  }
  const Leaves all = setup_.batch_split.leaves(batch_);
  const Range own = setup_.batch_split.leaves_in(batch_, accum_step, setup_.rank_in_batch());
  const Range positions = all.positions(own);
  all.list_starts(gradient_.is_ordered() ? own : Range(), leaf_starts_);
  if (!gradient_.is_ordered()) leaf_starts_.push_back(positions.size());
  gradient_.start_accum_step(reducer_.keeps_order() ? own : Range{own_terms_, own_terms_ + own.size()});
  own_terms_ += own.size();
  norms_.start_accum_step(batch_, accum_step);
  executor_.start_accum_step(positions, leaf_starts_, share_);
}

void HostStep::count() {
  norms_.finish_accum_step();
  if (!is_computing()) return;
  executor_.finish_accum_step();
  for (const SampleLoss& loss : executor_.losses()) {
    scalars_.loss.add(loss.sum);
    scalars_.weight.add(loss.weight);
  }
  if (rows_) rows_->add(*share_, executor_.outputs());
  checked_.result.samples += share_->checksum;
}

void HostStep::reduce(Range bucket) {
  if (is_computing()) executor_.add_partials();
  const Device& device = context_.device;
  std::span<float* const> nodes = gradient_.nodes();
  const bool has_gradient = own_terms_ > 0 && is_computing();
  if (!has_gradient && !reducer_.keeps_order()) device.clear({nodes[0] + bucket.begin, nodes[0] + bucket.end});
  if (!reducer_.exchanges_gradients()) return;
  const TimedPhase waiting(context_.clock, ProfilePhase::AwaitingRanks);
  if (!setup_.is_on_host) {
    while (staged_.size() < nodes.size())
      staged_nodes_.push_back(staged_.emplace_back(setup_.program.gradient_values).data());
    for (size_t i = 0; i < nodes.size(); ++i)
      device.download(nodes[i] + bucket.begin, std::span(staged_[i]).subspan(bucket.begin, bucket.size()));
    nodes = std::span(staged_nodes_).first(nodes.size());
  }
  reducer_.start_exchange(nodes, leaf_holders_, bucket);
}

/// Turns this rank's gradient, statistics and scalars into the job's.
void HostStep::finish_sums() {
  const TimedPhase waiting(context_.clock, ProfilePhase::AwaitingRanks);
  const bool exchanges = reducer_.exchanges_gradients();
  reducer_.finish_exchange();
  checked_.gradient = gradient_.nodes()[0];
  if (exchanges && !setup_.is_on_host) context_.device.upload(staged_[0], checked_.gradient);
  if (norms_.measured_values() > 0) {
    const BatchSplit& split = setup_.batch_split;
    reducer_.sum_measured(
        {split.leaves(batch_).groups().count(), [&](Range ranks) { return split.group_nodes(batch_, ranks); }},
        norms_.measured_values(), norms_.measured());
  }
  if (rows_) rows_->exchange(reducer_);
  if (measures_gradient()) {
    const TimedPhase summing(context_.clock, ProfilePhase::Summing);
    // One rank measures each block, since processors of different types would round differently.
    const bool is_divided = !exchanges || setup_.divides_update;
    const Range own =
        Range{0, setup_.program.gradient_values}.part(setup_.rank, setup_.rank_count, update_.block_values());
    scalars_.squares =
        update_.sum_squares(checked_.gradient, is_divided ? std::span(std::as_const(slices_)) : std::span(&own, 1));
    if (rows_ && setup_.clip_norm > 0 && (!exchanges || setup_.rank == 0))
      scalars_.squares.add(rows_->sum_of_squares());
  }
  scalars_.failures = failure_ == nullptr ? 0 : 1;
  auto numbers = std::bit_cast<std::array<double, sizeof(Scalars) / sizeof(double)>>(scalars_);
  if (exchanges) reducer_.sum_scalars(numbers);
  scalars_ = std::bit_cast<Scalars>(numbers);
}

void HostStep::check() {
  finish_sums();
  ++loaded_steps_;
  StepResult& result = checked_.result;
  result.failure = failure_;
  result.requests = {scalars_.saves > 0, scalars_.stops > 0};
  result.is_abandoned = scalars_.abandons > 0 && scalars_.failures == 0;
  if (result.is_abandoned) return;
  result.sums = {scalars_.loss.value(), scalars_.weight.value(), scalars_.squares.value(), scalars_.failures > 0};

  const int64_t batch_size = setup_.timetable.batch_of(step_).size();
  const bool is_of_part = setup_.strategy.parallelism == Parallelism::PartOfBatch && !reducer_.exchanges_gradients();
  StepSums sums = result.sums;
  // Scale so that the mean of the ranks' gradients is the whole batch's gradient, however unevenly they share it.
  if (is_of_part && !batch_.empty())
    sums.weight *= static_cast<double>(batch_size) / static_cast<double>(batch_.size() * setup_.rank_count);
  result.status = check_step(sums, setup_.policy_for(batch_size), *scale_, checked_.rule);
  result.scale = *scale_;
  const TimedPhase updating(context_.clock, ProfilePhase::Updating);
  if (moves_statistics(result.status) && !norms_.measured().empty()) norms_.update_running();
}

void HostStep::update() {
  if (!applies()) return;
  const TimedPhase updating(context_.clock, ProfilePhase::Updating);
  arrays_.gradient = checked_.gradient;
  // A failed update has spoilt the weights, but the run ends without saving them.
  if (!update_.apply(checked_.rule, arrays_, !measures_gradient())) checked_.result.status = StepStatus::BadGradient;
  if (rows_) context_.run([&](int worker) { rows_->update(worker, checked_.rule, arrays_); });
}

}  // namespace convoy
