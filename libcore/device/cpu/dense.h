#pragma once

#include <memory>

#include "device/kernel.h"

// Dense layers use their weights where they lie: at a micro-batch's size, packing them would cost more than it saves.

namespace convoy::cpu {

/// By oneDNN's product of matrices.
std::unique_ptr<Kernel> make_sgemm_kernel(const Dense& op, const KernelSpec& spec);

/// By products of strips, which copy no weights at all.
bool dense_strips_fit(const Dense& op, const KernelSpec& spec);
std::unique_ptr<Kernel> make_dense_strips_kernel(const Dense& op, const KernelSpec& spec);

}  // namespace convoy::cpu
