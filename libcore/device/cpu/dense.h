#pragma once

#include <memory>

#include "base/matrix.h"
#include "device/kernel.h"

// The CPU's dense layers. They read their weights in place, because for a micro-batch, packing costs more than it
// saves.

namespace convoy::cpu {

/// Computes result[rows, columns] = left * right + kept * result, as sgemm does. A mark is 'T' to transpose the factor,
/// and otherwise 'N'.
void multiply_rows(StridedRows<const float> left, char left_mark, StridedRows<const float> right, char right_mark,
                   int64_t rows, int64_t columns, int64_t depth, float kept, StridedRows<float> result);

/// Makes a dense kernel that uses oneDNN's sgemm.
std::unique_ptr<Kernel> make_sgemm_kernel(const Dense& op, const KernelSpec& spec);

/// Whether the layer is small enough for the 32-bit offsets of make_dense_strips_kernel().
bool dense_strips_fit(const Dense& op, const KernelSpec& spec);
/// Makes a dense kernel that uses multiply_strip(), and so never copies the weights.
std::unique_ptr<Kernel> make_dense_strips_kernel(const Dense& op, const KernelSpec& spec);

}  // namespace convoy::cpu
