#pragma once

#include "cli/command.h"
#include "runtime/compute_options.h"

namespace convoy::cli {

/// The options that `train` and `eval` share.
inline void add_compute_options(Command& command, ComputeOptions& options) {
  constexpr int kMostThreads = 4096;
  command.group("Machine");
  command.option("--device", options.device, choice(kDeviceNames), "Where to compute");
  command.option("--precision", options.precision, choice(kPrecisionNames), "Of products; the weights stay in f32");
  command.option("--threads", options.threads, small_number(1, kMostThreads),
                 "Threads of each rank (default: its share of the cores)");
  command.option("--micro-batch", options.micro_batch, whole_number(1),
                 "Samples that a worker takes at once (default: planned)");
  command.option("--disable", options.disabled, choice(kOptimizationNames),
                 "Turn an optimisation off; may be repeated");
}

}  // namespace convoy::cli
