#pragma once

#include <memory>
#include <vector>

#include "data/loading/loader.h"
#include "plan/split/work_split.h"
#include "runtime/execution_context.h"
#include "runtime/worker.h"

namespace convoy {

/// Cuts a share of a round into the split's micro-batches, which it leaves without gradients.
void spread_evenly(const WorkSplit& split, Range positions, std::vector<MicroBatch>& micro_batches);

/// Runs one plan on all the workers of a process, a round at a time.
class Executor {
 public:
  /// `context` must outlive it. `sample_counts` are the sizes that a micro-batch can have.
  Executor(ExecutionContext& context, Program program, const WorkSplit& split, std::vector<int64_t> sample_counts);
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;

  const Program& program() const { return program_; }
  const WorkSplit& split() const { return split_; }

  /// For a caller that leads the kernels of a split of one worker itself.
  Worker& only_worker() { return *workers_.at(0); }

  /// Call whenever the weights have changed.
  void pack_weights();

  /// Turns to a share of a round, whose micro-batches are dealt to the workers in turn. Both must last as long as it.
  void start_accum_step(const Batch& share, std::span<const MicroBatch> micro_batches);

  /// The same for a plan that does not train, with the samples spread evenly.
  void start_accum_step(const Batch& share);

  /// A round's segments are run in order, and after the last, losses() is the round's.
  void run(const Segment& segment, const StepContext& step_context);

  /// After a segment that ends in a pooling, each sample's statistics. The next segment takes them back as they are
  /// then.
  std::span<float> statistics() { return std::span(statistics_).first(samples_ * values_of(synced_.value())); }

  std::span<const float> losses() const { return std::span(losses_).first(samples_); }

  /// For a training plan, empty; or if its stem updates rows, the gradients of the stem's outputs.
  std::span<const float> outputs() const { return std::span(outputs_).first(samples_ * output_values_); }

 private:
  int64_t values_of(TensorId tensor) const { return program_.tensors[tensor].place.size(); }
  void run_micro_batch(int index, const Segment& segment, int64_t first, const StepContext& step_context);

  ExecutionContext& context_;
  Program program_;
  WorkSplit split_;
  std::vector<std::unique_ptr<Worker>> workers_;
  std::vector<DeviceBuffer> packed_;
  std::vector<std::pair<size_t, int64_t>> repacked_;  // calls and parts, but for weights that training leaves alone
  std::optional<TensorId> output_;
  int64_t output_values_;
  int64_t samples_ = 0;
  const Batch* share_ = nullptr;
  std::span<const MicroBatch> micro_batches_;
  std::vector<MicroBatch> even_micro_batches_;
  std::optional<TensorId> synced_;  // whose values are in statistics_
  std::vector<float> statistics_;
  std::vector<float> new_statistics_;  // one worker fills these while another still reads the last
  std::vector<float> losses_;
  std::vector<float> outputs_;
};

}  // namespace convoy
