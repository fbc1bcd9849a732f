#include "eval/scorer.h"

#include <cmath>
#include <unordered_map>
#include <utility>

#include "eval/output_scans.h"
#include "eval/roc_curves.h"
#include "eval/sample_sums.h"
#include "eval/share_out.h"

namespace convoy {
namespace {

constexpr int64_t kTopRanks = 5;
constexpr size_t kMostListedFeatures = 30;

std::optional<double> ratio(double part, double whole) {
  return whole > 0 ? std::optional(part / whole) : std::nullopt;
}

double weight_in(const Batch& batch, size_t index) { return batch.weights.empty() ? 1 : batch.weights[index]; }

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
  return ratio(sum, count);
}

/// What is counted for each class or label.
class ClassCounts {
 public:
  enum Count : uint8_t { Present, Predicted, Correct, InTopRanks, Counts };

  explicit ClassCounts(const ScorerSettings& settings)
      : classes_(settings.preprocessing.targets.outputs()), counts_(classes_ * Counts, settings.weighting) {}

  void add(size_t of_class, Count which, double amount) { counts_.add(of_class * Counts + which, amount); }

  void add_answer(size_t label, size_t predicted, double amount) {
    add(label, Present, amount);
    add(predicted, Predicted, amount);
    if (predicted == label) add(label, Correct, amount);
  }

  void gather(Communicator& ranks) { counts_.gather(ranks); }

  double total(Count which) const {
    double sum = 0;
    for (size_t i = 0; i < classes_; ++i) sum += counts_[i * Counts + which];
    return sum;
  }

  /// `areas` is by class, or empty.
  std::vector<ClassScores> scores(const std::vector<CurveAreas>& areas = {}) const {
    std::vector<ClassScores> all;
    for (size_t i = 0; i < classes_; ++i) {
      const double present = counts_[i * Counts + Present];
      const double predicted = counts_[i * Counts + Predicted];
      const double correct = counts_[i * Counts + Correct];
      const CurveAreas own = areas.empty() ? CurveAreas() : areas[i];
      all.push_back({.support = present,
                     .precision = ratio(correct, predicted),
                     .recall = ratio(correct, present),
                     .f1 = ratio(2 * correct, present + predicted),
                     .iou = ratio(correct, present + predicted - correct),
                     .auc = own.auc,
                     .average_precision = own.average_precision});
    }
    return all;
  }

 private:
  size_t classes_;
  WeightedCounts counts_;  // [class][Count]
};

std::optional<RocCurves> curves_for(const ScorerSettings& settings) {
  if (!settings.wants_auc) return std::nullopt;
  return RocCurves(settings.preprocessing.targets, settings.samples, settings.weighting);
}

class ClassScorer final : public Scorer {
 public:
  ClassScorer(const ScorerSettings& settings, ThreadPool& threads)
      : classes_(settings.preprocessing.targets.outputs()),
        threads_(threads),
        counts_(settings),
        confusion_(classes_, settings.samples, settings.weighting),
        curves_(curves_for(settings)) {}

  void add(const Batch& batch, std::span<const Answer> answers) override {
    const std::vector<double>& labels = batch.plain_targets;
    classes_above_.resize(answers.size());
    share_out(threads_, std::ssize(answers), classes_ * std::ssize(answers), [&](int64_t i) {
      // Rank by the raw outputs, because small probabilities underflow into ties.
      classes_above_[i] = classes_ranked_above(answers[i].outputs, static_cast<size_t>(labels[i]));
    });
    for (size_t i = 0; i < answers.size(); ++i) {
      const auto label = static_cast<size_t>(labels[i]);
      const double weight = weight_in(batch, i);
      counts_.add_answer(label, answers[i].best_class, weight);
      if (classes_above_[i] < kTopRanks) counts_.add(label, ClassCounts::InTopRanks, weight);
      confusion_.add(label, answers[i].best_class, 1, weight);
    }
    if (curves_) curves_->add(answers, labels, batch.weights, threads_);
  }

