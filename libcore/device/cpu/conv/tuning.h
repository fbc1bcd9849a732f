#pragma once

#include <span>

#include "device/cpu/conv/algorithms.h"

namespace convoy::cpu {

/// Autotunes: returns the algorithm that was fastest when this type of processor first ran `spec`. Choices are kept in
/// a ChoiceCache. Returns the first algorithm if the work is too small or too large to time, if no other is clearly
/// faster, or if the choice could not be saved for later runs. Thread-safe.
const Algorithm& fastest_of(std::span<const Algorithm> algorithms, const KernelSpec& spec);

}  // namespace convoy::cpu
