#pragma once

#include <memory>
#include <string>
#include <vector>

#include "device/device.h"

namespace convoy {

/// Makes the CPU device, which uses convoy's own Highway loops and oneDNN. Throws Error for f16, and for bf16 on a
/// processor that has no bf16 instructions.
std::unique_ptr<Device> make_cpu_device(Precision precision);

/// The instruction sets that the Highway loops were built for and that this processor has, best first.
std::vector<std::string> cpu_instruction_sets();

/// For tests: makes the whole process use one of cpu_instruction_sets(), or the best one if `name` is empty.
void use_cpu_instruction_set(const std::string& name);

/// For tests: on a processor without bf16, makes the whole process use the AVX2 loops, which emulate it slowly. Returns
/// whether make_cpu_device() then accepts bf16.
bool allow_emulated_cpu_bf16(bool allowed);

}  // namespace convoy
