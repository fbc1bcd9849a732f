#pragma once

#include <cstdint>
#include <optional>

// What a run concludes from its scores. Every rank must feed these the same ones, so that all act alike.

namespace convoy {

/// Follows the best score of a run. An undefined score is never the best, and nor is one that only equals it.
class BestScore {
 public:
  explicit BestScore(bool higher_is_better) : sign_(higher_is_better ? 1 : -1) {}

  /// Returns whether `score` is the best so far.
  bool observe(std::optional<double> score, int64_t steps);

  std::optional<double> value() const { return value_; }
  int64_t steps() const { return steps_; }
  int64_t scores_since() const { return scores_since_; }

 private:
  double sign_;
  std::optional<double> value_;
  int64_t steps_ = 0;
  int64_t scores_since_ = 0;
};

/// PyTorch's ReduceLROnPlateau, with its defaults.
class Plateau {
 public:
  Plateau(double rate, bool higher_is_better);

  /// Returns whether the rate has been lowered.
  bool observe(std::optional<double> score);

  double rate() const { return rate_; }

 private:
  double rate_;
  bool higher_is_better_;
  double best_;
  int64_t bad_scores_ = 0;
};

}  // namespace convoy
