#pragma once

#include <memory>

#include "device/sparse_prefix_kernel.h"
#include "graph/sparse_prefix.h"

namespace convoy::cpu {

/// Makes the kernel for a prefix that is one dense layer on sparse rows.
std::unique_ptr<SparsePrefixKernel> make_row_prefix(const SparsePrefix& prefix);
std::unique_ptr<Kernel> make_row_gradient(const SparsePrefix& prefix);
/// Makes the kernel for a prefix on sparse images. `trains` says whether backward passes will follow.
std::unique_ptr<SparsePrefixKernel> make_image_prefix(const SparsePrefix& prefix, bool trains);

}  // namespace convoy::cpu
