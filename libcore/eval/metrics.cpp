#include "eval/metrics.h"

#include "workdir/metrics_log.h"

namespace convoy {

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

}  // namespace convoy
