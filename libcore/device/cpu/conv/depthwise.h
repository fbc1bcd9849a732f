#pragma once

#include <memory>

#include "device/kernel.h"

// A convolution of each channel by itself.

namespace convoy::cpu {

bool is_depthwise(const Conv& op, const KernelSpec& spec);

/// oneDNN is the faster without dilation. But its weight gradient is so only for the usual 3x3 windows, and 5 to 20
/// times slower than ours for the others.
bool onednn_leads_at_depthwise(const Conv& op, const KernelSpec& spec);

std::unique_ptr<Kernel> make_depthwise_kernel(const Conv& op, const KernelSpec& spec);

}  // namespace convoy::cpu
