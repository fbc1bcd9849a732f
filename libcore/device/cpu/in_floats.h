#pragma once

#include <memory>

#include "device/wrapped_kernel.h"

namespace convoy::cpu {

/// Makes a kernel from one that takes only floats. In bf16, it gets copies of its activations in scratch memory, a few
/// samples at a time. This is for ops that take little time, and for those that add up in their result.
std::unique_ptr<Kernel> in_floats(const KernelSpec& spec, KernelMaker make);

}  // namespace convoy::cpu
