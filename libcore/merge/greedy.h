#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "base/function_ref.h"
#include "eval/evaluator.h"
#include "model/weight_source.h"
#include "runtime/device_choice.h"

namespace convoy {

/// The result of trying one input in a greedy soup. A score is unset where it is undefined.
struct SoupTrial {
  size_t input = 0;
  std::optional<double> alone;
  std::optional<double> in_soup;  ///< the score of its mean with the inputs kept before it
  bool kept = false;
};

struct Soup {
  std::vector<SoupTrial> trials;  ///< best input first
  std::vector<double> ratios;     ///< 1 for each input that was kept, and 0 for the others
  std::optional<double> score;
};

/// Returns the score of the inputs' mean in the given ratios.
using SoupScorer = FunctionRef<std::optional<double>(const std::vector<double>&)>;

/// The greedy soup of Wortsman et al. (2022). Starts from the best of `count` inputs, tries the others from best to
/// worst, and keeps each that makes the score better. Calls `score` 2 * count - 1 times.
Soup make_greedy_soup(size_t count, bool higher_is_better, SoupScorer score);

/// Scores one set of weights after another, in this process alone, as `eval` would.
class ModelScorer {
 public:
  /// Throws Error if the data has no labels, does not fit the network, or has no such score as `monitor`.
  ModelScorer(const ModelInfo& network, const std::vector<Path>& data, Score monitor, const ComputeOptions& options);

  const Dataset& data() const { return data_; }

  /// The samples or windows by which score() advances its Progress.
  int64_t windows() const { return windows_; }

  /// `weights` must be of the network given to the constructor. Returns nothing if the score is undefined or not
  /// finite.
  std::optional<double> score(const WeightSource& weights, Progress& progress);

 private:
  ModelInfo network_;
  Dataset data_;
  int64_t windows_ = 0;
  Score monitor_;
  std::unique_ptr<Communicator> ranks_;
  ChosenDevice chosen_;
  std::optional<ExecutionContext> context_;
  std::optional<Evaluator> evaluator_;
};

}  // namespace convoy
