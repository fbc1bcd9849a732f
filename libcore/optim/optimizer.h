#pragma once

#include <cmath>
#include <cstdint>

#include "base/anywhere.h"
#include "base/names.h"

namespace convoy {

enum class OptimizerKind : uint8_t { Sgd, Adam, AdamW };
constexpr EnumNames<OptimizerKind, 3> kOptimizerNames{{"sgd", "adam", "adamw"}};

/// One update, by PyTorch's formulas.
struct UpdateRule {
  static constexpr double kBeta2 = 0.999;
  static constexpr double kEpsilon = 1e-8;

  OptimizerKind kind = OptimizerKind::Adam;
  double lr = 0;
  double momentum = 0.9;  ///< for Adam, beta 1
  double weight_decay = 0;
  int64_t step = 1;           ///< counted from 1
  double gradient_scale = 1;  ///< applied first, for a factor that is known only once the gradient has been summed

  CONVOY_ANYWHERE bool needs_exp_avg() const { return kind != OptimizerKind::Sgd || momentum != 0; }
  CONVOY_ANYWHERE bool needs_exp_avg_sq() const { return kind != OptimizerKind::Sgd; }

  /// Adam's corrections for the zeros that its averages start from.
  CONVOY_ANYWHERE double bias_correction1() const { return 1 - std::pow(momentum, static_cast<double>(step)); }
  CONVOY_ANYWHERE double bias_correction2() const { return 1 - std::pow(kBeta2, static_cast<double>(step)); }
};

/// A rule in the floats that a loop over the weights needs.
struct UpdateFactors {
  float scale = 1;
  float weight_decay = 0;  ///< that is added to the gradient
  float shrink = 1;        ///< AdamW's factor on the weight
  float lr = 0;            ///< for Adam, this and epsilon include the corrections
  float epsilon = 0;
  float momentum = 0;
  float one_minus_beta1 = 0;
  float one_minus_beta2 = 0;
};

CONVOY_ANYWHERE inline UpdateFactors factors_of(const UpdateRule& rule) {
  const bool decoupled = rule.kind == OptimizerKind::AdamW;
  const double root_correction = rule.needs_exp_avg_sq() ? std::sqrt(rule.bias_correction2()) : 1;
  const double lr = rule.needs_exp_avg_sq() ? rule.lr * root_correction / rule.bias_correction1() : rule.lr;
  return {static_cast<float>(rule.gradient_scale),
          static_cast<float>(decoupled ? 0 : rule.weight_decay),
          static_cast<float>(decoupled ? 1 - rule.lr * rule.weight_decay : 1),
          static_cast<float>(lr),
          static_cast<float>(UpdateRule::kEpsilon * root_correction),
          static_cast<float>(rule.momentum),
          static_cast<float>(1 - rule.momentum),
          static_cast<float>(1 - UpdateRule::kBeta2)};
}

/// Flat arrays in the device's memory. The state starts as zeros, and is null where the rule needs none.
struct UpdateArrays {
  float* weights = nullptr;
  const float* gradient = nullptr;
  float* exp_avg = nullptr;
  float* exp_avg_sq = nullptr;

  /// From this weight on, and from this place in the others.
  UpdateArrays from(int64_t weight, int64_t place) const {
    return {weights + weight, gradient + place, exp_avg == nullptr ? nullptr : exp_avg + place,
            exp_avg_sq == nullptr ? nullptr : exp_avg_sq + place};
  }
};

}  // namespace convoy
