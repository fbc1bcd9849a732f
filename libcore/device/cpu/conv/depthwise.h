#pragma once

#include <memory>

#include "device/kernel.h"

// Depthwise convolution, in which each channel is convolved by itself.

namespace convoy::cpu {

bool is_depthwise(const Conv& op, const KernelSpec& spec);

/// Whether oneDNN's kernel is expected to beat ours. It does without dilation, except that its weight gradient is fast
/// only for the usual 3x3 windows, and 5 to 20 times slower than ours for others.
bool onednn_leads_at_depthwise(const Conv& op, const KernelSpec& spec);

std::unique_ptr<Kernel> make_depthwise_kernel(const Conv& op, const KernelSpec& spec);

}  // namespace convoy::cpu
