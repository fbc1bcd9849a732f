#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/shape.h"
#include "device/kernel.h"
#include "optim/step_status.h"

// The kernels that a training step needs, besides its Program's, to run on an accelerator without the host. Pointers
// point into the device's memory. Values that change between steps are read from that memory, so that a step can be
// recorded once and replayed.

namespace convoy {

/// Numbers that the ranks sum together with the gradient, so that all ranks fail, save or stop after the same step.
struct StepScalars {
  float loss = 0;    ///< The sum of SampleLoss::sum.
  float weight = 0;  ///< The sum of SampleLoss::weight.
  float failures = 0;
  float saves = 0;
  float stops = 0;
};
constexpr int64_t kStepScalarCount = sizeof(StepScalars) / sizeof(float);

/// The parameters that the host sends for one step. In memory they are followed by one int32 for each of this rank's
/// samples: its row in the SampleTable.
struct StepParams {
  RandomKey key;
  int64_t first_position = 0;  ///< The position in the epoch of the global batch's first sample.
  UpdateRule rule;
  StepScalars scalars;  ///< The starting values of the step's scalars, with this rank's flags set.
};

/// The outcome of one step, which the host reads back.
struct StepReport {
  StepScalars scalars;
  StepStatus status = StepStatus::Apply;
  LossScale scale;  ///< The loss scale for the next step.
};

/// The state that the device keeps between the kernels of a step, and from one step to the next.
struct StepState {
  int32_t steps_begun = 0;  ///< The steps begun since the host last sent StepParams and zeroed this counter.
  LossScale scale;
  const StepParams* params = nullptr;
  LiveStep live;
  StepStatus status = StepStatus::Apply;
  UpdateFactors factors;
};

/// One field of the encoded samples on the device, with a row of floats for each sample.
struct FieldTable {
  const float* rows = nullptr;
  int64_t values = 0;
};

/// The network's inputs, and then the targets.
using SampleTable = std::vector<FieldTable>;

/// How one batch norm's groups of samples lie in one accumulation step. Positions count from the start of the batch.
struct NormGroupLayout {
  int64_t batch_size = 0;
  int64_t batch_groups = 0;  ///< The number of groups in the batch; see NormGroups.
  Range groups;              ///< The groups that have a row in the array of sums.
  Range positions;           ///< This rank's samples.
  int64_t channels = 0;
  int64_t pixels = 0;
  bool is_gradient = false;
};

/// One channel's running mean or running variance in a batch norm.
struct RunningValue {
  int64_t weight = 0;  ///< The value's offset in the flat weights.
  float momentum = 0;
  bool has_one_pixel = false;
};

/// The kernels that start, check and finish a step on an Accelerator. Each function only adds to Queue::Compute.
class StepKernels {
 public:
  /// The most partial sums that check() needs room for.
  static constexpr int64_t kMostPartials = 4096;

  virtual ~StepKernels() = default;

  /// Starts a step with the next StepParams in `step_params`, whose entries are `stride` bytes apart. Copies its
  /// scalars to `scalars`, and zeroes the `measured_values` floats that follow `scalars` in memory.
  virtual void begin(StepState* state, const std::byte* step_params, int64_t stride, StepScalars* scalars,
                     int64_t measured_values) const = 0;

  /// Copies samples from `field` to a Program's tensor. `rows` is a range in the list of table rows that follows the
  /// step's StepParams. If the tensor `is_narrow`, it has the precision of the device's activations.
  virtual void gather(const StepState* state, Range rows, FieldTable field, void* tensor, bool is_narrow) const = 0;

  /// The first half of SyncBatchNorm::sync(): sums this rank's per-sample statistics over each group. If a group spans
  /// ranks, the caller must then allreduce `sums`.
  virtual void sum_groups(const NormGroupLayout& cut, const float* statistics, double* sums) const = 0;
  /// The second half of SyncBatchNorm::sync(): replaces each sample's statistics by its group's. In a forward pass,
  /// also adds the groups' means and variances to `measured`, for update_running().
  virtual void spread_groups(const NormGroupLayout& cut, const double* sums, float* statistics,
                             float* measured) const = 0;

  /// Adds a micro-batch's losses and weights to `scalars`.
  virtual void count(int64_t samples, const SampleLoss* losses, StepScalars* scalars) const = 0;

  /// Computes the gradient's norm and calls check_step(). Writes the result to `state` and to the step's entry of
  /// `reports`.
  virtual void check(StepState* state, const StepPolicy& policy, std::span<const float> gradient,
                     const StepScalars* scalars, double* partials, StepReport* reports) const = 0;

  /// Applies the optimiser to `count` weights of one parameter group, if check() set StepStatus::Apply.
  virtual void update(const StepState* state, GroupSettings group, const UpdateArrays& arrays, int64_t count) const = 0;
  /// Moves the running statistics towards `measured` / `groups`, if the status that check() set allows it.
  virtual void update_running(const StepState* state, std::span<const RunningValue> values, const float* measured,
                              int64_t batch_size, int64_t groups, float* weights) const = 0;
};

}  // namespace convoy
