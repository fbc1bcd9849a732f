#pragma once

#include <cstdint>
#include <optional>

// What a run concludes from its scores. Every rank must feed these the same ones, so that all act alike.

namespace convoy {

/// The best score of a run. An undefined score is never the best, and nor is one that only equals it.
struct BestScore {
  std::optional<double> value;
  int64_t steps = 0;
  int64_t scores_since = 0;

  /// Returns whether `score` is the best so far.
  bool observe(std::optional<double> score, int64_t at_steps, bool higher_is_better);
};

/// PyTorch's ReduceLROnPlateau, with its defaults.
struct Plateau {
  double lr = 0;
  std::optional<double> best;
  int64_t bad_scores = 0;

  /// Returns whether the rate has been lowered.
  bool observe(std::optional<double> score, bool higher_is_better);
};

}  // namespace convoy
