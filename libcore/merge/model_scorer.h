#pragma once

#include <memory>

#include "eval/evaluator.h"
#include "runtime/device_choice.h"

namespace convoy {

/// Scores one set of weights after another, in this process alone, as `eval` would.
class ModelScorer {
 public:
  /// Throws Error if the data has no labels, does not fit the network, or has no such score as `monitor`.
  ModelScorer(const ModelInfo& network, const std::vector<Path>& data, Score monitor, const ComputeOptions& options);

  const Dataset& data() const { return data_; }

  /// `model` must have the network given to the constructor. Returns nothing if the score is undefined or not finite.
  std::optional<double> score(const Model& model, Progress& progress);

 private:
  Dataset data_;
  Score monitor_;
  std::unique_ptr<Communicator> ranks_;
  ChosenDevice chosen_;
  std::optional<ExecutionContext> context_;
  std::optional<Evaluator> evaluator_;
};

}  // namespace convoy
