#pragma once

#include <vector>

#include "plan/program.h"

// A training step as a list of instructions. The host runs each one at once, and an accelerator queues it.

namespace convoy {

enum class Action : uint8_t {
  Load,      ///< Take this rank's samples of the accumulation step.
  Pack,      ///< Wait for the weights of `gradient`, and copy them into the layouts that the kernels read.
  Run,       ///< Run the CallGroup `group`.
  SyncNorm,  ///< Do the BatchNormSync that follows the CallGroup `group`.
  Count,     ///< Add up the accumulation step's losses and batch-norm statistics.
  Reduce,    ///< Start to sum the bucket `gradient` over the ranks.
  Check,     ///< Finish the sums, and decide with all ranks whether to apply the step.
  Update,    ///< Apply the optimiser to the weights that this rank updates.
  Gather,    ///< Start to fetch the other ranks' new weights of the bucket `gradient`.
};

struct Instruction {
  Action action;
  int64_t accum_step = 0;
  size_t group = 0;  ///< an index into Program::groups
  Range gradient;    ///< a range of the flat gradient
};

/// How the flat gradient is cut into buckets, which cross between the ranks one after another.
struct Bucketing {
  int64_t values = kMaxElements;  ///< A bucket closes once it has this many.
  int64_t grain = 0;              ///< Buckets end at multiples of this, or between tensors if it is 0.
  bool gathers = false;           ///< Whether each rank updates only a part of the weights.
  bool overlaps_gather = false;   ///< Whether the weights arrive while the next forward pass runs.
};

/// The same on every rank.
struct StepPlan {
  std::vector<Instruction> instructions;
  std::vector<Range> buckets;  ///< They tile the flat gradient, in the order of the backward pass.
};

StepPlan plan_step(const Program& program, int64_t accum_steps, const Bucketing& bucketing);

}  // namespace convoy
