#include "eval/metrics.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "workdir/metrics_log.h"

namespace convoy {
namespace {

constexpr size_t kMostConfusionRows = 30;
constexpr size_t kMostScoreRows = 1000;

std::string confusion_text(const ClassMetrics& metrics, const std::vector<std::string>& names) {
  if (names.size() > kMostConfusionRows)
    return metrics.confusion.is_left_out() ? "" : "\nThe confusion matrix is in the output of --json.\n";
  std::vector<std::vector<std::string>> rows{{"true \\ predicted"}};
  rows[0].insert(rows[0].end(), names.begin(), names.end());
  const std::vector<std::vector<int64_t>> confusion = metrics.confusion.rows();
  for (size_t label = 0; label < names.size(); ++label) {
    rows.push_back({names[label]});
    for (const int64_t count : confusion[label]) rows.back().push_back(std::to_string(count));
  }
  return '\n' + table_text(rows, "lr");
}

Json per_class_json(const ClassMetrics& metrics, const std::vector<std::string>& names) {
  Json rows = Json::array();
  for (const ClassScores& scores : metrics.per_class) {
    rows.push_back({{"class", names[rows.size()]},
                    {"support", scores.support},
                    {"precision", number_or_null(scores.precision)},
                    {"recall", number_or_null(scores.recall)},
                    {"f1", number_or_null(scores.f1)},
                    {"auc", number_or_null(scores.auc)}});
  }
  return rows;
}

Json per_target_json(const NumberMetrics& metrics, const std::vector<std::string>& names) {
  Json rows = Json::array();
  for (const TargetScores& scores : metrics.per_target) {
    rows.push_back({{"target", names[rows.size()]},
                    {"mse", scores.mse},
                    {"rmse", scores.rmse},
                    {"mae", scores.mae},
                    {"r2", number_or_null(scores.r2)}});
  }
  return rows;
}

std::string cell_text(const Json& value) {
  if (value.is_string()) return value.get<std::string>();
  if (value.is_number_float()) return fmt::format("{:#.5g}", value.get<double>());
  return value.is_null() ? "undefined" : count_text(value.get<int64_t>());
}

/// Formats JSON objects that have the same keys as a table, with the keys as its heading.
std::string score_table_text(const Json& objects) {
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

}  // namespace

std::vector<Score> scores_for(TargetKind kind) {
  if (kind == TargetKind::Numbers) return {Score::Loss, Score::Mse, Score::Rmse, Score::Mae, Score::R2};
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
    case Score::Accuracy: return member(metrics.classes, &ClassMetrics::accuracy);
    case Score::BalancedAccuracy: return member(metrics.classes, &ClassMetrics::balanced_accuracy);
    case Score::MacroF1: return member(metrics.classes, &ClassMetrics::macro_f1);
    case Score::Top5Accuracy: return member(metrics.classes, &ClassMetrics::top5_accuracy);
    case Score::Auc: return member(metrics.classes, &ClassMetrics::auc);
    case Score::Mse: return member(metrics.numbers, &NumberMetrics::mse);
    case Score::Rmse: return member(metrics.numbers, &NumberMetrics::rmse);
    case Score::Mae: return member(metrics.numbers, &NumberMetrics::mae);
    case Score::R2: return member(metrics.numbers, &NumberMetrics::r2);
  }
  return std::nullopt;
}

Json scores_json(const Metrics& metrics, const Targets& targets) {
  Json scores{{"samples", metrics.samples}};
  for (const Score score : scores_for(targets.kind))
    scores[kScoreNames.name(score)] = number_or_null(value_of(score, metrics));
  return scores;
}

Json metrics_json(const Metrics& metrics, const Targets& targets) {
  Json object = scores_json(metrics, targets);
  if (targets.kind == TargetKind::Class) {
    const std::optional<ClassMetrics>& classes = metrics.classes;
    object["classes"] = targets.names;
    object["confusion"] = classes && !classes->confusion.is_left_out() ? Json(classes->confusion.rows()) : Json();
    object["per_class"] = classes ? per_class_json(*classes, targets.names) : Json();
  } else {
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
  const Score usual = metrics.classes ? Score::Accuracy : Score::Rmse;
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
  std::string text = table_text(rows, "l");
  if (metrics.classes) {
    text += score_table_text(per_class_json(*metrics.classes, targets.names));
    text += confusion_text(*metrics.classes, targets.names);
  }
  if (metrics.numbers && targets.outputs() > 1)
    text += score_table_text(per_target_json(*metrics.numbers, targets.names));
  return text;
}

}  // namespace convoy
