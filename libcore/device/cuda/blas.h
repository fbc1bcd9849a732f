#pragma once

#include "device/cuda/kernels.h"

// Products of matrices, by cuBLAS.

namespace convoy::cuda {

/// A matrix in the context's precision, stored row by row without gaps.
struct Factor {
  const void* values = nullptr;
  bool is_transposed = false;  ///< Whether `values` holds the transpose of the factor.
  int64_t stride = 0;          ///< For multiply_stacks(): the values from the start of one matrix to that of the next.
};

/// [rows, depth] times [depth, columns]. Sums are in float.
struct Product {
  Factor left;
  Factor right;
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t depth = 0;
};

/// Creates the context's cuBLAS handle, if it has none yet. May allocate and wait.
void open_blas(const Context& context);

/// Queues a product whose result is in the context's precision.
void multiply(const Context& context, const Product& product, void* result);
/// Queues a product whose result is in float.
void multiply_to_floats(const Context& context, const Product& product, float* result, bool accumulate);

/// Matrices of floats, each of which starts `stride` values after the one before.
struct FloatStack {
  float* values = nullptr;
  int64_t count = 0;
  int64_t stride = 0;
};

/// Queues a product for each matrix of `results`.
void multiply_stacks(const Context& context, const Product& product, const FloatStack& results, bool accumulate);

}  // namespace convoy::cuda
