#pragma once

#include <cmath>
#include <cstdint>

#include "optim/optimizer.h"

// Decides whether to apply a step once its gradient is summed. Every rank has the same sums, so all decide alike.

namespace convoy {

/// Dynamic loss scaling, which keeps f16 gradients from underflowing. It follows PyTorch's GradScaler.
struct LossScale {
  static constexpr float kFirst = 65536;
  static constexpr int32_t kStepsToDouble = 2000;

  float value = 0;  ///< 0 if the loss is not scaled
  int32_t growth_tracker = 0;
  int64_t skipped_steps = 0;  ///< steps of the whole run that overflowed; the optimiser does not count them

  CONVOY_ANYWHERE float factor() const { return value > 0 ? value : 1; }
};

/// One step's sums over the global batch.
struct StepSums {
  double loss = 0;    ///< the sum of the samples' losses, each times its weight
  double weight = 0;  ///< the sum of the samples' weights, which are 1 unless something is weighted or ignored
  /// The sum of the squares of the gradient's values. It stays 0 if the caller has not measured it, and check_step()
  /// then cannot tell that a gradient is not finite.
  double gradient_squares = 0;
  bool some_rank_failed = false;
};

enum class StepStatus : uint8_t {
  Apply,
  Idle,      ///< the learning rate is 0: neither weights nor batch norm statistics change
  Overflow,  ///< the scaled gradient overflowed: only batch norm statistics change, and the loss scale is halved
  BadLoss,
  BadGradient,
  RankFailed,
};

CONVOY_ANYWHERE inline bool moves_statistics(StepStatus status) {
  return status == StepStatus::Apply || status == StepStatus::Overflow;
}

/// The settings that check_step() needs.
struct StepPolicy {
  int64_t batch_size = 1;
  double clip_norm = 0;  ///< 0 for no gradient clipping
  bool is_idle = false;
};

/// Decides the step's status and updates the loss scale. For StepStatus::Apply it also sets `rule.gradient_scale`, and
/// takes the skipped steps off `rule.step`. The summed gradient must be that of (sum of losses) * scale / batch size.
CONVOY_ANYWHERE inline StepStatus check_step(const StepSums& sums, const StepPolicy& policy, LossScale& scale,
                                             UpdateRule& rule) {
  if (sums.some_rank_failed) return StepStatus::RankFailed;
  if (!std::isfinite(sums.loss)) return StepStatus::BadLoss;
  const bool overflows = !std::isfinite(sums.gradient_squares);
  if (overflows && scale.value <= 1) return StepStatus::BadGradient;
  if (policy.is_idle) return StepStatus::Idle;
  if (overflows) {
    scale = {scale.value / 2, 0, scale.skipped_steps + 1};
    return StepStatus::Overflow;
  }
  // A weighted mean divides by the sum of the weights, which no rank knew while it made its gradient.
  rule.gradient_scale = sums.weight > 0 ? static_cast<double>(policy.batch_size) / sums.weight / scale.factor() : 0;
  // As PyTorch's clip_grad_norm_.
  const double clipping = policy.clip_norm / (rule.gradient_scale * std::sqrt(sums.gradient_squares) + 1e-6);
  if (policy.clip_norm > 0 && clipping < 1) rule.gradient_scale *= clipping;
  rule.step -= scale.skipped_steps;
  if (scale.value > 0 && ++scale.growth_tracker == LossScale::kStepsToDouble)
    scale = {std::isfinite(2 * scale.value) ? 2 * scale.value : scale.value, 0, scale.skipped_steps};
  return StepStatus::Apply;
}

}  // namespace convoy
