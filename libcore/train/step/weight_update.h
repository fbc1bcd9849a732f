#pragma once

#include <vector>

#include "base/parallel/exact_sum.h"
#include "comm/allreduce/tree_allreduce.h"
#include "optim/parameter_groups.h"
#include "runtime/execution_context.h"

namespace convoy {

/// The passes over the slices of the flat gradient that one rank updates, shared among all its threads.
class WeightUpdate {
 public:
  /// The optimiser's state has the values of `slices`, one slice after another. The arguments must outlive this object.
  WeightUpdate(ExecutionContext& context, const Program& program, const ParameterGroups& groups,
               std::span<const Range> slices);

  /// Where the trained weights lie, for each range of the flat gradient.
  std::span<const ArrayRun> weight_runs() const { return weight_runs_; }

  /// The sum of the squares within `slices`, which start at multiples of block_values(). It is summed in fixed blocks,
  /// so its bits do not depend on how ranks or threads divide them.
  ExactSum sum_squares(const float* gradient, std::span<const Range> slices);
  int64_t block_values() const;

  /// Applies the rule, as each group changes it. With `checks`, returns whether the gradient was finite, and otherwise
  /// true.
  bool apply(const UpdateRule& rule, const UpdateArrays& arrays, bool checks);

 private:
  struct Part {
    Range gradient;
    int64_t first_weight;
    int64_t first_state;
    GroupSettings settings;
  };

  struct alignas(64) Squares {
    ExactSum sum;
  };

  ExecutionContext& context_;
  std::vector<ArrayRun> weight_runs_;
  std::vector<std::vector<Part>> parts_;  // by task
  std::vector<Squares> squares_;          // by thread
};

}  // namespace convoy
