#pragma once

#include <cmath>
#include <cstdint>

#include "base/names.h"

namespace convoy {

enum class OptimizerKind : uint8_t { Sgd, Adam, AdamW };
constexpr EnumNames<OptimizerKind, 3> kOptimizerNames{{"sgd", "adam", "adamw"}};

/// One update, by PyTorch's formulas.
struct UpdateRule {
  static constexpr double kBeta2 = 0.999;
  static constexpr double kEpsilon = 1e-8;

  OptimizerKind kind = OptimizerKind::Adam;
  double rate = 0;
  double momentum = 0.9;  ///< for Adam, beta 1
  double weight_decay = 0;
  int64_t step = 1;           ///< counted from 1
  double gradient_scale = 1;  ///< applied first, for a factor that is known only once the gradient has been summed

  bool needs_velocity() const { return kind != OptimizerKind::Sgd || momentum != 0; }
  bool needs_variance() const { return kind != OptimizerKind::Sgd; }

  /// Adam's corrections for the zeros that its averages start from.
  double velocity_correction() const { return 1 - std::pow(momentum, static_cast<double>(step)); }
  double variance_correction() const { return 1 - std::pow(kBeta2, static_cast<double>(step)); }
};

/// Flat arrays in the device's memory. The state starts as zeros, and is null where the rule needs none.
struct UpdateArrays {
  float* weights = nullptr;
  const float* gradient = nullptr;
  float* velocity = nullptr;
  float* variance = nullptr;
};

}  // namespace convoy