  void gather(Communicator& ranks) override {
    counts_.gather(ranks);
    confusion_.gather(ranks);
    if (curves_) curves_->gather(ranks);
  }

  void finish(Metrics& metrics) override {
    ClassMetrics& found = metrics.classes.emplace();
    found.per_class = curves_ ? counts_.scores(curves_->areas(threads_)) : counts_.scores();
    found.accuracy = counts_.total(ClassCounts::Correct) / counts_.total(ClassCounts::Present);
    found.balanced_accuracy = mean_of(found.per_class, &ClassScores::recall).value();
    found.macro_f1 = mean_of(found.per_class, &ClassScores::f1).value();
    found.top5_accuracy = counts_.total(ClassCounts::InTopRanks) / counts_.total(ClassCounts::Present);
    found.auc = mean_of(found.per_class, &ClassScores::auc);
    found.confusion = std::exchange(confusion_, {});
  }

 private:
  int64_t classes_;
  ThreadPool& threads_;
  ClassCounts counts_;
  ConfusionMatrix confusion_;
  std::optional<RocCurves> curves_;
  std::vector<int64_t> classes_above_;  // for each sample being added, the classes that rank above its label
};

class LabelScorer final : public Scorer {
 public:
  LabelScorer(const ScorerSettings& settings, ThreadPool& threads)
      : labels_(settings.preprocessing.targets.outputs()),
        threads_(threads),
        counts_(settings),
        samples_(2, settings.weighting),
        curves_(curves_for(settings)) {}

  void add(const Batch& batch, std::span<const Answer> answers) override {
    for (size_t i = 0; i < answers.size(); ++i) {
      const double weight = weight_in(batch, i);
      bool is_right = true;
      for (size_t label = 0; label < labels_; ++label) {
        const bool is_present = batch.plain_targets[i * labels_ + label] != 0;
        const bool is_predicted = answers[i].has_label(label);
        if (is_present) counts_.add(label, ClassCounts::Present, weight);
        if (is_predicted) counts_.add(label, ClassCounts::Predicted, weight);
        if (is_present && is_predicted) counts_.add(label, ClassCounts::Correct, weight);
        is_right &= is_present == is_predicted;
      }
      samples_.add(is_right ? 1 : 0, weight);
    }
    if (curves_) curves_->add(answers, batch.plain_targets, batch.weights, threads_);
  }

  void gather(Communicator& ranks) override {
    counts_.gather(ranks);
    samples_.gather(ranks);
    if (curves_) curves_->gather(ranks);
  }

  void finish(Metrics& metrics) override {
    LabelMetrics& found = metrics.labels.emplace();
    found.per_label = curves_ ? counts_.scores(curves_->areas(threads_)) : counts_.scores();
    found.accuracy = samples_[1] / (samples_[0] + samples_[1]);
    found.micro_f1 = ratio(2 * counts_.total(ClassCounts::Correct),
                           counts_.total(ClassCounts::Present) + counts_.total(ClassCounts::Predicted));
    found.macro_f1 = mean_of(found.per_label, &ClassScores::f1);
    found.average_precision = mean_of(found.per_label, &ClassScores::average_precision);
    found.auc = mean_of(found.per_label, &ClassScores::auc);
  }

 private:
  size_t labels_;
  ThreadPool& threads_;
  ClassCounts counts_;
  WeightedCounts samples_;  // [whether all of a sample's labels are right]
  std::optional<RocCurves> curves_;
};

class MaskScorer final : public Scorer {
 public:
  MaskScorer(const ScorerSettings& settings, ThreadPool& threads)
      : classes_(settings.preprocessing.targets.outputs()),
        threads_(threads),
        counts_(settings),
        confusion_(classes_, kMaxElements, settings.weighting) {}

