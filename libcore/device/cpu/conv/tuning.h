#pragma once

#include <span>

#include "device/cpu/conv/algorithms.h"

namespace convoy::cpu {

/// The algorithm that was fastest when this type of processor first met the spec. It is the first one if the work is
/// too small to time, if no other is clearly faster, or if the choice could not be kept for later runs.
const Algorithm& fastest_of(std::span<const Algorithm> algorithms, const KernelSpec& spec);

}  // namespace convoy::cpu
