#pragma once

#include <memory>
#include <string>
#include <vector>

#include "device/device.h"

namespace convoy {

/// oneDNN for convolutions and matrix products, and our own loops, vectorised through Highway, for the rest.
/// Throws Error for f16, and for bf16 on a processor that has no instructions for it.
std::unique_ptr<Device> make_cpu_device(Precision precision);

/// The instruction sets that our loops were built for and that this processor has, best first.
std::vector<std::string> cpu_instruction_sets();

/// Makes our loops use one of those in the whole process, or the best again if `name` is empty. For tests.
void use_cpu_instruction_set(const std::string& name);

/// Lets the whole process have bf16 where oneDNN only emulates it, which is slower than f32. Returns whether
/// make_cpu_device() now takes bf16. For tests.
bool allow_emulated_cpu_bf16(bool allowed);

}  // namespace convoy
