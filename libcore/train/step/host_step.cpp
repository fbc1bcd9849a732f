#include "train/step/host_step.h"

#include <algorithm>
#include <atomic>

namespace convoy {
namespace {

/// A loader cannot run ahead of steps that have yet to be dealt, and does not without spare cores.
std::optional<Crew> loading_crew(Workshop& workshop, const TrainingPlan& plan) {
  std::optional<Crew> crew = workshop.crew();
  if (crew && plan.sync.deals_steps()) crew->spare_cores = 0;
  return crew;
}

}  // namespace

HostStep::HostStep(Workshop& workshop, const TrainingPlan& plan, SyncStrategy& sync)
    : workshop_(workshop),
      plan_(plan),
      sync_(sync),
      split_(plan.step_split()),
      executor_(workshop, plan.plan, split_, plan.sample_counts()),
      norms_(plan.plan, plan.rounds, [this](std::span<double> sums) { sum_over_ranks(sums); }),
      loader_(plan.data, plan.encoder, split_.largest_round(), loading_crew(workshop, plan)) {
  const GradientSum::Parts parts{workshop, plan.plan, plan.loss, plan.rounds, split_, norms_, sync};
  sum_ = plan.is_reproducible() ? make_leaf_sum(parts, plan.rank, plan.gradients())
                                : make_worker_sum(parts, !plan.fuses_update);
  if (plan.plan.updates_rows()) rows_.emplace(workshop, plan.plan);
}

void HostStep::start_epoch(const SampleOrder& order, Range steps, RandomKey draws) {
  if (!plan_.sync.deals_steps()) return plan_.start_loader(loader_, order, steps, draws);
  loaded_steps_ = 0;
  const int64_t rounds = plan_.rounds.rounds;
  const auto positions = [this, rounds](int64_t number) {
    return number / rounds == loaded_steps_ ? plan_.share_of(step_, number % rounds) : Range{};
  };
  loader_.start(order, steps.size() * rounds, positions, draws);
}

JudgedStep HostStep::differentiate(int64_t step, RandomKey key, const UpdateRule& rule, Requests requests,
                                   LossScale& scale) {
  step_ = step;
  const Range own = plan_.batch_of(step);
  const int64_t batch_size = plan_.timetable.batch_of(step).size();
  JudgedStep judged{{.requests = requests}, rule};
  StepResult& result = judged.result;
  judged.gradient = compute_gradient(own, {key, scale.factor() / static_cast<float>(batch_size)}, result);
  if (rows_) exchange_rows(result);
  ++loaded_steps_;

  const bool is_of_part = plan_.sync.kind == SyncKind::Average && !sync_.exchanges_gradients();
  if (plan_.loss.class_weights.empty()) result.sums.weight = static_cast<double>(is_of_part ? own.size() : batch_size);
  StepSums sums = result.sums;
  // So that the mean of the ranks' gradients is the whole batch's, however unevenly they share it.
  if (is_of_part && !own.empty())
    sums.weight *= static_cast<double>(batch_size) / static_cast<double>(own.size() * plan_.rank_count);
  // The norm's last digits depend on a rank's workers and processor, and the weights must not.
  if (plan_.clip_norm > 0) {
    const TimedChore waiting(workshop_.clock, Chore::AwaitingRanks);
    sync_.agree_on(sums.gradient_squares);
  }
  result.verdict = judge_step(sums, plan_.policy_for(batch_size), scale, judged.rule);
  result.scale = scale;
  const TimedChore updating(workshop_.clock, Chore::Updating);
  if (moves_statistics(result.verdict) && !own.empty())
    norms_.update_running(workshop_.device, workshop_.weights.floats());
  return judged;
}

StepResult HostStep::take(int64_t step, RandomKey key, const UpdateRule& rule, Requests requests, LossScale& scale,
                          const UpdateArrays& arrays) {
  JudgedStep judged = differentiate(step, key, rule, requests, scale);
  // The weights are then spoilt, but the run ends without saving them.
  if (judged.result.verdict == Verdict::Apply && !update(judged, arrays)) judged.result.verdict = Verdict::BadGradient;
  return std::move(judged.result);
}

/// The gradient is that of the sum of the losses, times the context's scale.
StepGradient HostStep::compute_gradient(Range batch, const StepContext& context, StepResult& result) {
  const std::vector<Segment>& segments = plan_.plan.segments;
  const Batch nothing;
  if (rows_) rows_->start_step();
  const TimedChore summing(workshop_.clock, Chore::Summing);  // all that is not booked to something else
  for (int64_t round = 0; round < plan_.rounds.rounds; ++round) {
    const Batch* share = &nothing;
    try {
      const TimedChore waiting(workshop_.clock, Chore::AwaitingData);
      if (failure_ == nullptr) share = &loader_.next();
    } catch (...) {
      failure_ = std::current_exception();  // the other ranks are still owed their exchanges
    }
    result.failure = failure_;
    norms_.start_round(batch, round, share->positions);
    executor_.start_round(*share, sum_->start_round(batch, round, share->positions));
    for (const Segment& segment : segments) {
      executor_.run(segment, context);
      if (segment.pooling) pool(*segment.pooling);
      if (round + 1 == plan_.rounds.rounds && &segment != &segments.back() && !segment.bucket.empty())
        sum_->finish_bucket(segment.bucket);
    }
    sum_->finish_round(*share, executor_.losses(), result);
    if (rows_) rows_->add(*share, executor_.outputs());
    result.samples += share->ledger;
  }
  return sum_->finish_step(segments.back().bucket, result);
}

void HostStep::exchange_rows(StepResult& result) {
  {
    const TimedChore waiting(workshop_.clock, Chore::AwaitingRanks);
    rows_->exchange(sync_);
  }
  const TimedChore summing(workshop_.clock, Chore::Summing);
  if (plan_.clip_norm > 0) result.sums.gradient_squares += rows_->sum_of_squares();
}

void HostStep::pool(const Pooling& pooling) {
  const TimedChore timed(workshop_.clock, Chore::Pooling);
  norms_.pool(pooling, executor_.statistics());
}

void HostStep::sum_over_ranks(std::span<double> statistics) {
  const TimedChore waiting(workshop_.clock, Chore::AwaitingRanks);
  sync_.sum_statistics(statistics);
}

/// Pass two. Returns false if a gradient that had not been measured proves not to be finite.
bool HostStep::update(const JudgedStep& step, UpdateArrays arrays) {
  const TimedChore updating(workshop_.clock, Chore::Updating);
  const StepGradient& gradient = step.gradient;
  arrays.gradient = gradient.total;
  const Device& device = workshop_.device;
  std::atomic<bool> is_finite = true;
  workshop_.run([&](int worker) {
    const Range own = Range{0, plan_.plan.gradient_values}.part(worker, workshop_.team.size(), kParameterAlignment);
    for (const auto& [slice, first_weight] : plan_.plan.trained) {
      if (!slice.overlaps(own)) continue;
      const UpdateArrays aligned = arrays.from(first_weight - slice.begin, 0);
      const Range part{std::max(own.begin, slice.begin), std::min(own.end, slice.end)};
      if (gradient.is_measured) {
        device.update(step.rule, aligned, part);
      } else if (!device.reduce_and_update(gradient.total, gradient.others, step.rule, aligned, part)) {
        is_finite = false;
      }
    }
    if (rows_) rows_->update(worker, step.rule, arrays);
  });
  pack_weights();
  return is_finite;
}

}  // namespace convoy
