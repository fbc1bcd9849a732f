#include "train/monitor.h"

#include <cmath>

namespace convoy {
namespace {

constexpr double kPlateauFactor = 0.1;
constexpr int64_t kPlateauPatience = 10;
constexpr double kPlateauThreshold = 1e-4;  // a share of the best score
constexpr double kLeastRateChange = 1e-8;

}  // namespace

bool BestScore::observe(std::optional<double> score, int64_t steps) {
  if (!score || (state_.value && sign_ * *score <= sign_ * *state_.value)) {
    ++state_.scores_since;
    return false;
  }
  state_ = {score, steps, 0};
  return true;
}

bool Plateau::observe(std::optional<double> score) {
  const double best = state_.best.value_or(higher_is_better_ ? -HUGE_VAL : HUGE_VAL);
  if (score &&
      (higher_is_better_ ? *score > best * (1 + kPlateauThreshold) : *score < best * (1 - kPlateauThreshold))) {
    state_ = {state_.rate, score, 0};
    return false;
  }
  if (++state_.bad_scores <= kPlateauPatience) return false;
  state_.bad_scores = 0;
  if (state_.rate - state_.rate * kPlateauFactor <= kLeastRateChange) return false;
  state_.rate *= kPlateauFactor;
  return true;
}

}  // namespace convoy
