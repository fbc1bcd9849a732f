#include "train/replica.h"

#include <algorithm>
#include <array>
#include <numeric>

namespace convoy {
namespace {

/// What the ranks must agree on at each step. It follows the gradient, so that it travels with the last bucket.
enum Tally : uint8_t { kTallyLoss, kTallyWeight, kTallyFailures, kTallySaves, kTallyStops, kTallySize };

}  // namespace

Replica::Replica(Workshop& workshop, Plan plan, Loss loss, const BatchSplit& rounds, const WorkSplit& split,
                 const std::vector<int64_t>& shares, const UpdateRule& rule, SyncStrategy& sync)
    : workshop_(workshop),
      sync_(sync),
      loss_(std::move(loss)),
      rounds_(rounds.rounds),
      executor_(workshop, std::move(plan), split, shares, kTallySize),
      norms_(executor_.plan(), rounds, [&sync](std::span<double> sums) { sync.sum_statistics(sums); }),
      size_(executor_.plan().gradient_values),
      squares_(split.workers) {
  if (rule.needs_velocity()) velocity_ = workshop.device.allocate(4 * size_);
  if (rule.needs_variance()) variance_ = workshop.device.allocate(4 * size_);
  for (int worker = 1; worker < split.workers; ++worker) other_gradients_.push_back(executor_.gradient(worker));
}

StepResult Replica::compute_gradient(Loader& loader, Range batch, RandomKey key, Requests requests) {
  const std::vector<Segment>& segments = executor_.plan().segments;
  const Batch nothing;
  StepResult result{.requests = requests};
  for (int64_t round = 0; round < rounds_; ++round) {
    const Batch* share = &nothing;
    try {
      if (!result.failure) share = &loader.next();
    } catch (...) {
      result.failure = std::current_exception();  // the other ranks are still owed this step's exchanges
    }
    norms_.start_round(batch, round);
    for (const Segment& segment : segments) {
      const bool is_last = &segment == &segments.back();
      executor_.run(segment, *share, {key, 1 / static_cast<float>(batch.size()), round > 0});
      if (segment.pooling) norms_.pool(*segment.pooling, share->positions, executor_.statistics());
      if (is_last) tally_round(*share, result);
      if (round + 1 == rounds_ && (is_last || !segment.bucket.empty())) finish_bucket(segment.bucket, is_last, result);
    }
  }
  if (!norms_.measured().empty()) sync_.sum_statistics(norms_.measured());
  if (loss_.class_weights.empty()) result.weight_sum = static_cast<double>(batch.size());
  return result;
}

void Replica::tally_round(const Batch& batch, StepResult& result) const {
  result.loss_sum = std::accumulate(executor_.losses().begin(), executor_.losses().end(), result.loss_sum);
  if (loss_.class_weights.empty()) return;
  for (int64_t i = 0; i < batch.positions.size(); ++i) result.weight_sum += loss_.weight_of(&batch.targets[i]);
}

void Replica::finish_bucket(Range bucket, bool is_last, StepResult& result) {
  const int workers = executor_.busy_workers();
  result.some_rank_failed = result.failure != nullptr;
  if (!sync_.exchanges_gradients()) {
    result.gradient_squares += sum_workers(bucket, workers);
    return;
  }
  const Device& device = workshop_.device;
  float* gradient = executor_.gradient(0);
  if (workers == 0) device.clear({gradient + bucket.begin, gradient + bucket.end});
  if (workers > 1) sum_workers(bucket, workers);
  if (!is_last) {
    sync_.exchange({gradient + bucket.begin, gradient + bucket.end});
  } else {
    std::array<float, kTallySize> tally{};
    tally[kTallyLoss] = static_cast<float>(result.loss_sum);
    tally[kTallyWeight] = static_cast<float>(result.weight_sum);
    tally[kTallyFailures] = result.failure ? 1 : 0;
    tally[kTallySaves] = result.requests.save ? 1 : 0;
    tally[kTallyStops] = result.requests.stop ? 1 : 0;
    device.upload(tally, gradient + size_);
    sync_.exchange({gradient + bucket.begin, gradient + size_ + kTallySize});
    device.download(gradient + size_, tally);
    result.loss_sum = tally[kTallyLoss];
    result.weight_sum = tally[kTallyWeight];
    result.some_rank_failed = tally[kTallyFailures] > 0;
    result.requests = {tally[kTallySaves] > 0, tally[kTallyStops] > 0};
  }
  result.gradient_squares += sum_workers(bucket, 1);
}

double Replica::sum_workers(Range slice, int workers) {
  const std::span<const float* const> others = std::span(other_gradients_).first(std::max(workers - 1, 0));
  Team& team = workshop_.team;
  team.run([&](int worker) {
    squares_[worker] =
        workshop_.device.reduce(executor_.gradient(0), others, slice.part(worker, team.size(), kParameterAlignment));
  });
  return std::reduce(squares_.begin(), squares_.end());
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
    for (const auto& [gradient, first_weight] : executor_.plan().trained) {
      if (!gradient.overlaps(own)) continue;
      const int64_t first = gradient.begin;
      const UpdateArrays arrays{from(workshop_.weights, first_weight), executor_.gradient(0) + first,
                                from(velocity_, first), from(variance_, first)};
      workshop_.device.update(rule, arrays,
                              {std::max(own.begin, first) - first, std::min(own.end, gradient.end) - first});
    }
  });
  norms_.update_running(workshop_.device, workshop_.weights.floats());
  executor_.pack_weights();
}

}  // namespace convoy
