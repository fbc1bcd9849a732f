#include "eval/metrics.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "workdir/metrics_log.h"

namespace convoy {
namespace {

constexpr size_t kMostConfusionRows = 30;
constexpr size_t kMostScoreRows = 1000;

std::string cell_text(const Json& value) {
  if (value.is_string()) return value.get<std::string>();
  if (value.is_number_float()) return fmt::format("{:#.5g}", value.get<double>());
  return value.is_null() ? "undefined" : count_text(value.get<int64_t>());
}

/// Null unless the targets are classes or masks, and the data has labels.
const ConfusionMatrix* confusion_of(const Metrics& metrics) {
  if (metrics.masks) return &metrics.masks->confusion;
  return metrics.classes ? &metrics.classes->confusion : nullptr;
}

Json confusion_json(const Metrics& metrics) {
  const ConfusionMatrix* confusion = confusion_of(metrics);
  if (confusion == nullptr || confusion->is_left_out()) return {};
  return metrics.is_weighted ? Json(confusion->weighted_rows()) : Json(confusion->rows());
}

std::string confusion_text(const Metrics& metrics, const std::vector<std::string>& names) {
  const ConfusionMatrix* confusion = confusion_of(metrics);
  if (confusion == nullptr || confusion->is_left_out()) return "";
  if (names.size() > kMostConfusionRows) return "\nThe confusion matrix is in the output of --json.\n";
  std::vector<std::vector<std::string>> rows{{"true \\ predicted"}};
  rows[0].insert(rows[0].end(), names.begin(), names.end());
  for (const Json& cells : confusion_json(metrics)) {
    rows.push_back({names[rows.size() - 1]});
    for (const Json& cell : cells) rows.back().push_back(metrics.is_weighted ? cell_text(cell) : cell.dump());
  }
  return '\n' + table_text(rows, "lr");
}

/// A row for each class or label, or null if the data has none.
Json per_class_json(const Metrics& metrics, const std::vector<std::string>& names) {
  const std::vector<ClassScores>* all = nullptr;
  if (metrics.classes) all = &metrics.classes->per_class;
  if (metrics.labels) all = &metrics.labels->per_label;
  if (metrics.masks) all = &metrics.masks->per_class;
  Json rows;
  for (size_t i = 0; all != nullptr && i < all->size(); ++i) {
    const ClassScores& scores = (*all)[i];
    Json row{{metrics.labels ? "label" : "class", names[i]},
             {"support", metrics.is_weighted ? Json(scores.support) : Json(static_cast<int64_t>(scores.support))},
             {"precision", number_or_null(scores.precision)},
             {"recall", number_or_null(scores.recall)}};
    if (metrics.masks) row["iou"] = number_or_null(scores.iou);
    row[metrics.masks ? "dice" : "f1"] = number_or_null(scores.f1);
    if (metrics.labels) row["average_precision"] = number_or_null(scores.average_precision);
    if (!metrics.masks) row["auc"] = number_or_null(scores.auc);
    rows.push_back(std::move(row));
  }
  return rows;
}

/// A row for each target, or null if they are not listed.
Json per_target_json(const NumberMetrics& metrics, const std::vector<std::string>& names) {
  Json rows;
  for (const TargetScores& scores : metrics.per_target) {
    rows.push_back({{"target", names[rows.size()]},
                    {"mse", number_or_null(scores.mse)},
                    {"rmse", number_or_null(scores.rmse)},
                    {"mae", number_or_null(scores.mae)},
                    {"r2", number_or_null(scores.r2)}});
  }
  return rows;
}

/// Formats JSON objects that have the same keys as a table, with the keys as its heading.
std::string score_table_text(const Json& objects) {
  if (objects.is_null()) return "";
  std::vector<std::vector<std::string>> rows(1);
  for (const auto& item : objects.front().items()) rows[0].push_back(item.key());
  if (objects.size() > kMostScoreRows)
    return fmt::format("\nThe scores of each {} are in the output of --json.\n", rows[0][0]);
  for (const Json& object : objects) {
    rows.emplace_back();
    for (const Json& value : object) rows.back().push_back(cell_text(value));
  }
  return '\n' + table_text(rows, "lr");
}

/// The score that a line of the log shows beside the loss.
Score usual_score(const Metrics& metrics) {
  if (metrics.perplexity) return Score::Perplexity;
  if (metrics.labels) return Score::MicroF1;
  if (metrics.masks) return Score::Miou;
  return metrics.classes ? Score::Accuracy : Score::Rmse;
}

}  // namespace

std::vector<Score> scores_for(const Targets& targets) {
  if (targets.kind == TargetKind::NextToken) return {Score::Loss, Score::Perplexity};
  if (targets.kind == TargetKind::Numbers) return {Score::Loss, Score::Mse, Score::Rmse, Score::Mae, Score::R2};
  if (targets.kind == TargetKind::Labels)
    return {Score::Loss, Score::Accuracy, Score::MicroF1, Score::MacroF1, Score::AveragePrecision, Score::Auc};
  if (targets.is_mask()) return {Score::Loss, Score::Accuracy, Score::Miou, Score::Dice};
  return {Score::Loss, Score::Accuracy, Score::BalancedAccuracy, Score::MacroF1, Score::Top5Accuracy, Score::Auc};
}

bool higher_is_better(Score score) { return is_better_higher(kScoreNames.name(score)); }

std::optional<double> value_of(Score score, const Metrics& metrics) {
  const auto member = [](const auto& group, auto field) -> std::optional<double> {
    if (!group) return std::nullopt;
    return (*group).*field;
  };
  switch (score) {
    case Score::Loss: return metrics.loss;
    case Score::Accuracy:
      if (metrics.labels) return metrics.labels->accuracy;
      return metrics.masks ? metrics.masks->accuracy : member(metrics.classes, &ClassMetrics::accuracy);
    case Score::BalancedAccuracy: return member(metrics.classes, &ClassMetrics::balanced_accuracy);
    case Score::MacroF1:
      return metrics.labels ? metrics.labels->macro_f1 : member(metrics.classes, &ClassMetrics::macro_f1);
    case Score::Top5Accuracy: return member(metrics.classes, &ClassMetrics::top5_accuracy);
    case Score::Auc: return metrics.labels ? metrics.labels->auc : member(metrics.classes, &ClassMetrics::auc);
    case Score::Mse: return member(metrics.numbers, &NumberMetrics::mse);
    case Score::Rmse: return member(metrics.numbers, &NumberMetrics::rmse);
    case Score::Mae: return member(metrics.numbers, &NumberMetrics::mae);
    case Score::R2: return member(metrics.numbers, &NumberMetrics::r2);
    case Score::MicroF1: return member(metrics.labels, &LabelMetrics::micro_f1);
    case Score::AveragePrecision: return member(metrics.labels, &LabelMetrics::average_precision);
    case Score::Miou: return member(metrics.masks, &MaskMetrics::miou);
    case Score::Dice: return member(metrics.masks, &MaskMetrics::dice);
    case Score::Perplexity: return metrics.perplexity;
  }
  return std::nullopt;
}

Json scores_json(const Metrics& metrics, const Targets& targets) {
  Json scores{{"samples", metrics.samples}};
  for (const Score score : scores_for(targets))
    scores[kScoreNames.name(score)] = number_or_null(value_of(score, metrics));
  return scores;
}

Json metrics_json(const Metrics& metrics, const Targets& targets) {
  Json object = scores_json(metrics, targets);
  if (metrics.is_weighted) object["weighted"] = true;
  if (targets.is_mask()) object["iou"] = nullptr;
  if (metrics.masks) {
    for (const ClassScores& scores : metrics.masks->per_class) object["iou"].push_back(number_or_null(scores.iou));
  }
  if (targets.kind == TargetKind::Class) {
    object["classes"] = targets.names;
    object["confusion"] = confusion_json(metrics);
    object["per_class"] = per_class_json(metrics, targets.names);
  } else if (targets.kind == TargetKind::Labels) {
    object["labels"] = targets.names;
    object["per_label"] = per_class_json(metrics, targets.names);
  } else if (targets.kind != TargetKind::NextToken) {
    object["per_target"] = metrics.numbers ? per_target_json(*metrics.numbers, targets.names) : Json();
  }
  return object;
}

std::string score_text(Score score, std::optional<double> value) {
  const std::string name = kScoreNames.name(score);
  if (!value) return name + " undefined";
  return higher_is_better(score) ? fmt::format("{} {:.4f}", name, *value) : fmt::format("{} {:#.4g}", name, *value);
}

std::string metrics_summary(const Metrics& metrics, Score monitored) {
  const auto text_for = [&](Score score) { return score_text(score, value_of(score, metrics)); };
  const Score usual = usual_score(metrics);
  std::string summary = text_for(Score::Loss) + ", " + text_for(usual);
  if (monitored != Score::Loss && monitored != usual) summary += ", " + text_for(monitored);
  return summary;
}

std::string metrics_text(const Metrics& metrics, const Targets& targets) {
  if (!metrics.loss)
    return fmt::format("{} predicted; without labels there are no scores\n", count_text(metrics.samples, "sample"));
  std::vector<std::vector<std::string>> rows;
  const Json scores = scores_json(metrics, targets);
  for (const auto& [key, value] : scores.items()) rows.push_back({key, cell_text(value)});
  if (metrics.is_weighted) rows.push_back({"weighted", "yes"});
  std::string text = table_text(rows, "l") + score_table_text(per_class_json(metrics, targets.names)) +
                     confusion_text(metrics, targets.names);
  if (metrics.numbers && targets.outputs() > 1)
    text += score_table_text(per_target_json(*metrics.numbers, targets.names));
  return text;
}

}  // namespace convoy
