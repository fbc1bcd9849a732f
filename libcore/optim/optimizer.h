#pragma once

#include <cmath>
#include <cstdint>

#include "base/anywhere.h"
#include "base/names.h"

namespace convoy {

enum class OptimizerKind : uint8_t { Sgd, Adam, AdamW };
constexpr EnumNames<OptimizerKind, 3> kOptimizerNames{{"sgd", "adam", "adamw"}};

/// How the update of one parameter group departs from the run's UpdateRule.
struct GroupSettings {
  double lr_scale = 1;
  bool decays = true;

  bool operator==(const GroupSettings&) const = default;
};

/// The hyperparameters of one optimiser step. The formulas are PyTorch's.
struct UpdateRule {
  static constexpr double kUsualBeta2 = 0.999;
  static constexpr double kUsualEpsilon = 1e-8;

  OptimizerKind kind = OptimizerKind::Adam;
  double lr = 0;
  double momentum = 0.9;  ///< for Adam, beta 1
  double weight_decay = 0;
  int64_t step = 1;  ///< counted from 1
  /// Multiplies the gradient first. check_step() sets it, since it is known only once the gradient has been summed.
  double gradient_scale = 1;
  double beta2 = kUsualBeta2;
  double epsilon = kUsualEpsilon;

  UpdateRule for_group(GroupSettings group) const {
    UpdateRule own = *this;
    own.lr *= group.lr_scale;
    if (!group.decays) own.weight_decay = 0;
    return own;
  }

  CONVOY_ANYWHERE bool needs_exp_avg() const { return kind != OptimizerKind::Sgd || momentum != 0; }
  CONVOY_ANYWHERE bool needs_exp_avg_sq() const { return kind != OptimizerKind::Sgd; }

  /// Adam's bias corrections, for moving averages that start from zero.
  CONVOY_ANYWHERE double bias_correction1() const { return 1 - std::pow(momentum, static_cast<double>(step)); }
  CONVOY_ANYWHERE double bias_correction2() const { return 1 - std::pow(beta2, static_cast<double>(step)); }
};

/// An UpdateRule as the float constants that the loop over the weights needs.
struct UpdateFactors {
  float scale = 1;
  float weight_decay = 0;  ///< the L2 term that is added to the gradient; 0 for AdamW
  float shrink = 1;        ///< AdamW's decoupled weight decay, as a factor on the weight
  float lr = 0;            ///< for Adam, `lr` and `epsilon` include the bias corrections
  float epsilon = 0;
  float momentum = 0;
  float one_minus_beta1 = 0;
  float one_minus_beta2 = 0;
  double shrinkage = 0;  ///< 1 - shrink, before it is rounded

  /// UpdateRule::for_group() for a GPU, which works out a step's factors once for all groups.
  CONVOY_ANYWHERE UpdateFactors for_group(GroupSettings group) const {
    UpdateFactors own = *this;
    if (group.lr_scale != 1) {
      own.lr = static_cast<float>(lr * group.lr_scale);
      own.shrink = static_cast<float>(1 - shrinkage * group.lr_scale);
    }
    if (!group.decays) {
      own.weight_decay = 0;
      own.shrink = 1;
    }
    return own;
  }
};

CONVOY_ANYWHERE inline UpdateFactors factors_of(const UpdateRule& rule) {
  const bool decoupled = rule.kind == OptimizerKind::AdamW;
  const double root_correction = rule.needs_exp_avg_sq() ? std::sqrt(rule.bias_correction2()) : 1;
  const double lr = rule.needs_exp_avg_sq() ? rule.lr * root_correction / rule.bias_correction1() : rule.lr;
  return {static_cast<float>(rule.gradient_scale),
          static_cast<float>(decoupled ? 0 : rule.weight_decay),
          static_cast<float>(decoupled ? 1 - rule.lr * rule.weight_decay : 1),
          static_cast<float>(lr),
          static_cast<float>(rule.epsilon * root_correction),
          static_cast<float>(rule.momentum),
          static_cast<float>(1 - rule.momentum),
          static_cast<float>(1 - rule.beta2),
          decoupled ? rule.lr * rule.weight_decay : 0};
}

/// The flat arrays of an update, in the device's memory. The optimiser's state, `exp_avg` and `exp_avg_sq`, starts as
/// zeros, and is null where the rule needs none.
struct UpdateArrays {
  float* weights = nullptr;
  const float* gradient = nullptr;
  float* exp_avg = nullptr;
  float* exp_avg_sq = nullptr;

  /// The same arrays, with `weights` advanced by `weight` elements, and the gradient and the state by `place`.
  UpdateArrays from(int64_t weight, int64_t place) const {
    return {weights + weight, gradient + place, exp_avg == nullptr ? nullptr : exp_avg + place,
            exp_avg_sq == nullptr ? nullptr : exp_avg_sq + place};
  }
};

}  // namespace convoy
