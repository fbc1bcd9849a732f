#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/io/json.h"
#include "base/names.h"
#include "data/format/schema.h"
#include "eval/confusion_matrix.h"

// The scores of a model on a data set, defined as in scikit-learn. A score is left unset if it is undefined, and so
// is an AUC that was not wanted.

namespace convoy {

/// The scores of one class against the rest.
struct ClassScores {
  int64_t support = 0;  ///< the number of samples of the class
  std::optional<double> precision;
  std::optional<double> recall;
  std::optional<double> f1;
  std::optional<double> auc;
};

/// Averages over classes leave out the classes for which the score is undefined.
struct ClassMetrics {
  double accuracy = 0;
  double balanced_accuracy = 0;
  double macro_f1 = 0;
  double top5_accuracy = 0;
  std::optional<double> auc;
  ConfusionMatrix confusion;
  std::vector<ClassScores> per_class;
};

/// The errors of one numeric target, in its own units.
struct TargetScores {
  double mse = 0;
  double rmse = 0;
  double mae = 0;
  std::optional<double> r2;
};

/// Each inherited score is the mean of that score over `per_target`.
struct NumberMetrics : TargetScores {
  std::vector<TargetScores> per_target;
};

/// For data without labels, only `samples` and the times are set.
struct Metrics {
  int64_t samples = 0;
  std::optional<double> loss;
  std::optional<ClassMetrics> classes;  ///< at most one of `classes` and `numbers` is set
  std::optional<NumberMetrics> numbers;
  double seconds = 0;          ///< of the whole evaluation, on rank 0
  double forward_seconds = 0;  ///< the part of `seconds` that went on running the network and its loss
};

/// A score that is one number, by its key in `eval`'s results.
enum class Score : uint8_t { Loss, Accuracy, BalancedAccuracy, MacroF1, Top5Accuracy, Auc, Mse, Rmse, Mae, R2 };
constexpr EnumNames<Score, 10> kScoreNames{
    {"loss", "accuracy", "balanced_accuracy", "macro_f1", "top5_accuracy", "auc", "mse", "rmse", "mae", "r2"}};

/// The scores that targets of this kind have.
std::vector<Score> scores_for(TargetKind kind);

bool higher_is_better(Score score);
std::optional<double> value_of(Score score, const Metrics& metrics);

// Formats Metrics as JSON and as text. `targets` always means the model's targets.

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
