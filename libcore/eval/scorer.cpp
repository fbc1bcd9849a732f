#include "eval/scorer.h"

#include <cmath>
#include <utility>

#include "comm/collectives.h"
#include "data/format/statistics.h"
#include "eval/output_scans.h"
#include "eval/roc_curves.h"
#include "eval/sample_sums.h"
#include "eval/share_out.h"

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

class ClassScorer final : public Scorer {
 public:
  /// What is counted for each class.
  enum Count : uint8_t { Present, Predicted, Correct, InTopRanks, Counts };

  ClassScorer(int64_t classes, int64_t samples, bool wants_auc, ThreadPool& threads)
      : classes_(classes), threads_(threads), counts_(classes * Counts), confusion_(classes, samples) {
    if (wants_auc) curves_.emplace(classes, samples);
  }

  void add(int64_t /*first*/, std::span<const Answer> answers, std::span<const double> labels) override {
    classes_above_.resize(answers.size());
    share_out(threads_, std::ssize(answers), classes_ * std::ssize(answers), [&](int64_t i) {
      // Rank by the raw outputs, because small probabilities underflow into ties.
      classes_above_[i] = classes_ranked_above(answers[i].outputs, static_cast<size_t>(labels[i]));
    });
    for (size_t i = 0; i < answers.size(); ++i) {
      const auto label = static_cast<size_t>(labels[i]);
      const size_t predicted = answers[i].best_class;
      ++count(label, Present);
      ++count(predicted, Predicted);
      count(label, Correct) += predicted == label ? 1 : 0;
      count(label, InTopRanks) += classes_above_[i] < kTopRanks ? 1 : 0;
      confusion_.add(label, predicted);
    }
    if (curves_) curves_->add(answers, labels, threads_);
  }

  void gather(Communicator& ranks) override {
    add_on_root(ranks, counts_);
    confusion_.gather(ranks);
    if (curves_) curves_->gather(ranks);
  }

  void finish(Metrics& metrics) override {
    ClassMetrics& found = metrics.classes.emplace();
    const auto areas = curves_ ? curves_->areas(threads_) : std::vector<std::optional<double>>(classes_);
    for (int64_t i = 0; i < classes_; ++i) {
      found.per_class.push_back({.support = count(i, Present),
                                 .precision = ratio(count(i, Correct), count(i, Predicted)),
                                 .recall = ratio(count(i, Correct), count(i, Present)),
                                 .f1 = ratio(2 * count(i, Correct), count(i, Present) + count(i, Predicted)),
                                 .auc = areas[i]});
    }
    found.accuracy = ratio(total(Correct), total(Present)).value();
    found.balanced_accuracy = mean_of(found.per_class, &ClassScores::recall).value();
    found.macro_f1 = mean_of(found.per_class, &ClassScores::f1).value();
    found.top5_accuracy = ratio(total(InTopRanks), total(Present)).value();
    found.auc = mean_of(found.per_class, &ClassScores::auc);
    found.confusion = std::exchange(confusion_, {});
  }

 private:
  int64_t& count(size_t of_class, Count which) { return counts_[of_class * Counts + which]; }

  int64_t total(Count which) {
    int64_t sum = 0;
    for (int64_t i = 0; i < classes_; ++i) sum += count(i, which);
    return sum;
  }

  int64_t classes_;
  ThreadPool& threads_;
  std::vector<int64_t> counts_;  // [class][Count]
  ConfusionMatrix confusion_;
  std::optional<RocCurves> curves_;
  std::vector<int64_t> classes_above_;  // for each sample being added, the classes that rank above its label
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

  void add(int64_t first, std::span<const Answer> answers, std::span<const double> targets) override {
    for (int64_t sample = 0; sample < std::ssize(answers); ++sample) {
      for (size_t i = 0; i < row_.size(); ++i) {
        const double truth = targets[sample * row_.size() + i];
        const double error = answers[sample].numbers[i] - truth;
        row_[i] = {error * error, std::abs(error), {.count = 1, .mean = truth, .min = truth, .max = truth}};
      }
      sums_.add(first + sample, row_);
    }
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

std::unique_ptr<Scorer> make_scorer(const Targets& targets, int64_t samples, bool wants_auc, ThreadPool& threads) {
  if (targets.kind == TargetKind::Class)
    return std::make_unique<ClassScorer>(targets.outputs(), samples, wants_auc, threads);
  return std::make_unique<NumberScorer>(targets.outputs());
}

int64_t scorer_memory_bytes(const Targets& targets, int64_t samples, bool wants_auc) {
  const int64_t outputs = targets.outputs();
  if (targets.kind != TargetKind::Class)
    return 2 * outputs * int64_t{sizeof(ErrorSums)} * (1 + std::ilogb(static_cast<double>(samples + 1)));
  return 8 * outputs * ClassScorer::Counts + ConfusionMatrix::memory_bytes(outputs) +
         (wants_auc ? RocCurves::memory_bytes(outputs, samples) : 0);
}

}  // namespace convoy
