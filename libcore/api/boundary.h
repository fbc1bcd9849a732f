#pragma once

#include "api/api.h"
#include "base/error.h"
#include "data/dataset.h"

// Helpers that the public Dataset and Model share.

namespace convoy::api {

/// Calls `work`, and turns whatever it throws into the public Error.
template <typename Work>
auto with_public_errors(const Work& work) {
  try {
    return work();
  } catch (...) {
    const convoy::Error error = as_error(std::current_exception());
    throw Error(error.what(), error.hint());
  }
}

Description describe(const InputForm& input, const Targets& targets, bool needs_float64);

/// Transposes a matrix with `rows` rows into `result`. This converts an image between channels first and channels last.
template <typename From, typename To>
void swap_axes(std::span<const From> matrix, int64_t rows, To* result) {
  const int64_t columns = std::ssize(matrix) / rows;
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < columns; ++column) result[column * rows + row] = matrix[row * columns + column];
  }
}

struct Dataset::State {
  /// The sample's views are valid until the next call.
  convoy::Sample stored_sample(int64_t index);

  convoy::Dataset data;
  Description description;
  std::vector<int64_t> block_ends;  ///< for each block, the index after its last sample
  int64_t open_index = -1;
  std::optional<Block> open_block;
};

}  // namespace convoy::api