  void add(const Batch& batch, std::span<const Answer> answers) override {
    std::vector<PixelsByCell> windows(answers.size());
    const size_t pixels = answers[0].mask.size();
    share_out(threads_, std::ssize(answers), static_cast<int64_t>(pixels * answers.size()),
              [&](int64_t i) { windows[i] = count_pixels(scaled_targets(batch, i, pixels), answers[i].mask); });
    for (size_t i = 0; i < windows.size(); ++i) {
      const double weight = weight_in(batch, i);
      for (const auto& [cell, count] : windows[i]) {
        counts_.add_answer(cell / classes_, cell % classes_, weight * static_cast<double>(count));
        confusion_.add(cell / classes_, cell % classes_, count, weight);
      }
    }
  }

  void gather(Communicator& ranks) override {
    counts_.gather(ranks);
    confusion_.gather(ranks);
  }

  void finish(Metrics& metrics) override {
    MaskMetrics& found = metrics.masks.emplace();
    found.per_class = counts_.scores();
    found.accuracy = counts_.total(ClassCounts::Correct) / counts_.total(ClassCounts::Present);
    found.miou = mean_of(found.per_class, &ClassScores::iou).value();
    found.dice = mean_of(found.per_class, &ClassScores::f1).value();
    found.confusion = std::exchange(confusion_, {});
  }

 private:
  using PixelsByCell = std::unordered_map<int64_t, int64_t>;  // a cell is [true][predicted]

  PixelsByCell count_pixels(std::span<const float> truth, std::span<const int32_t> mask) const {
    PixelsByCell counts;
    for (size_t first = 0, end = 0; first < mask.size(); first = end) {
      for (++end; end < mask.size() && truth[end] == truth[first] && mask[end] == mask[first];) ++end;
      if (truth[first] >= 0)
        counts[static_cast<int64_t>(truth[first]) * classes_ + mask[first]] += static_cast<int64_t>(end - first);
    }
    return counts;
  }

  int64_t classes_;
  ThreadPool& threads_;
  ClassCounts counts_;
  ConfusionMatrix confusion_;
};

/// Weighted sums over the values of one target.
struct ErrorSums {
  double weight = 0;
  double squared = 0;
  double absolute = 0;
  double mean = 0;    // of the truth
  double spread = 0;  // the sum of the truth's squared distances from its mean; exactly 0 for a constant

  static ErrorSums of(double truth, double prediction, double weight) {
    const double error = prediction - truth;
    return {weight, weight * (error * error), weight * std::abs(error), truth};
  }

  void operator+=(const ErrorSums& other) {
    if (other.weight == 0) return;
    const double share = other.weight / (weight + other.weight);
    const double gap = other.mean - mean;
    spread += other.spread + gap * gap * weight * share;
    mean += gap * share;
    weight += other.weight;
    squared += other.squared;
    absolute += other.absolute;
  }

  TargetScores scores() const {
    if (weight == 0) return {};
    TargetScores scores{squared / weight, std::sqrt(squared / weight), absolute / weight};
    if (spread > 0) scores.r2 = 1 - squared / spread;
    return scores;
  }
};

class NumberScorer final : public Scorer {
 public:
  NumberScorer(const ScorerSettings& settings, ThreadPool& threads)
      : preprocessing_(settings.preprocessing),
        width_(preprocessing_.targets.outputs()),
        weighting_(settings.weighting),
        threads_(threads),
        sums_(width_) {}

  void add(const Batch& batch, std::span<const Answer> answers) override {
    // Only windows are worth sharing among threads, and only for them is a row of sums smaller than the answer.
    const size_t at_once = preprocessing_.targets.per_pixel ? answers.size() : 1;
    rows_.resize(at_once * width_);
    for (size_t first = 0; first < answers.size(); first += at_once) {
      const auto sum_one = [&](int64_t i) { sum_errors(batch, first + i, answers[first + i], &rows_[i * width_]); };
      share_out(threads_, static_cast<int64_t>(at_once),
                static_cast<int64_t>((at_once - 1) * answers[0].numbers.size()), sum_one);
      for (size_t i = 0; i < at_once; ++i)
        sums_.add(batch.positions.begin + static_cast<int64_t>(first + i),
                  std::span(rows_).subspan(i * width_, width_));
    }
  }

