#pragma once

#include <cstdint>
#include <span>

#include "base/shape.h"
#include "device/kernel.h"
#include "optim/step_status.h"

// What a training step needs besides its plan's kernels, in order to run without the host. Pointers are to the device's
// memory. What changes from step to step is read from there, so that a step can be recorded once and replayed.

namespace convoy {

/// What the ranks sum with the gradient, so that all act after the same step.
struct StepScalars {
  float loss = 0;
  float weight = 0;
  float failures = 0;
  float saves = 0;
  float stops = 0;
};
constexpr int64_t kStepScalarCount = sizeof(StepScalars) / sizeof(float);

/// The host's word for one step. After it lie the int32 rows of this rank's samples in a SampleTable.
struct StepParams {
  RandomKey key;
  int64_t first_position = 0;  ///< of the global batch
  UpdateRule rule;
  StepScalars scalars;  ///< with this rank's flags
};

struct StepReport {
  StepScalars scalars;
  StepStatus status = StepStatus::Apply;
  LossScale scale;  ///< for the next step
};

/// Between the kernels of a step, and from one step to the next.
struct StepState {
  int32_t steps_begun = 0;  ///< since the host last sent orders, when it zeroes this
  LossScale scale;
  const StepParams* params = nullptr;
  LiveStep live;
  StepStatus status = StepStatus::Apply;
  UpdateFactors factors;
};

/// Encoded samples, as floats.
struct SampleTable {
  const float* inputs = nullptr;
  const float* targets = nullptr;
  int64_t input_values = 0;
  int64_t target_values = 0;
};

/// One batch norm's view of a round. Positions count from the start of the batch.
struct GroupCut {
  int64_t batch_size = 0;
  int64_t batch_groups = 0;  ///< cut as NormGroups cuts them
  Range groups;              ///< that have a row of sums
  Range positions;           ///< this rank's
  int64_t channels = 0;
  int64_t pixels = 0;
  bool is_gradient = false;
};

/// One running mean or variance.
struct RunningValue {
  int64_t weight = 0;  ///< its place among them
  float momentum = 0;
  bool has_one_pixel = false;
};

/// Each call queues its work on the compute queue.
class StepKernels {
 public:
  /// The most partial sums that check() needs room for.
  static constexpr int64_t kMostPartials = 4096;

  virtual ~StepKernels() = default;

  /// Takes the next of `step_params`, which are `stride` bytes apart. Sets `scalars` to the order's, and zeroes the
  /// `measured_values` floats that follow it.
  virtual void begin(StepState* state, const std::byte* step_params, int64_t stride, StepScalars* scalars,
                     int64_t measured_values) const = 0;

  /// Copies the order's `rows` of the table to a plan's inputs, which are activations, and to its targets.
  virtual void gather(const StepState* state, Range rows, const SampleTable& table, void* inputs,
                      float* targets) const = 0;

  /// The two halves of SyncBatchNorm::sync(), between which the ranks may add their `sums` up. The second adds to
  /// `measured`.
  virtual void sum_groups(const GroupCut& cut, const float* statistics, double* sums) const = 0;
  virtual void spread_groups(const GroupCut& cut, const double* sums, float* statistics, float* measured) const = 0;

  /// Adds a micro-batch to the tally. `class_weights` may be null.
  virtual void count(int64_t samples, const float* losses, const float* targets, const float* class_weights,
                     StepScalars* scalars) const = 0;

  /// Takes the gradient's norm, calls check_step(), and writes the step's entry of `reports`.
  virtual void check(StepState* state, const StepPolicy& policy, std::span<const float> gradient,
                     const StepScalars* scalars, double* partials, StepReport* reports) const = 0;

  /// These two do what the verdict says.
  virtual void update(const StepState* state, const UpdateArrays& arrays, int64_t count) const = 0;
  virtual void update_running(const StepState* state, std::span<const RunningValue> values, const float* measured,
                              int64_t batch_size, int64_t groups, float* weights) const = 0;
};

}  // namespace convoy
