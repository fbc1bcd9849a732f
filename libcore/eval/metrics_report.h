#pragma once

#include <string>

#include "base/io/json.h"
#include "eval/metrics.h"

// Formats Metrics as JSON and as text. `targets` always means the model's targets.

namespace convoy {

/// The scores alone: `samples`, `loss`, `accuracy` and so on.
Json scores_json(const Metrics& metrics, const Targets& targets);

/// The overall scores, the scores of each class or target, and for classes their names and the confusion matrix.
Json metrics_json(const Metrics& metrics, const Targets& targets);

/// Such as "auc 0.9090" or "auc undefined".
std::string score_text(Score score, std::optional<double> value);

/// Such as "loss 0.2511, accuracy 0.9090", followed by `monitored` if that is a different score.
std::string metrics_summary(const Metrics& metrics, Score monitored);

/// Every score on a line of its own, and then the tables that are small enough to read.
std::string metrics_text(const Metrics& metrics, const Targets& targets);

}  // namespace convoy
