#pragma once

#include <memory>

#include "device/sparse_prefix_kernel.h"
#include "graph/sparse_prefix.h"

namespace convoy::cpu {

std::unique_ptr<SparsePrefixKernel> make_row_prefix(const SparsePrefix& prefix);
std::unique_ptr<SparsePrefixKernel> make_image_prefix(const SparsePrefix& prefix, bool trains);

}  // namespace convoy::cpu
