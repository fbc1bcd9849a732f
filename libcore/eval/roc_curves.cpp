#include "eval/roc_curves.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "comm/collectives.h"
#include "eval/share_out.h"

namespace convoy {
namespace {

constexpr int64_t kBinsOfAllCurves = int64_t{1} << 22;
constexpr int64_t kFewestBins = 64;

// Half of the bins cover the log-odds within this distance of even_odds_.
constexpr double kCentralLogOdds = 4;

// Larger in magnitude than the log-odds of every float except 0 and 1.
constexpr double kLargestLogOdds = 200;

int64_t curve_count(int64_t classes) { return classes == 2 ? 1 : classes; }
int64_t bins_of_each(int64_t curves) { return std::max(kBinsOfAllCurves / curves, kFewestBins); }

/// Computes an AUC: the chance that a positive sample gets a higher probability than a negative one. Ties count a half.
class RocArea {
 public:
  /// Takes the samples that share a probability. Probabilities must rise from call to call.
  void add(int64_t negatives, int64_t positives) {
    wins_ += static_cast<double>(positives) * (negatives_ + static_cast<double>(negatives) / 2);
    negatives_ += static_cast<double>(negatives);
    positives_ += static_cast<double>(positives);
  }

  std::optional<double> value() const {
    return negatives_ > 0 && positives_ > 0 ? std::optional(wins_ / positives_ / negatives_) : std::nullopt;
  }

 private:
  double wins_ = 0;
  double negatives_ = 0;
  double positives_ = 0;
};

std::optional<double> area_of_kept(std::vector<uint32_t>& kept) {
  std::ranges::sort(kept);  // floats that are not negative sort as their bits do
  RocArea area;
  for (size_t first = 0, end = 0; first < kept.size(); first = end) {
    int64_t positives = 0;
    for (; end < kept.size() && kept[end] / 2 == kept[first] / 2; ++end) positives += kept[end] % 2;
    area.add(static_cast<int64_t>(end - first) - positives, positives);
  }
  return area.value();
}

std::optional<double> area_of_counts(std::span<const int64_t> counts) {
  RocArea area;
  for (size_t i = 0; i < counts.size(); i += 2) area.add(counts[i], counts[i + 1]);
  return area.value();
}

}  // namespace

RocCurves::RocCurves(int64_t classes, int64_t samples, int64_t most_exact)
    : classes_(classes),
      curves_(curve_count(classes)),
      even_odds_(-std::log(static_cast<double>(std::max<int64_t>(classes - 1, 1)))) {
  if (samples > most_exact / curves_) {
    bins_ = bins_of_each(curves_);
    counts_.resize(2 * curves_ * bins_);
    return;
  }
  kept_.resize(curves_);
  // Growing would hold two copies at once, while pages that a rank never fills cost it nothing.
  for (std::vector<uint32_t>& kept : kept_) kept.reserve(samples);
}

int64_t RocCurves::memory_bytes(int64_t classes, int64_t samples) {
  const int64_t curves = curve_count(classes);
  return curves * (samples > kMostExactProbabilities / curves ? 16 * bins_of_each(curves) : 4 * samples);
}

int64_t RocCurves::bin_of(float probability) const {
  const double log_odds =
      std::clamp(std::log(probability / (1.0 - probability)) - even_odds_, -kLargestLogOdds, kLargestLogOdds);
  const double place = (1 + log_odds / (std::abs(log_odds) + kCentralLogOdds)) / 2;
  return static_cast<int64_t>(place * static_cast<double>(bins_));
}

void RocCurves::add(std::span<const Answer> answers, std::span<const double> labels, ThreadPool& threads) {
  share_out(threads, curves_, curves_ * std::ssize(answers), [&](int64_t curve) {
    const int64_t own_class = classes_ - curves_ + curve;
    for (size_t i = 0; i < answers.size(); ++i) {
      const float probability = answers[i].probabilities[own_class];
      const uint32_t is_positive = static_cast<int64_t>(labels[i]) == own_class ? 1 : 0;
      if (bins_ == 0) {
        kept_[curve].push_back(2 * std::bit_cast<uint32_t>(probability) + is_positive);
      } else {
        ++counts_[2 * (curve * bins_ + bin_of(probability)) + is_positive];
      }
    }
  });
}

void RocCurves::gather(Communicator& ranks) {
  for (std::vector<uint32_t>& kept : kept_) append_on_root(ranks, kept);
  add_on_root(ranks, counts_);
}

std::vector<std::optional<double>> RocCurves::areas(ThreadPool& threads) {
  std::vector<std::optional<double>> areas(curves_);
  share_out(threads, curves_, curves_ * (bins_ == 0 ? std::ssize(kept_[0]) : bins_), [&](int64_t curve) {
    areas[curve] = bins_ == 0 ? area_of_kept(kept_[curve])
                              : area_of_counts(std::span(counts_).subspan(2 * curve * bins_, 2 * bins_));
  });
  if (curves_ < classes_) areas.push_back(areas.front());
  return areas;
}

}  // namespace convoy
