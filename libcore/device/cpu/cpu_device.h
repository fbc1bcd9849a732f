#pragma once

#include <memory>
#include <string>
#include <vector>

#include "device/device.h"

namespace convoy {

/// oneDNN for convolutions and matrix products, and our own loops, vectorised through Highway, for the rest.
std::unique_ptr<Device> make_cpu_device(Precision precision);

/// The instruction sets that our loops were built for and that this processor has, best first.
std::vector<std::string> cpu_instruction_sets();

/// Makes our loops use one of those in the whole process, or the best again if `name` is empty. For tests.
void use_cpu_instruction_set(const std::string& name);

}  // namespace convoy
