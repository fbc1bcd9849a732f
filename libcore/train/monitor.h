#pragma once

#include <cstdint>
#include <optional>

// What a run concludes from its scores. Every rank must feed these the same ones, so that all act alike.

namespace convoy {

/// Follows the best score of a run. An undefined score is never the best, and nor is one that only equals it.
class BestScore {
 public:
  struct State {
    std::optional<double> value;
    int64_t steps = 0;
    int64_t scores_since = 0;
  };

  explicit BestScore(bool higher_is_better) : sign_(higher_is_better ? 1 : -1) {}

  /// Returns whether `score` is the best so far.
  bool observe(std::optional<double> score, int64_t steps);

  std::optional<double> value() const { return state_.value; }
  int64_t steps() const { return state_.steps; }
  int64_t scores_since() const { return state_.scores_since; }
  State& state() { return state_; }

 private:
  double sign_;
  State state_;
};

/// PyTorch's ReduceLROnPlateau, with its defaults.
class Plateau {
 public:
  struct State {
    double rate = 0;
    std::optional<double> best;
    int64_t bad_scores = 0;
  };

  Plateau(double rate, bool higher_is_better) : higher_is_better_(higher_is_better), state_{rate} {}

  /// Returns whether the rate has been lowered.
  bool observe(std::optional<double> score);

  double rate() const { return state_.rate; }
  State& state() { return state_; }

 private:
  bool higher_is_better_;
  State state_;
};

}  // namespace convoy
