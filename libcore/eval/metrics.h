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
// is an AUC that was not wanted. If the samples have weights, every count is a sum of weights.

namespace convoy {

/// The scores of one class or label against the rest.
struct ClassScores {
  double support = 0;  ///< the number of samples or pixels of the class
  std::optional<double> precision;
  std::optional<double> recall;
  std::optional<double> f1;  ///< for masks, this is the Dice score
  std::optional<double> iou;
  std::optional<double> auc;
  std::optional<double> average_precision;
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

/// The scores of several labels to a sample. Averages over labels leave out those for which the score is undefined.
struct LabelMetrics {
  double accuracy = 0;  ///< the share of samples whose labels are all right
  std::optional<double> micro_f1;
  std::optional<double> macro_f1;
  std::optional<double> average_precision;
  std::optional<double> auc;
  std::vector<ClassScores> per_label;
};

/// The scores of masks, over all the pixels of the data set that are not ignored.
struct MaskMetrics {
  double accuracy = 0;
  double miou = 0;
  double dice = 0;
  ConfusionMatrix confusion;
  std::vector<ClassScores> per_class;
};

/// The errors of one numeric target, in its own units. They are undefined if all its pixels are ignored.
struct TargetScores {
  std::optional<double> mse;
  std::optional<double> rmse;
  std::optional<double> mae;
  std::optional<double> r2;
};

/// Each inherited score is the mean of that score over the targets.
struct NumberMetrics : TargetScores {
  std::vector<TargetScores> per_target;  ///< empty for an autoencoder of many features
};

/// For data without labels, only `samples` and the times are set.
struct Metrics {
  int64_t samples = 0;
  bool is_weighted = false;
  std::optional<double> loss;
  std::optional<double> perplexity;     ///< for next tokens
  std::optional<ClassMetrics> classes;  ///< at most one of `classes`, `labels`, `masks` and `numbers` is set
  std::optional<LabelMetrics> labels;
  std::optional<MaskMetrics> masks;
  std::optional<NumberMetrics> numbers;
  double seconds = 0;          ///< of the whole evaluation, on rank 0
  double forward_seconds = 0;  ///< the part of `seconds` that went on running the network and its loss
};

/// A score that is one number, by its key in `eval`'s results.
enum class Score : uint8_t {
  Loss,
  Accuracy,
  BalancedAccuracy,
  MacroF1,
  Top5Accuracy,
  Auc,
  Mse,
  Rmse,
  Mae,
  R2,
  MicroF1,
  AveragePrecision,
  Miou,
  Dice,
  Perplexity
};
constexpr EnumNames<Score, 15> kScoreNames{{"loss", "accuracy", "balanced_accuracy", "macro_f1", "top5_accuracy", "auc",
                                            "mse", "rmse", "mae", "r2", "micro_f1", "average_precision", "miou", "dice",
                                            "perplexity"}};

/// The scores that these targets have.
std::vector<Score> scores_for(const Targets& targets);

bool higher_is_better(Score score);
std::optional<double> value_of(Score score, const Metrics& metrics);

// Formats Metrics as JSON and as text. `targets` always means the model's targets.

/// The scores alone: `samples`, `loss`, `accuracy` and so on.
Json scores_json(const Metrics& metrics, const Targets& targets);

/// The overall scores, the scores of each class, label or target, and for classes their names and confusion matrix.
Json metrics_json(const Metrics& metrics, const Targets& targets);

/// Such as "auc 0.9090" or "auc undefined".
std::string score_text(Score score, std::optional<double> value);

/// Such as "loss 0.2511, accuracy 0.9090", followed by `monitored` if that is a different score.
std::string metrics_summary(const Metrics& metrics, Score monitored);

/// Every score on a line of its own, and then the tables that are small enough to read.
std::string metrics_text(const Metrics& metrics, const Targets& targets);

}  // namespace convoy
