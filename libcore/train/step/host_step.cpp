#include "train/step/host_step.h"

#include <algorithm>
#include <atomic>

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
      split_(setup.step_split()),
      executor_(context, setup.program, split_, setup.sample_counts()),
      norms_(setup.program, setup.batch_split, [this](std::span<double> sums) { sum_over_ranks(sums); }),
      loader_(setup.data, setup.encoder, split_.samples_at_once(), loader_pool(context, setup)) {
  const GradientSum::Parts parts{context, setup.program, setup.loss, setup.batch_split, split_, norms_, reducer};
  sum_ = setup.is_reproducible() ? make_leaf_sum(parts, setup.rank, setup.gradients())
                                 : make_worker_sum(parts, !setup.fuses_update);
  if (setup.program.updates_rows()) rows_.emplace(context, setup.program);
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
  step_ = step;
  const Range own = setup_.batch_of(step);
  const int64_t batch_size = setup_.timetable.batch_of(step).size();
  CheckedStep checked{{.requests = requests}, rule};
  StepResult& result = checked.result;
  checked.gradient = compute_gradient(own, {key, scale.factor() / static_cast<float>(batch_size)}, result);
  if (rows_) exchange_rows(result);
  ++loaded_steps_;

  const bool is_of_part = setup_.strategy.parallelism == Parallelism::PartOfBatch && !reducer_.exchanges_gradients();
  if (setup_.loss.class_weights.empty()) result.sums.weight = static_cast<double>(is_of_part ? own.size() : batch_size);
  StepSums sums = result.sums;
  // Scale so that the mean of the ranks' gradients is the whole batch's gradient, however unevenly they share it.
  if (is_of_part && !own.empty())
    sums.weight *= static_cast<double>(batch_size) / static_cast<double>(own.size() * setup_.rank_count);
  // The norm's last digits depend on a rank's workers and processor, and the weights must not.
  if (setup_.clip_norm > 0) {
    const TimedPhase waiting(context_.clock, ProfilePhase::AwaitingRanks);
    reducer_.agree_on(sums.gradient_squares);
  }
  result.status = check_step(sums, setup_.policy_for(batch_size), scale, checked.rule);
  result.scale = scale;
  const TimedPhase updating(context_.clock, ProfilePhase::Updating);
  if (moves_statistics(result.status) && !own.empty())
    norms_.update_running(context_.device, context_.weights.floats());
  return checked;
}

StepResult HostStep::take(int64_t step, RandomKey key, const UpdateRule& rule, Requests requests, LossScale& scale,
                          const UpdateArrays& arrays) {
  CheckedStep checked = differentiate(step, key, rule, requests, scale);
  // A failed update has spoilt the weights, but the run ends without saving them.
  if (checked.result.status == StepStatus::Apply && !update(checked, arrays))
    checked.result.status = StepStatus::BadGradient;
  return std::move(checked.result);
}

/// Returns the gradient of the sum of the losses, times `step_context.loss_scale`.
StepGradient HostStep::compute_gradient(Range batch, const StepContext& step_context, StepResult& result) {
  const std::vector<Segment>& segments = setup_.program.segments;
  const Batch nothing;
  if (rows_) rows_->start_step();
  const TimedPhase summing(context_.clock, ProfilePhase::Summing);  // takes the time that no inner phase does
  for (int64_t accum_step = 0; accum_step < setup_.batch_split.accum_steps; ++accum_step) {
    const Batch* share = &nothing;
    try {
      const TimedPhase waiting(context_.clock, ProfilePhase::AwaitingData);
      if (failure_ == nullptr) share = &loader_.next();
    } catch (...) {
      failure_ = std::current_exception();  // the other ranks still expect this rank's exchanges
    }
    result.failure = failure_;
    norms_.start_accum_step(batch, accum_step, share->positions);
    executor_.start_accum_step(*share, sum_->start_accum_step(batch, accum_step, share->positions));
    for (const Segment& segment : segments) {
      executor_.run(segment, step_context);
      if (segment.norm_sync) sync_norm(*segment.norm_sync);
      if (accum_step + 1 == setup_.batch_split.accum_steps && &segment != &segments.back() && !segment.bucket.empty())
        sum_->finish_bucket(segment.bucket);
    }
    sum_->finish_accum_step(*share, executor_.losses(), result);
    if (rows_) rows_->add(*share, executor_.outputs());
    result.samples += share->checksum;
  }
  return sum_->finish_step(segments.back().bucket, result);
}

void HostStep::exchange_rows(StepResult& result) {
  {
    const TimedPhase waiting(context_.clock, ProfilePhase::AwaitingRanks);
    rows_->exchange(reducer_);
  }
  const TimedPhase summing(context_.clock, ProfilePhase::Summing);
  if (setup_.clip_norm > 0) result.sums.gradient_squares += rows_->sum_of_squares();
}

void HostStep::sync_norm(const BatchNormSync& norm_sync) {
  const TimedPhase timed(context_.clock, ProfilePhase::SyncingNorms);
  norms_.sync(norm_sync, executor_.statistics());
}

void HostStep::sum_over_ranks(std::span<double> statistics) {
  const TimedPhase waiting(context_.clock, ProfilePhase::AwaitingRanks);
  reducer_.sum_statistics(statistics);
}

/// Applies the optimiser's update. Returns false if a gradient that had not been measured proves not to be finite.
bool HostStep::update(const CheckedStep& step, UpdateArrays arrays) {
  const TimedPhase updating(context_.clock, ProfilePhase::Updating);
  const StepGradient& gradient = step.gradient;
  arrays.gradient = gradient.total;
  const Device& device = context_.device;
  std::atomic<bool> is_finite = true;
  context_.run([&](int worker) {
    const Range own =
        Range{0, setup_.program.gradient_values}.part(worker, context_.thread_pool.size(), kParameterAlignment);
    for (const auto& [slice, first_weight] : setup_.program.trained) {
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
