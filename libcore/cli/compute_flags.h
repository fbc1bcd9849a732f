#pragma once

#include "cli/command.h"
#include "runtime/compute_options.h"

namespace convoy::cli {

/// The options that `train` and `eval` share.
inline void add_compute_options(Command& command, ComputeOptions& options) {
  constexpr int kMostThreads = 4096;
  command.group("Machine");
  command.option("--device", options.device, choice(kDeviceNames), "Where to compute").affects(Effect::Rounding);
  command
      .option("--precision", options.precision, choice(kPrecisionNames),
              "Precision of the products; weights stay in f32")
      .affects(Effect::Rounding);
  command
      .option("--threads", options.threads, small_number(1, kMostThreads),
              "Threads for each rank (default: its share of the cores)")
      .affects(Effect::None);
  command
      .option("--micro-batch", options.micro_batch, whole_number(1),
              "Samples that a thread takes at once (default: planned)")
      .affects(Effect::Rounding);
  command.option("--disable", options.disabled, choice(kOptimizationNames), "Turn an optimisation off; may be repeated")
      .affects(Effect::Rounding);
}

}  // namespace convoy::cli
