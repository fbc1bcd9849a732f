#pragma once

#include "device/cpu/blocked_product.h"

namespace convoy::cpu {

/// A dense layer's forward pass in float, for so few samples that it is cheaper to transpose them and their results
/// than the weights. Each sum has the bits that multiply_blocked() gives it with the same layers.
class FewSamplesProduct {
 public:
  FewSamplesProduct(int64_t inputs, int64_t most_samples, int64_t layer);

  int64_t scratch_values() const;
  bool pays(int64_t samples, int64_t outputs) const;

  /// `whole` is the product with the samples as its left factor. Its rows and its results' rows are evenly spaced.
  void multiply(const StripProduct& whole, int64_t result_stride, const float* weight, Range outputs,
                float* scratch) const;

 private:
  int64_t inputs_;
  int64_t most_samples_;  // a multiple of the widest vector, or 0 if no samples fit
  ProductBlocks blocks_;
  std::vector<int32_t> weight_rows_;
  std::vector<int32_t> sum_rows_;
};

}  // namespace convoy::cpu
