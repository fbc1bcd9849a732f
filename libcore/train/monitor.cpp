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
  if (!score || (value_ && sign_ * *score <= sign_ * *value_)) {
    ++scores_since_;
    return false;
  }
  value_ = score;
  steps_ = steps;
  scores_since_ = 0;
  return true;
}

Plateau::Plateau(double rate, bool higher_is_better)
    : rate_(rate), higher_is_better_(higher_is_better), best_(higher_is_better ? -HUGE_VAL : HUGE_VAL) {}

bool Plateau::observe(std::optional<double> score) {
  if (score &&
      (higher_is_better_ ? *score > best_ * (1 + kPlateauThreshold) : *score < best_ * (1 - kPlateauThreshold))) {
    best_ = *score;
    bad_scores_ = 0;
    return false;
  }
  if (++bad_scores_ <= kPlateauPatience) return false;
  bad_scores_ = 0;
  if (rate_ - rate_ * kPlateauFactor <= kLeastRateChange) return false;
  rate_ *= kPlateauFactor;
  return true;
}

}  // namespace convoy
