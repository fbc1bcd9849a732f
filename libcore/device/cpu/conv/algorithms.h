#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "device/kernel.h"

namespace convoy::cpu {

/// One way to run a convolution or a dense layer.
struct Algorithm {
  std::string_view name;
  std::unique_ptr<Kernel> (*make)(const KernelSpec& spec);
};

/// The algorithms that can run `spec` with the calling worker's threads. The first is used when none are timed.
std::vector<Algorithm> algorithms_for(const KernelSpec& spec);

}  // namespace convoy::cpu
