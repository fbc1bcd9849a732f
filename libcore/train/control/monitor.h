#pragma once

#include <cstdint>
#include <optional>

// What a run concludes from its scores. Every rank must observe the same scores, so that all ranks act alike.

namespace convoy {

/// The best score of a run so far. An undefined score is never the best, and a tie keeps the earlier score.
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

  /// Returns whether the learning rate has been lowered.
  bool observe(std::optional<double> score, bool higher_is_better);
};

}  // namespace convoy
