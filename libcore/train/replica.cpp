#include "train/replica.h"

#include <algorithm>
#include <array>
#include <numeric>

namespace convoy {
namespace {

/// What the ranks must agree on at each step. It follows the gradient, so that it travels with the last bucket.
enum Tally : uint8_t { kTallyLoss, kTallyWeight, kTallyFailures, kTallySize };

}  // namespace

Replica::Replica(Workshop& workshop, Plan plan, Loss loss, const WorkSplit& split, const std::vector<int64_t>& shares,
                 const UpdateRule& rule, SyncStrategy& sync)
    : workshop_(workshop),
      sync_(sync),
      loss_(std::move(loss)),
      executor_(workshop, std::move(plan), split, shares, kTallySize),
      size_(executor_.plan().gradient_values),
      squares_(split.workers) {
  if (rule.needs_velocity()) velocity_ = workshop.device.allocate(4 * size_);
  if (rule.needs_variance()) variance_ = workshop.device.allocate(4 * size_);
  for (int worker = 1; worker < split.workers; ++worker) other_gradients_.push_back(executor_.gradient(worker));
}

StepResult Replica::compute_gradient(Loader& loader, int64_t batch_size, RandomKey key) {
  const WorkSplit& split = executor_.split();
  StepResult result;
  int64_t busy_workers = 0;
  for (int64_t round = 0; round < split.rounds; ++round) {
    const Batch* batch = nullptr;
    try {
      if (!result.failure) batch = &loader.next();
    } catch (...) {
      result.failure = std::current_exception();  // the other ranks are still owed this step's exchanges
    }
    if (batch != nullptr) busy_workers = std::clamp<int64_t>(batch->positions.size(), busy_workers, split.workers);
    const StepContext context{key, 1 / static_cast<float>(batch_size), round > 0};
    for (const Segment& segment : executor_.plan().segments) {
      if (batch != nullptr) executor_.run(segment, *batch, context);
      if (batch != nullptr && segment.bucket.end == size_) tally_round(*batch, result);
      if (round + 1 == split.rounds) finish_bucket(segment.bucket, static_cast<int>(busy_workers), result);
    }
  }
  if (loss_.class_weights.empty()) result.weight_sum = static_cast<double>(batch_size);
  return result;
}

void Replica::tally_round(const Batch& batch, StepResult& result) const {
  result.loss_sum = std::accumulate(executor_.losses().begin(), executor_.losses().end(), result.loss_sum);
  if (loss_.class_weights.empty()) return;
  for (int64_t i = 0; i < batch.positions.size(); ++i) result.weight_sum += loss_.weight_of(&batch.targets[i]);
}

void Replica::finish_bucket(Range bucket, int workers, StepResult& result) {
  result.some_rank_failed = result.failure != nullptr;
  if (!sync_.exchanges_gradients()) {
    result.gradient_squares += sum_workers(bucket, workers);
    return;
  }
  const Device& device = workshop_.device;
  float* gradient = executor_.gradient(0);
  if (workers == 0) device.clear({gradient + bucket.begin, gradient + bucket.end});
  if (workers > 1) sum_workers(bucket, workers);
  if (bucket.end < size_) {
    sync_.exchange({gradient + bucket.begin, gradient + bucket.end});
  } else {
    std::array<float, kTallySize> tally{};
    tally[kTallyLoss] = static_cast<float>(result.loss_sum);
    tally[kTallyWeight] = static_cast<float>(result.weight_sum);
    tally[kTallyFailures] = result.failure ? 1 : 0;
    device.upload(tally, gradient + size_);
    sync_.exchange({gradient + bucket.begin, gradient + size_ + kTallySize});
    device.download(gradient + size_, tally);
    result.loss_sum = tally[kTallyLoss];
    result.weight_sum = tally[kTallyWeight];
    result.some_rank_failed = tally[kTallyFailures] > 0;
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

void Replica::update(const UpdateRule& rule) {
  const UpdateArrays arrays{workshop_.weights.floats(), executor_.gradient(0), velocity_.floats(), variance_.floats()};
  Team& team = workshop_.team;
  team.run([&](int worker) {
    workshop_.device.update(rule, arrays, Range{0, size_}.part(worker, team.size(), kParameterAlignment));
  });
  executor_.pack_weights();
}

}  // namespace convoy
