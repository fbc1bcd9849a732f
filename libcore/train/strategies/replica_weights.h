#pragma once

#include <span>

#include "comm/communicator.h"
#include "runtime/execution_context.h"

// For replicas whose weights differ from each other's.

namespace convoy {

/// Copy the trained weights from and to an array that is laid out like the gradient.
void read_trained(const ExecutionContext& context, const Program& program, std::span<float> trained);
void write_trained(std::span<const float> trained, const Program& program, ExecutionContext& context);

/// Collective. Gives every rank the mean of batch norm's running statistics, in which a rank counts by the `steps` that
/// it has taken since the last. Steps never read them, so they need not agree in between.
void average_statistics(ExecutionContext& context, const Program& program, int64_t steps, Communicator& ranks);

}  // namespace convoy
