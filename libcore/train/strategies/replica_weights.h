#pragma once

#include <span>

#include "comm/communicator.h"
#include "runtime/workshop.h"

// For replicas whose weights differ from each other's.

namespace convoy {

/// Copy the trained weights from and to an array that is laid out like the gradient.
void read_trained(const Workshop& workshop, const Plan& plan, std::span<float> trained);
void write_trained(std::span<const float> trained, const Plan& plan, Workshop& workshop);

/// Collective. Gives every rank the mean of batch norm's running statistics, in which a rank counts by the `steps` that
/// it has taken since the last. Steps never read them, so they need not agree in between.
void average_statistics(Workshop& workshop, const Plan& plan, int64_t steps, Communicator& ranks);

}  // namespace convoy
