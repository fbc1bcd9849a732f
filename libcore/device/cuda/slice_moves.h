#pragma once

#include "device/cuda/kernels.h"
#include "device/sliced_conv.h"

// The copies that a SlicedConv needs. Each function only queues its work. A void pointer points to values in the
// context's precision, and `slices` counts a phase's slices through all the samples.

namespace convoy::cuda {

/// Writes the stacks for these slices of the result, from a batch of source volumes.
void stack_slices(const Context& context, const SlicedConv& plan, const SlicePhase& phase, Range slices,
                  const void* volumes, void* stacks);

/// Copies neighbouring images to their slices in a batch of result volumes.
void place_slices(const Context& context, const SlicedConv& plan, const SlicePhase& phase, Range slices,
                  const void* images, void* volumes);

/// Writes the weight that a phase of Pass::BackwardData takes. The op's kernel has `depth` layers.
void regroup_weight(const Context& context, const SlicePhase& phase, int64_t depth, const float* weight,
                    float* regrouped);

}  // namespace convoy::cuda
