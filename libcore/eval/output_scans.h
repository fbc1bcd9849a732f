#pragma once

#include <cstdint>
#include <optional>
#include <span>

// Vectorised passes over one sample's outputs. They only compare, so every instruction set gives the same result.

namespace convoy {

/// The index of the first of the largest outputs, or nothing if an output is not finite. `outputs` must not be empty.
std::optional<size_t> first_largest(std::span<const float> outputs);

/// The number of classes that rank above `label`. Among equals the later class ranks higher, as in scikit-learn's
/// top_k_accuracy_score.
int64_t classes_ranked_above(std::span<const float> outputs, size_t label);

}  // namespace convoy
