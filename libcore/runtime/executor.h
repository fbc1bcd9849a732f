#pragma once

#include <memory>
#include <vector>

#include "data/loading/loader.h"
#include "plan/split/work_split.h"
#include "runtime/execution_context.h"
#include "runtime/worker.h"

namespace convoy {

/// Cuts a rank's share of an accumulation step into the micro-batches of `split`. Their `gradient` is left null.
void spread_evenly(const WorkSplit& split, Range positions, std::vector<MicroBatch>& micro_batches);

/// Runs one program on all the workers of a process, one accumulation step at a time.
class Executor {
 public:
  /// `context` must outlive the Executor. `sample_counts` are the sizes that a micro-batch can have.
  Executor(ExecutionContext& context, Program program, const WorkSplit& split, std::vector<int64_t> sample_counts);
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;

  const Program& program() const { return program_; }
  const WorkSplit& split() const { return split_; }

  /// For a caller that runs the kernels itself. The split must have one worker.
  Worker& only_worker() { return *workers_.at(0); }

  /// Copies the weights into the layouts that the kernels read. Call it whenever the weights have changed.
  void pack_weights();

  /// Starts this rank's share of an accumulation step. The micro-batches go to the workers round-robin. Both arguments
  /// must stay valid until the accumulation step ends.
  void start_accum_step(const Batch& share, std::span<const MicroBatch> micro_batches);

  /// Starts an accumulation step of a program that does not train, with the samples spread evenly over the workers.
  void start_accum_step(const Batch& share);

  /// Run the segments of an accumulation step in order. After the last segment, losses() has each sample's loss.
  void run(const Segment& segment, const StepContext& step_context);

  /// Each sample's statistics, after a segment that ends in a batch norm sync. The caller overwrites them, and the next
  /// segment reads the new values.
  std::span<float> statistics() { return std::span(statistics_).first(samples_ * values_of(synced_.value())); }

  std::span<const float> losses() const { return std::span(losses_).first(samples_); }

  /// The network's outputs for each sample. In training it is empty, unless the sparse prefix updates rows: then it
  /// holds the gradients of the prefix's outputs.
  std::span<const float> outputs() const { return std::span(outputs_).first(samples_ * output_values_); }

 private:
  int64_t values_of(TensorId tensor) const { return program_.tensors[tensor].place.size(); }
  void run_micro_batch(int index, const Segment& segment, int64_t first, const StepContext& step_context);

  ExecutionContext& context_;
  Program program_;
  WorkSplit split_;
  std::vector<std::unique_ptr<Worker>> workers_;
  std::vector<DeviceBuffer> packed_;
  std::vector<std::pair<size_t, int64_t>> repacked_;  // (call, part) pairs to pack again; omits frozen weights
  std::optional<TensorId> output_;
  int64_t output_values_;
  int64_t samples_ = 0;
  const Batch* share_ = nullptr;
  std::span<const MicroBatch> micro_batches_;
  std::vector<MicroBatch> even_micro_batches_;
  std::optional<TensorId> synced_;  // the tensor whose values are in statistics_
  std::vector<float> statistics_;
  std::vector<float> new_statistics_;  // a worker fills these while another still reads statistics_
  std::vector<float> losses_;
  std::vector<float> outputs_;
};

}  // namespace convoy
