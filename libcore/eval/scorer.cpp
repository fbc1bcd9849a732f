#include "eval/scorer.h"

#include <cmath>

#include "comm/collectives.h"
#include "data/format/statistics.h"
#include "eval/roc_curves.h"
#include "eval/sample_sums.h"

namespace convoy {
namespace {

constexpr int64_t kTopRanks = 5;

std::optional<double> ratio(int64_t part, int64_t whole) {
  return whole > 0 ? std::optional(static_cast<double>(part) / static_cast<double>(whole)) : std::nullopt;
}

/// The mean of a score over the classes or targets for which it is defined.
template <typename Scores, typename Field>
std::optional<double> mean_of(const std::vector<Scores>& all, Field Scores::*field) {
  double sum = 0;
  double count = 0;
  for (const Scores& scores : all) {
    const std::optional<double> value = scores.*field;
    sum += value.value_or(0);
    count += value ? 1 : 0;
  }
  return count > 0 ? std::optional(sum / count) : std::nullopt;
}

/// Among equals the later class ranks higher, as in scikit-learn's top_k_accuracy_score.
int64_t classes_ranked_above(std::span<const float> scores, size_t label) {
  int64_t above = 0;
  for (size_t i = 0; i < scores.size(); ++i) {
    above += scores[i] > scores[label] || (scores[i] == scores[label] && i > label) ? 1 : 0;
  }
  return above;
}

int64_t confusion_cells(int64_t classes) { return classes <= kMaxConfusionClasses ? classes * classes : 0; }

struct ClassCounts {
  int64_t present = 0;
  int64_t predicted = 0;
  int64_t correct = 0;
  int64_t in_top_ranks = 0;

  void operator+=(const ClassCounts& other) {
    present += other.present;
    predicted += other.predicted;
    correct += other.correct;
    in_top_ranks += other.in_top_ranks;
  }
};

class ClassScorer final : public Scorer {
 public:
  ClassScorer(int64_t classes, int64_t samples)
      : counts_(classes), confusion_(confusion_cells(classes)), curves_(classes, samples) {}

  void add(int64_t /*position*/, const Answer& answer, std::span<const double> target) override {
    const auto label = static_cast<size_t>(target[0]);
    ++counts_[label].present;
    ++counts_[answer.best_class].predicted;
    if (answer.best_class == label) ++counts_[label].correct;
    // Rank by the raw outputs, because small probabilities underflow into ties.
    if (classes_ranked_above(answer.outputs, label) < kTopRanks) ++counts_[label].in_top_ranks;
    if (!confusion_.empty()) ++confusion_[label * counts_.size() + answer.best_class];
    curves_.add(answer.probabilities, label);
  }

  void gather(Communicator& ranks) override {
    add_on_root(ranks, counts_);
    add_on_root(ranks, confusion_);
    curves_.gather(ranks);
  }

  void finish(Metrics& metrics) override {
    ClassMetrics& found = metrics.classes.emplace();
    const std::vector<std::optional<double>> areas = curves_.areas();
    ClassCounts total;
    for (const ClassCounts& counts : counts_) {
      total += counts;
      found.per_class.push_back({.support = counts.present,
                                 .precision = ratio(counts.correct, counts.predicted),
                                 .recall = ratio(counts.correct, counts.present),
                                 .f1 = ratio(2 * counts.correct, counts.present + counts.predicted),
                                 .auc = areas[found.per_class.size()]});
    }
    found.accuracy = ratio(total.correct, total.present).value();
    found.balanced_accuracy = mean_of(found.per_class, &ClassScores::recall).value();
    found.macro_f1 = mean_of(found.per_class, &ClassScores::f1).value();
    found.top5_accuracy = ratio(total.in_top_ranks, total.present).value();
    found.auc = mean_of(found.per_class, &ClassScores::auc);
    for (auto row = confusion_.begin(); row != confusion_.end(); row += std::ssize(counts_))
      found.confusion.emplace_back(row, row + std::ssize(counts_));
  }

 private:
  std::vector<ClassCounts> counts_;
  std::vector<int64_t> confusion_;
  RocCurves curves_;
};

struct ErrorSums {
  double squared = 0;
  double absolute = 0;
  Moments truth;

  void operator+=(const ErrorSums& other) {
    squared += other.squared;
    absolute += other.absolute;
    truth.merge(other.truth);
  }
};

class NumberScorer final : public Scorer {
 public:
  explicit NumberScorer(int64_t targets) : sums_(targets), row_(targets) {}

  void add(int64_t position, const Answer& answer, std::span<const double> target) override {
    for (size_t i = 0; i < row_.size(); ++i) {
      const double truth = target[i];
      const double error = answer.numbers[i] - truth;
      row_[i] = {error * error, std::abs(error), {.count = 1, .mean = truth, .min = truth, .max = truth}};
    }
    sums_.add(position, row_);
  }

  void gather(Communicator& ranks) override { sums_.gather(ranks); }

  void finish(Metrics& metrics) override {
    NumberMetrics& found = metrics.numbers.emplace();
    for (const ErrorSums& sums : sums_.totals()) {
      const auto count = static_cast<double>(sums.truth.count);
      TargetScores scores{sums.squared / count, std::sqrt(sums.squared / count), sums.absolute / count};
      if (sums.truth.deviation() > 0) scores.r2 = 1 - sums.squared / sums.truth.squares;
      found.per_target.push_back(scores);
    }
    found.mse = mean_of(found.per_target, &TargetScores::mse).value();
    found.rmse = mean_of(found.per_target, &TargetScores::rmse).value();
    found.mae = mean_of(found.per_target, &TargetScores::mae).value();
    found.r2 = mean_of(found.per_target, &TargetScores::r2);
  }

 private:
  SampleSums<ErrorSums> sums_;
  std::vector<ErrorSums> row_;
};

}  // namespace

std::unique_ptr<Scorer> make_scorer(const Targets& targets, int64_t samples) {
  if (targets.kind == TargetKind::Class) return std::make_unique<ClassScorer>(targets.outputs(), samples);
  return std::make_unique<NumberScorer>(targets.outputs());
}

int64_t scorer_memory_bytes(const Targets& targets, int64_t samples) {
  const int64_t outputs = targets.outputs();
  if (targets.kind != TargetKind::Class)
    return 2 * outputs * int64_t{sizeof(ErrorSums)} * (1 + std::ilogb(static_cast<double>(samples + 1)));
  return outputs * int64_t{sizeof(ClassCounts)} + 16 * confusion_cells(outputs) +
         RocCurves::memory_bytes(outputs, samples);
}

}  // namespace convoy
