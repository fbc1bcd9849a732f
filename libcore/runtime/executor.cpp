#include "runtime/executor.h"

#include <algorithm>

namespace convoy {
namespace {

bool has_frozen_weight(const Program& program, const Call& call) {
  if (call.is_sparse_prefix())
    return !program.trained.empty() && std::ranges::none_of(program.sparse_prefix->layers, &PrefixLayer::is_trained);
  const Range weight = program.tensors[std::ranges::find(call.reads, Role::Weight, &Operand::role)->tensor].place;
  return !program.trained.empty() && std::ranges::none_of(program.trained, [&](const TrainedSlice& slice) {
    return weight.overlaps({slice.first_weight, slice.first_weight + slice.gradient.size()});
  });
}

std::optional<TensorId> output_of(const Program& program) {
  if (program.gradient_values == 0) return program.outputs;
  return program.updates_rows() ? std::optional(program.calls.back().reads[0].tensor) : std::nullopt;
}

}  // namespace

void spread_evenly(const WorkSplit& split, Range positions, std::vector<MicroBatch>& micro_batches) {
  micro_batches.clear();
  for (int64_t i = 0; i < std::min(positions.size(), split.lanes_for(positions.size()) * split.workers); ++i)
    micro_batches.push_back({split.micro_batch_of(positions, static_cast<int>(i % split.workers), i / split.workers)});
}

Executor::Executor(ExecutionContext& context, Program program, const WorkSplit& split,
                   std::vector<int64_t> sample_counts)
    : context_(context),
      program_(std::move(program)),
      split_(split),
      workers_(split.workers),
      output_(output_of(program_)),
      output_values_(output_ ? values_of(*output_) : 0),
      statistics_(split.samples_at_once() * program_.widest_statistics()),
      new_statistics_(statistics_),
      losses_(split.samples_at_once()),
      outputs_(split.samples_at_once() * output_values_) {
  if (sample_counts.empty()) sample_counts = {1};  // a rank with no samples still takes part
  // Each worker is constructed on its own thread, so that its memory lies near that thread.
  context.thread_pool.run([&](int worker) {
    workers_[worker] =
        std::make_unique<Worker>(context.device, program_, context.weights.floats(), sample_counts, split);
  });
  for (size_t call = 0; call < program_.calls.size(); ++call) {
    if (workers_[0]->packed_bytes(call) == 0) continue;
    packed_.push_back(context.device.allocate(workers_[0]->packed_bytes(call)));
    for (const auto& worker : workers_) worker->use_packed(call, packed_.back().bytes());
    for (int64_t part = 0; part < workers_[0]->packed_parts(call); ++part) repacked_.emplace_back(call, part);
  }
  pack_weights();
  std::erase_if(repacked_, [&](const auto& part) { return has_frozen_weight(program_, program_.calls[part.first]); });
}

void Executor::pack_weights() {
  if (repacked_.empty()) return;
  const TimedPhase packing(context_.clock, ProfilePhase::Packing);
  context_.run([&](int worker) {
    for (size_t i = worker; i < repacked_.size(); i += workers_.size())
      workers_[worker]->pack(repacked_[i].first, repacked_[i].second);
  });
}

void Executor::start_accum_step(const Batch& share, std::span<const MicroBatch> micro_batches) {
  share_ = &share;
  samples_ = share.positions.size();
  micro_batches_ = micro_batches;
}

void Executor::start_accum_step(const Batch& share) {
  spread_evenly(split_, share.positions, even_micro_batches_);
  start_accum_step(share, even_micro_batches_);
}

void Executor::run(const Segment& segment, const StepContext& step_context) {
  const TimedPhase copying(context_.clock, ProfilePhase::Copying);
  context_.run([&](int index) {
    for (int64_t i = index; i < std::ssize(micro_batches_); i += split_.workers) {
      workers_[index]->select(i / split_.workers, micro_batches_[i]);
      run_micro_batch(index, segment, micro_batches_[i].positions.begin - share_->positions.begin, step_context);
    }
  });
  synced_ = segment.norm_sync ? std::optional(segment.norm_sync->tensor) : std::nullopt;
  std::swap(statistics_, new_statistics_);
}

void Executor::run_micro_batch(int index, const Segment& segment, int64_t first, const StepContext& step_context) {
  Worker& worker = *workers_[index];
  if (program_.sparse_prefix) worker.take_entries(&share_->entries[first]);
  if (segment.calls.begin == 0) {
    if (!program_.sparse_prefix) worker.write(program_.inputs, &share_->inputs[first * values_of(program_.inputs)]);
    worker.write(program_.targets, &share_->targets[first * values_of(program_.targets)]);
  }
  if (synced_) worker.write(*synced_, &statistics_[first * values_of(*synced_)]);
  worker.run(segment.calls, step_context,
             context_.clock == nullptr ? std::span<double>() : context_.clock->calls_of(index));
  if (segment.norm_sync)
    worker.read(segment.norm_sync->tensor, &new_statistics_[first * values_of(segment.norm_sync->tensor)]);
  if (segment.calls.end < std::ssize(program_.calls)) return;
  worker.read(program_.losses, &losses_[first]);
  if (output_) worker.read(*output_, &outputs_[first * output_values_]);
}

}  // namespace convoy
