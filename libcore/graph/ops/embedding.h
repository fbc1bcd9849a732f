#pragma once

#include "base/anywhere.h"
#include "graph/signature.h"

namespace convoy {

/// The most rows in an embedding's table. A float holds every index up to here.
constexpr int64_t kMostCategories = int64_t{1} << 24;

/// torch.nn.Embedding. Its input holds indices as floats, in every precision: [1] gives [width], and [1, length] or
/// [length] gives [width, length]. The input has no gradient.
struct Embedding : Light {
  int64_t categories = 0;  ///< 0 until fit_graph() takes it from the data.
  int64_t width = 0;
  double init_std = 1;  ///< The deviation of the initial weight, which is normal.

  std::string describe() const;
  Shape output_shape(const Shape& input) const;
  std::vector<ParameterSpec> parameters(const Shape& input) const;
  static Signature signature(Pass pass);

  /// The table's row for an index, less any fraction. It is -1 if the index is negative, NaN or past the table, which
  /// gives zeros and no gradient.
  CONVOY_ANYWHERE int32_t row_of(float index) const {
    return index >= 0 && index < static_cast<float>(categories) ? static_cast<int32_t>(index) : -1;
  }
};

}  // namespace convoy
