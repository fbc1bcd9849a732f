#include "train/replica.h"

#include <algorithm>

namespace convoy {

Replica::Replica(Workshop& workshop, const TrainingPlan& plan, SyncStrategy& sync)
    : workshop_(workshop),
      plan_(plan),
      executor_(workshop, plan.plan, plan.split, plan.sample_counts()),
      norms_(plan.plan, plan.rounds, [&sync](std::span<double> sums) { sync.sum_statistics(sums); }),
      size_(plan.plan.gradient_values) {
  const GradientSum::Parts parts{workshop, plan.plan, plan.loss, plan.rounds, plan.split, norms_, sync};
  sum_ = plan.is_reproducible() ? make_leaf_sum(parts, plan.rank, plan.gradients()) : make_worker_sum(parts);
  if (plan.rule.needs_velocity()) velocity_ = workshop.device.allocate(4 * size_);
  if (plan.rule.needs_variance()) variance_ = workshop.device.allocate(4 * size_);
}

StepResult Replica::compute_gradient(Loader& loader, Range batch, RandomKey key, Requests requests) {
  const std::vector<Segment>& segments = plan_.plan.segments;
  const Batch nothing;
  StepResult result{.requests = requests};
  for (int64_t round = 0; round < plan_.rounds.rounds; ++round) {
    const Batch* share = &nothing;
    try {
      if (!result.failure) share = &loader.next();
    } catch (...) {
      result.failure = std::current_exception();  // the other ranks are still owed this step's exchanges
    }
    norms_.start_round(batch, round, share->positions);
    executor_.start_round(*share, sum_->start_round(batch, round, share->positions));
    for (const Segment& segment : segments) {
      executor_.run(segment, {key, 1 / static_cast<float>(batch.size())});
      if (segment.pooling) norms_.pool(*segment.pooling, executor_.statistics());
      if (round + 1 == plan_.rounds.rounds && &segment != &segments.back() && !segment.bucket.empty())
        sum_->finish_bucket(segment.bucket, result);
    }
    sum_->finish_round(*share, executor_.losses(), result);
    result.samples += share->ledger;
  }
  gradient_ = sum_->finish_step(segments.back().bucket, result);
  if (plan_.loss.class_weights.empty()) result.weight_sum = static_cast<double>(batch.size());
  return result;
}

OptimizerState Replica::optimizer_state() const {
  const auto copy_of = [&](const DeviceBuffer& array) {
    std::vector<float> values(array.floats() == nullptr ? 0 : size_);
    workshop_.device.download(array.floats(), values);
    return values;
  };
  return {copy_of(velocity_), copy_of(variance_)};
}

void Replica::restore(const OptimizerState& state) {
  workshop_.device.upload(state.velocity, velocity_.floats());
  workshop_.device.upload(state.variance, variance_.floats());
}

void Replica::update(const UpdateRule& rule) {
  const auto from = [](const DeviceBuffer& array, int64_t first) {
    return array.floats() == nullptr ? nullptr : array.floats() + first;
  };
  Team& team = workshop_.team;
  team.run([&](int worker) {
    const Range own = Range{0, size_}.part(worker, team.size(), kParameterAlignment);
    for (const auto& [gradient, first_weight] : plan_.plan.trained) {
      if (!gradient.overlaps(own)) continue;
      const int64_t first = gradient.begin;
      const UpdateArrays arrays{from(workshop_.weights, first_weight), gradient_ + first, from(velocity_, first),
                                from(variance_, first)};
      workshop_.device.update(rule, arrays,
                              {std::max(own.begin, first) - first, std::min(own.end, gradient.end) - first});
    }
  });
  norms_.update_running(workshop_.device, workshop_.weights.floats());
  executor_.pack_weights();
}

}  // namespace convoy
