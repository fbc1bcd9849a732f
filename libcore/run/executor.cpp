#include "run/executor.h"

#include <algorithm>

namespace convoy {
namespace {

bool has_frozen_weight(const Plan& plan, const Call& call) {
  const Range weight = plan.tensors[std::ranges::find(call.reads, Role::Weight, &Operand::role)->tensor].place;
  return !plan.trained.empty() && std::ranges::none_of(plan.trained, [&](const TrainedSlice& slice) {
    return weight.overlaps({slice.first_weight, slice.first_weight + slice.gradient.size()});
  });
}

}  // namespace

Workshop::Workshop(const Device& chosen_device, const WorkSplit& split, bool spin,
                   std::span<const float> initial_weights)
    : device(chosen_device), team(split.workers, spin), weights(device.allocate(4 * std::ssize(initial_weights))) {
  team.run([&](int) { device.enter_worker(split.threads_per_worker); });
  device.upload(initial_weights, weights.floats());
}

Executor::Executor(Workshop& workshop, Plan plan, const WorkSplit& split, const std::vector<int64_t>& shares,
                   int64_t spare_gradient_values)
    : workshop_(workshop),
      plan_(std::move(plan)),
      split_(split),
      workers_(split.workers),
      output_values_(plan_.gradient_values > 0 ? 0 : plan_.tensors[plan_.outputs].place.size()),
      statistics_(split.largest_round() * plan_.widest_statistics()),
      new_statistics_(statistics_),
      losses_(split.largest_round()),
      outputs_(split.largest_round() * output_values_) {
  std::vector<int64_t> counts = split.sample_counts(shares);
  if (counts.empty()) counts = {1};  // a rank with no samples still takes part
  // Each is made on its own thread, whose memory it should lie near.
  workshop.team.run([&](int worker) {
    workers_[worker] = std::make_unique<Worker>(workshop.device, plan_, workshop.weights.floats(), counts, split.lanes,
                                                spare_gradient_values);
  });
  for (size_t call = 0; call < plan_.calls.size(); ++call) {
    if (workers_[0]->packed_bytes(call) == 0) continue;
    packed_.emplace_back(call, workshop.device.allocate(workers_[0]->packed_bytes(call)));
    for (const auto& worker : workers_) worker->use_packed(call, packed_.back().second.bytes());
  }
  for (const auto& [call, memory] : packed_) repacked_.push_back(call);
  pack_weights();
  std::erase_if(repacked_, [&](size_t call) { return has_frozen_weight(plan_, plan_.calls[call]); });
}

void Executor::pack_weights() {
  if (repacked_.empty()) return;
  workshop_.team.run([&](int worker) {
    for (size_t i = worker; i < repacked_.size(); i += workers_.size()) workers_[worker]->pack(repacked_[i]);
  });
}

void Executor::run(const Segment& segment, const Batch& round, const StepContext& context) {
  if (segment.calls.begin == 0) {
    samples_ = round.positions.size();
    busy_before_round_ = context.accumulate ? busy_workers_ : 0;
    busy_workers_ = static_cast<int>(std::clamp<int64_t>(samples_, busy_before_round_, split_.workers));
  }
  workshop_.team.run([&](int index) {
    StepContext own = context;
    for (int64_t lane = 0; lane < split_.lanes_for(samples_); ++lane) {
      const Range positions = split_.micro_batch_of(round.positions, index, lane);
      if (positions.empty()) return;
      own.accumulate = lane > 0 || index < busy_before_round_;
      workers_[index]->select(lane, positions);
      run_micro_batch(*workers_[index], segment, round, positions.begin - round.positions.begin, own);
    }
  });
  pooled_ = segment.pooling ? std::optional(segment.pooling->tensor) : std::nullopt;
  std::swap(statistics_, new_statistics_);
}

void Executor::run_micro_batch(Worker& worker, const Segment& segment, const Batch& round, int64_t first,
                               const StepContext& context) {
  if (segment.calls.begin == 0) {
    worker.write(plan_.inputs, &round.inputs[first * values_of(plan_.inputs)]);
    worker.write(plan_.targets, &round.targets[first * values_of(plan_.targets)]);
  }
  if (pooled_) worker.write(*pooled_, &statistics_[first * values_of(*pooled_)]);
  worker.run(segment.calls, context);
  if (segment.pooling)
    worker.read(segment.pooling->tensor, &new_statistics_[first * values_of(segment.pooling->tensor)]);
  if (segment.calls.end < std::ssize(plan_.calls)) return;
  worker.read(plan_.losses, &losses_[first]);
  if (output_values_ > 0) worker.read(plan_.outputs, &outputs_[first * output_values_]);
}

}  // namespace convoy
