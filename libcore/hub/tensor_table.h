#pragma once

#include <span>

#include "graph/parameters.h"
#include "hub/network.h"

namespace convoy::hub {

/// A tensor of a folder, which is all of one of our parameters or some of its rows.
struct StoredTensor {
  std::string name;
  Shape shape;
  int64_t offset = 0;  ///< in our parameter's values
  bool is_transposed = false;

  /// The values of our parameter that this tensor holds.
  template <typename Value>
  std::span<Value> in(std::span<Value> parameter) const {
    return parameter.subspan(offset, element_count(shape));
  }
};

/// The tensors that hold a parameter of the network, for both reading and writing a folder. Throws Error if the network
/// has no such layer.
std::vector<StoredTensor> stored_tensors(const Network& network, const Parameter& parameter);

/// A folder's name for the num_batches_tracked of one of our batch norms.
std::string stored_counter_name(const Network& network, const std::string& layer);

/// Transposes `values`, a matrix with `rows` rows, into `result`.
void transpose_matrix(std::span<const float> values, int64_t rows, std::span<float> result);

}  // namespace convoy::hub
