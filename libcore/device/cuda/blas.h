#pragma once

#include "device/cuda/kernels.h"

// Products of matrices, by cuBLAS.

namespace convoy::cuda {

/// A matrix in the context's precision, stored row by row without gaps.
struct Factor {
  const void* values = nullptr;
  bool is_transposed = false;  ///< what is stored is its transpose
};

/// [rows, depth] times [depth, columns]. Sums are in float.
struct Product {
  Factor left;
  Factor right;
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t depth = 0;
};

/// Makes the context's handle, if it has none yet. It may allocate and wait.
void open_blas(const Context& context);

/// These only queue their work. The first one's result is in the context's precision.
void multiply(const Context& context, const Product& product, void* result);
void multiply_to_floats(const Context& context, const Product& product, float* result, bool accumulate);

}  // namespace convoy::cuda
