#include "runtime/executor.h"

#include <algorithm>

namespace convoy {
namespace {

bool has_frozen_weight(const Plan& plan, const Call& call) {
  if (call.is_stem()) return !plan.trained.empty() && std::ranges::none_of(plan.stem->layers, &StemLayer::is_trained);
  const Range weight = plan.tensors[std::ranges::find(call.reads, Role::Weight, &Operand::role)->tensor].place;
  return !plan.trained.empty() && std::ranges::none_of(plan.trained, [&](const TrainedSlice& slice) {
    return weight.overlaps({slice.first_weight, slice.first_weight + slice.gradient.size()});
  });
}

std::optional<TensorId> output_of(const Plan& plan) {
  if (plan.gradient_values == 0) return plan.outputs;
  return plan.updates_rows() ? std::optional(plan.calls.back().reads[0].tensor) : std::nullopt;
}

}  // namespace

void spread_evenly(const WorkSplit& split, Range positions, std::vector<MicroBatch>& micro_batches) {
  micro_batches.clear();
  for (int64_t i = 0; i < std::min(positions.size(), split.lanes_for(positions.size()) * split.workers); ++i)
    micro_batches.push_back({split.micro_batch_of(positions, static_cast<int>(i % split.workers), i / split.workers)});
}

Executor::Executor(Workshop& workshop, Plan plan, const WorkSplit& split, std::vector<int64_t> sample_counts)
    : workshop_(workshop),
      plan_(std::move(plan)),
      split_(split),
      workers_(split.workers),
      output_(output_of(plan_)),
      output_values_(output_ ? values_of(*output_) : 0),
      statistics_(split.largest_round() * plan_.widest_statistics()),
      new_statistics_(statistics_),
      losses_(split.largest_round()),
      outputs_(split.largest_round() * output_values_) {
  if (sample_counts.empty()) sample_counts = {1};  // a rank with no samples still takes part
  // Each is made on its own thread, whose memory it should lie near.
  workshop.team.run([&](int worker) {
    workers_[worker] =
        std::make_unique<Worker>(workshop.device, plan_, workshop.weights.floats(), sample_counts, split);
  });
  for (size_t call = 0; call < plan_.calls.size(); ++call) {
    if (workers_[0]->packed_bytes(call) == 0) continue;
    packed_.push_back(workshop.device.allocate(workers_[0]->packed_bytes(call)));
    for (const auto& worker : workers_) worker->use_packed(call, packed_.back().bytes());
    for (int64_t part = 0; part < workers_[0]->packed_parts(call); ++part) repacked_.emplace_back(call, part);
  }
  pack_weights();
  std::erase_if(repacked_, [&](const auto& part) { return has_frozen_weight(plan_, plan_.calls[part.first]); });
}

void Executor::pack_weights() {
  if (repacked_.empty()) return;
  const TimedChore packing(workshop_.clock, Chore::Packing);
  workshop_.run([&](int worker) {
    for (size_t i = worker; i < repacked_.size(); i += workers_.size())
      workers_[worker]->pack(repacked_[i].first, repacked_[i].second);
  });
}

void Executor::start_round(const Batch& share, std::span<const MicroBatch> micro_batches) {
  share_ = &share;
  samples_ = share.positions.size();
  micro_batches_ = micro_batches;
}

void Executor::start_round(const Batch& share) {
  spread_evenly(split_, share.positions, even_micro_batches_);
  start_round(share, even_micro_batches_);
}

void Executor::run(const Segment& segment, const StepContext& context) {
  const TimedChore copying(workshop_.clock, Chore::Copying);
  workshop_.run([&](int index) {
    for (int64_t i = index; i < std::ssize(micro_batches_); i += split_.workers) {
      workers_[index]->select(i / split_.workers, micro_batches_[i]);
      run_micro_batch(index, segment, micro_batches_[i].positions.begin - share_->positions.begin, context);
    }
  });
  pooled_ = segment.pooling ? std::optional(segment.pooling->tensor) : std::nullopt;
  std::swap(statistics_, new_statistics_);
}

void Executor::run_micro_batch(int index, const Segment& segment, int64_t first, const StepContext& context) {
  Worker& worker = *workers_[index];
  if (plan_.stem) worker.take_entries(&share_->entries[first]);
  if (segment.calls.begin == 0) {
    if (!plan_.stem) worker.write(plan_.inputs, &share_->inputs[first * values_of(plan_.inputs)]);
    worker.write(plan_.targets, &share_->targets[first * values_of(plan_.targets)]);
  }
  if (pooled_) worker.write(*pooled_, &statistics_[first * values_of(*pooled_)]);
  worker.run(segment.calls, context,
             workshop_.clock == nullptr ? std::span<double>() : workshop_.clock->calls_of(index));
  if (segment.pooling)
    worker.read(segment.pooling->tensor, &new_statistics_[first * values_of(segment.pooling->tensor)]);
  if (segment.calls.end < std::ssize(plan_.calls)) return;
  worker.read(plan_.losses, &losses_[first]);
  if (output_) worker.read(*output_, &outputs_[first * output_values_]);
}

}  // namespace convoy
