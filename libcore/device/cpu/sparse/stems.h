#pragma once

#include <memory>

#include "device/stem_kernel.h"
#include "graph/sparse_stem.h"

namespace convoy::cpu {

std::unique_ptr<StemKernel> make_row_stem(const SparseStem& stem);
std::unique_ptr<StemKernel> make_image_stem(const SparseStem& stem, bool trains);

}  // namespace convoy::cpu
