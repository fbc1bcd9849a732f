#pragma once

#include "device/cuda/kernels.h"
#include "device/step_kernels.h"

// Passes over the flat arrays of weights and gradients. Each only queues its work.

namespace convoy::cuda {

void add_array(const Context& context, float* sums, const float* values, int64_t count);

/// Writes partial sums of the squares of `values` to `partials`. Returns their number, which is at most
/// StepKernels::kMostPartials.
int64_t sum_squares(const Context& context, const float* values, int64_t count, double* partials);

/// Applies the optimiser to `count` weights.
void update_array(const Context& context, const UpdateFactors& factors, const UpdateArrays& arrays, int64_t count);

/// As update_array(), with the factors in `state`, and only if its status is StepStatus::Apply.
void update_group(const Context& context, const StepState* state, GroupSettings group, const UpdateArrays& arrays,
                  int64_t count);

/// narrow_array() and widen_array() convert between floats and the precision of the context's activations.
void narrow_array(const Context& context, const float* values, void* activations, int64_t count);
void widen_array(const Context& context, const void* activations, float* values, int64_t count);

std::unique_ptr<StepKernels> make_step_kernels(const Context& context);

}  // namespace convoy::cuda
