#include "train/control/monitor.h"

#include <cmath>

namespace convoy {
namespace {

constexpr double kPlateauFactor = 0.1;
constexpr int64_t kPlateauPatience = 10;
constexpr double kPlateauThreshold = 1e-4;  // a share of the best score
constexpr double kLeastRateChange = 1e-8;

}  // namespace

bool BestScore::observe(std::optional<double> score, int64_t at_steps, bool higher_is_better) {
  if (!score || (value && (higher_is_better ? *score <= *value : *score >= *value))) {
    ++scores_since;
    return false;
  }
  *this = {score, at_steps, 0};
  return true;
}

bool Plateau::observe(std::optional<double> score, bool higher_is_better) {
  const double to_beat = best.value_or(higher_is_better ? -HUGE_VAL : HUGE_VAL);
  if (score &&
      (higher_is_better ? *score > to_beat * (1 + kPlateauThreshold) : *score < to_beat * (1 - kPlateauThreshold))) {
    best = score;
    bad_scores = 0;
    return false;
  }
  if (++bad_scores <= kPlateauPatience) return false;
  bad_scores = 0;
  if (lr - lr * kPlateauFactor <= kLeastRateChange) return false;
  lr *= kPlateauFactor;
  return true;
}

}  // namespace convoy
