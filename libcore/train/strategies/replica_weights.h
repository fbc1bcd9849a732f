#pragma once

#include <span>

#include "comm/communicator.h"
#include "runtime/execution_context.h"

// Helpers for strategies in which the ranks' weights differ.

namespace convoy {

/// Copy the trained weights to, or from, an array that is laid out like the gradient.
void read_trained(const ExecutionContext& context, const Program& program, std::span<float> trained);
void write_trained(std::span<const float> trained, const Program& program, ExecutionContext& context);

/// Collective. Averages batch norm's running statistics over the ranks, weighting each rank by the `steps` that it has
/// taken since the last call. Training never reads these statistics, so the ranks need not agree in between.
void average_statistics(ExecutionContext& context, const Program& program, int64_t steps, Communicator& ranks);

}  // namespace convoy
