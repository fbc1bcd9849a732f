#pragma once

#include <memory>
#include <vector>

#include "data/loading/loader.h"
#include "runtime/execution_context.h"
#include "runtime/gradient_tree.h"
#include "runtime/tasks.h"
#include "runtime/worker.h"

namespace convoy {

/// Runs one program on all the workers of a process, one accumulation step at a time. The workers share the activations
/// and take the tasks of each CallGroup as they come free.
class Executor {
 public:
  /// `context` and `gradient` must outlive the Executor. `gradient` is null unless the program trains.
  Executor(ExecutionContext& context, Program program, WorkSplit split, GradientTree* gradient = nullptr);
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;

  const Program& program() const { return program_; }
  const WorkSplit& split() const { return split_; }

  /// Copies weights into the layouts that the kernels read. Call it whenever the weights have changed. In training,
  /// `trained` limits it to the calls whose Program::trained_range() starts there.
  void pack_weights(Range trained = {0, kMaxElements});

  /// Starts this rank's share of an accumulation step. `leaf_starts` has each leaf's first sample, counted within the
  /// share, and then the share's size. `share` must stay valid until the accumulation step ends. If it is null, the
  /// caller moves samples and results itself, through address().
  void start_accum_step(Range positions, std::span<const int64_t> leaf_starts, const Batch* share);

  /// Runs one of Program::groups. Run them all, in order. Returns false if the step was cancelled meanwhile.
  bool run(size_t index, const StepContext& step_context);

  /// Completes the gradients of the groups that have run. Small ones wait for this, so that they share one barrier.
  void add_partials();

  /// After the last group: calls add_partials(), and fills losses() and outputs().
  void finish_accum_step();

  /// All of the above for a program that needs no batch-norm sync and does not train.
  void infer(const Batch& share);

  /// Each sample's statistics, after a group that ends in `norm_sync`. The caller overwrites them, and the next group
  /// that needs them reads the new values.
  std::span<float> statistics(const BatchNormSync& norm_sync) {
    return {is_by_lane() ? statistics_.data() : address(norm_sync.tensor),
            static_cast<size_t>(positions_.size() * values_of(norm_sync.tensor))};
  }

  std::span<const SampleLoss> losses() const { return std::span(losses_).first(positions_.size()); }

  /// The network's outputs for each sample. It is empty if the program does not keep them. So it is in training, unless
  /// the sparse prefix updates rows: then it holds the gradients of the prefix's outputs.
  std::span<const float> outputs() const { return std::span(outputs_).first(positions_.size() * output_values_); }

  /// Where a tensor lies in the first lane.
  float* address(TensorId tensor) const {
    return arena_.floats() + program_.tensors[tensor].place.begin * split_.lane_samples;
  }

 private:
  struct PackedPart {
    size_t call;
    int64_t part;
    int64_t first_trained;
  };

  /// A call's place among the partial sums of its group, and how it is cut if it is tiled.
  struct CallState {
    std::array<int64_t, 2> offsets{};  // of the weight's and the bias's gradient, within a copy
    GradientTree::TilePlaces places;
    KernelCut cut;
    KernelCut leaf_cut;              // for this accumulation step's leaves
    std::vector<int64_t> leaf_rows;  // where each of them starts, in the kernel's samples
    TaskGrid grid;
    Range gridded{0, -1};  // the terms for which `grid` was cut, with `gridded_rows`
    int64_t gridded_rows = 0;
    float* partials = nullptr;
    int64_t copy_values = 0;
  };

  int64_t values_of(TensorId tensor) const { return program_.tensors[tensor].place.size(); }
  int64_t leaves() const { return std::ssize(leaf_starts_) - 1; }
  bool is_by_lane() const { return context_.device.accelerator() != nullptr; }
  void place_gradients(const CallGroup& group);
  float* reserve_partials(int64_t values);
  Task task_for(Range samples, int64_t lane) const;
  void run_call(int worker, int64_t call, const Task& task);
  void run_gradient(int worker, int64_t call, Task task);
  void* address(TensorId tensor, int64_t sample, int64_t lane) const;
  void upload(TensorId tensor, const float* values, Range samples, int64_t lane) const;
  void download(TensorId tensor, float* values, Range samples, int64_t lane) const;
  void count_tokens();
  void load_samples(Range samples, int64_t lane) const;
  void for_sample_parts(int64_t sample_values, FunctionRef<void(Range, int64_t)> visit);

  void run_chain(const CallGroup& chain);
  Range samples_of_terms(const CallGroup& chain, Range terms) const;
  void run_piece(int worker, const CallGroup& chain, Range samples, Range terms);
  void cut_call(int64_t call, Range terms);
  void run_tiles(const CallGroup& group);
  void run_rows(int worker, int64_t call, int64_t part, Range channels);
  void run_tile(int worker, int64_t call, int64_t task);

  ExecutionContext& context_;
  Program program_;
  WorkSplit split_;
  GradientTree* gradient_;
  DeviceBuffer arena_;
  std::vector<std::unique_ptr<Worker>> workers_;
  std::vector<DeviceBuffer> packed_;
  std::vector<PackedPart> packed_parts_;  // by their first trained value, which is -1 for frozen weights
  std::vector<CallState> calls_;
  std::vector<std::vector<TensorId>> chain_gradients_;  // by group, in their order within a copy
  std::vector<GradientTree::Partials> partials_;        // that are still to be added
  GrowingBuffer partial_room_;
  int64_t used_values_ = 0;
  std::optional<TensorId> output_;
  int64_t output_values_;
  Range positions_;
  std::vector<int64_t> leaf_starts_;
  std::vector<int64_t> token_starts_;  // see Task
  const Batch* share_ = nullptr;
  const StepContext* step_ = nullptr;
  std::vector<float> statistics_;  // the host's copy, for an accelerator
  std::vector<SampleLoss> losses_;
  std::vector<float> outputs_;
};

}  // namespace convoy
