#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "device/device.h"
#include "plan/program.h"

namespace convoy {

/// How a process does its arithmetic. None of this changes a result beyond the rounding of its precision.
struct ComputeOptions {
  DeviceKind device = DeviceKind::Auto;
  Precision precision = Precision::F32;
  std::optional<int> threads;
  std::optional<int64_t> micro_batch;
  std::vector<Optimization> disabled;

  bool allows(Optimization optimization) const { return std::ranges::count(disabled, optimization) == 0; }

  /// The planner's options for inference on the chosen device.
  PlanOptions plan_options(const Device& chosen) const {
    return {.disabled = disabled,
            .narrow_activations = chosen.has_narrow_activations(),
            .mixes_types = chosen.mixes_types(),
            .fuses = chosen.fuses()};
  }
};

}  // namespace convoy