  void gather(Communicator& ranks) override { sums_.gather(ranks); }

  void finish(Metrics& metrics) override {
    NumberMetrics& found = metrics.numbers.emplace();
    for (const ErrorSums& sums : sums_.totals()) found.per_target.push_back(sums.scores());
    found.mse = mean_of(found.per_target, &TargetScores::mse);
    found.rmse = mean_of(found.per_target, &TargetScores::rmse);
    found.mae = mean_of(found.per_target, &TargetScores::mae);
    found.r2 = mean_of(found.per_target, &TargetScores::r2);
    if (preprocessing_.reconstructs_input && width_ > kMostListedFeatures) found.per_target = {};
  }

 private:
  void sum_errors(const Batch& batch, size_t index, const Answer& answer, ErrorSums* row) const {
    const double weight = weighting_.relative(weight_in(batch, index));
    if (!batch.plain_targets.empty()) {
      for (size_t i = 0; i < width_; ++i)
        row[i] = ErrorSums::of(batch.plain_targets[index * width_ + i], answer.numbers[i], weight);
      return;
    }
    std::fill_n(row, width_, ErrorSums());
    const std::span<const float> truth = scaled_targets(batch, static_cast<int64_t>(index), answer.numbers.size());
    for (size_t first = 0; first < truth.size(); first += width_) {
      for (size_t i = 0; i < width_; ++i) {
        if (std::isnan(truth[first + i])) continue;
        row[i] += ErrorSums::of(unscaled_number(truth[first + i], preprocessing_.numbers, i), answer.numbers[first + i],
                                weight);
      }
    }
  }

  const Preprocessing& preprocessing_;
  size_t width_;
  Weighting weighting_;
  ThreadPool& threads_;
  SampleSums<ErrorSums> sums_;
  std::vector<ErrorSums> rows_;
};

/// Perplexity follows from the loss, so no answer is read.
class NextTokenScorer final : public Scorer {
 public:
  void add(const Batch& /*batch*/, std::span<const Answer> /*answers*/) override {}
  void gather(Communicator& /*ranks*/) override {}
  void finish(Metrics& metrics) override { metrics.perplexity = std::exp(metrics.loss.value()); }
};

}  // namespace

std::unique_ptr<Scorer> make_scorer(const ScorerSettings& settings, ThreadPool& threads) {
  const Targets& targets = settings.preprocessing.targets;
  if (targets.kind == TargetKind::NextToken) return std::make_unique<NextTokenScorer>();
  if (targets.is_mask()) return std::make_unique<MaskScorer>(settings, threads);
  if (targets.kind == TargetKind::Class) return std::make_unique<ClassScorer>(settings, threads);
  if (targets.kind == TargetKind::Labels) return std::make_unique<LabelScorer>(settings, threads);
  return std::make_unique<NumberScorer>(settings, threads);
}

int64_t scorer_memory_bytes(const ScorerSettings& settings, int threads) {
  const Targets& targets = settings.preprocessing.targets;
  if (targets.kind == TargetKind::NextToken) return 0;
  const int64_t outputs = targets.outputs();
  if (targets.kind == TargetKind::Numbers)
    return 2 * outputs * int64_t{sizeof(ErrorSums)} * (1 + std::ilogb(static_cast<double>(settings.samples + 1)));
  int64_t bytes = WeightedCounts::memory_bytes(outputs * ClassCounts::Counts, settings.weighting);
  if (targets.kind == TargetKind::Class) bytes += ConfusionMatrix::memory_bytes(outputs, settings.weighting);
  if (settings.wants_auc && !targets.per_pixel)
    bytes += RocCurves::memory_bytes(targets, settings.samples, settings.weighting, threads);
  return bytes;
}

}  // namespace convoy
