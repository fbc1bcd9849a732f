#pragma once

#include <memory>

#include "base/matrix.h"
#include "device/kernel.h"

// Dense layers use their weights where they lie: at a micro-batch's size, packing them would cost more than it saves.

namespace convoy::cpu {

/// result[rows, columns] = left * right + kept * result. A factor is transposed if its mark is 'T'.
void multiply_rows(StridedRows<const float> left, char left_mark, StridedRows<const float> right, char right_mark,
                   int64_t rows, int64_t columns, int64_t depth, float kept, StridedRows<float> result);

/// By oneDNN's product of matrices.
std::unique_ptr<Kernel> make_sgemm_kernel(const Dense& op, const KernelSpec& spec);

/// By products of strips, which copy no weights at all.
bool dense_strips_fit(const Dense& op, const KernelSpec& spec);
std::unique_ptr<Kernel> make_dense_strips_kernel(const Dense& op, const KernelSpec& spec);

}  // namespace convoy::cpu
