#include "eval/roc_curves.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <functional>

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

int64_t curve_count(const Targets& targets) {
  return targets.kind == TargetKind::Class && targets.outputs() == 2 ? 1 : targets.outputs();
}

int64_t bins_of_each(int64_t curves) { return std::max(kBinsOfAllCurves / curves, kFewestBins); }

/// Computes the areas of one curve. The AUC is the chance that a positive sample gets a higher probability than a
/// negative one, where ties count a half. The average precision is the mean of the precision at each positive sample.
class AreaSums {
 public:
  /// Takes the weights of the samples that share a probability. Probabilities must fall from call to call.
  void add(double negatives, double positives) {
    wins_ += negatives * (positives_ + positives / 2);
    negatives_ += negatives;
    positives_ += positives;
    if (positives > 0) precisions_ += positives * (positives_ / (positives_ + negatives_));
  }

  CurveAreas areas() const {
    CurveAreas areas;
    if (positives_ > 0) areas.average_precision = precisions_ / positives_;
    if (positives_ > 0 && negatives_ > 0) areas.auc = wins_ / positives_ / negatives_;
    return areas;
  }

 private:
  double wins_ = 0;
  double precisions_ = 0;
  double negatives_ = 0;
  double positives_ = 0;
};

/// `key_of` gives an entry's element of RocCurves::kept_.
template <typename Entry, typename KeyOf, typename WeightOf>
CurveAreas areas_of_entries(std::vector<Entry>& entries, const KeyOf& key_of, const WeightOf& weight_of) {
  std::ranges::sort(entries, std::greater());  // floats that are not negative sort as their bits do
  AreaSums sums;
  for (size_t first = 0, end = 0; first < entries.size(); first = end) {
    std::array<double, 2> tied{};
    for (; end < entries.size() && key_of(entries[end]) / 2 == key_of(entries[first]) / 2; ++end)
      tied[key_of(entries[end]) % 2] += weight_of(entries[end]);
    sums.add(tied[0], tied[1]);
  }
  return sums.areas();
}

}  // namespace

RocCurves::RocCurves(const Targets& targets, int64_t samples, Weighting weighting, int64_t most_exact)
    : outputs_(targets.outputs()),
      has_labels_(targets.kind == TargetKind::Labels),
      curves_(curve_count(targets)),
      weighting_(weighting),
      even_odds_(has_labels_ ? 0 : -std::log(static_cast<double>(std::max<int64_t>(outputs_ - 1, 1)))) {
  if (samples > most_exact / curves_) {
    bins_ = bins_of_each(curves_);
    counts_ = WeightedCounts(2 * curves_ * bins_, weighting);
    return;
  }
  kept_.resize(curves_);
  // Growing would hold two copies at once, while pages that a rank never fills cost it nothing.
  for (std::vector<uint32_t>& kept : kept_) kept.reserve(samples);
  if (weighting.is_weighted()) kept_weights_.reserve(samples);
}

int64_t RocCurves::memory_bytes(const Targets& targets, int64_t samples, Weighting weighting, int threads) {
  const int64_t curves = curve_count(targets);
  if (samples > kMostExactProbabilities / curves)
    return WeightedCounts::memory_bytes(2 * curves * bins_of_each(curves), weighting);
  return samples * (4 * curves + (weighting.is_weighted() ? 8 + 8 * std::min<int64_t>(curves, threads) : 0));
}

int64_t RocCurves::bin_of(float probability) const {
  const double log_odds =
      std::clamp(std::log(probability / (1.0 - probability)) - even_odds_, -kLargestLogOdds, kLargestLogOdds);
  const double place = (1 + log_odds / (std::abs(log_odds) + kCentralLogOdds)) / 2;
  return static_cast<int64_t>(place * static_cast<double>(bins_));
}

void RocCurves::add(std::span<const Answer> answers, std::span<const double> targets, std::span<const double> weights,
                    ThreadPool& threads) {
  if (bins_ == 0 && !weights.empty())
    kept_weights_.insert(kept_weights_.end(), weights.begin(), weights.begin() + std::ssize(answers));
  share_out(threads, curves_, curves_ * std::ssize(answers), [&](int64_t curve) {
    const int64_t own = outputs_ - curves_ + curve;
    for (size_t i = 0; i < answers.size(); ++i) {
      const float probability = answers[i].probabilities[own];
      const bool is_own = has_labels_ ? targets[i * outputs_ + own] != 0 : static_cast<int64_t>(targets[i]) == own;
      const uint32_t is_positive = is_own ? 1 : 0;
      if (bins_ == 0) {
        kept_[curve].push_back(2 * std::bit_cast<uint32_t>(probability) + is_positive);
      } else {
        counts_.add(2 * (curve * bins_ + bin_of(probability)) + is_positive, weights.empty() ? 1 : weights[i]);
      }
    }
  });
}

void RocCurves::gather(Communicator& ranks) {
  for (std::vector<uint32_t>& kept : kept_) append_on_root(ranks, kept);
  if (weighting_.is_weighted()) append_on_root(ranks, kept_weights_);
  counts_.gather(ranks);
}

CurveAreas RocCurves::areas_of(int64_t curve) {
  if (bins_ > 0) {
    AreaSums sums;
    for (int64_t bin = (curve + 1) * bins_; bin-- > curve * bins_;)
      sums.add(weighting_.relative(counts_[2 * bin]), weighting_.relative(counts_[2 * bin + 1]));
    return sums.areas();
  }
  std::vector<uint32_t>& kept = kept_[curve];
  if (!weighting_.is_weighted()) return areas_of_entries(kept, std::identity(), [](uint32_t) { return 1.0; });
  // The samples are in stored order on any number of ranks, so the weights of ties are always added in one order.
  std::vector<uint64_t> numbered(kept.size());
  for (size_t sample = 0; sample < kept.size(); ++sample) numbered[sample] = uint64_t{kept[sample]} << 32 | sample;
  return areas_of_entries(
      numbered, [](uint64_t entry) { return entry >> 32; },
      [&](uint64_t entry) { return weighting_.relative(kept_weights_[static_cast<uint32_t>(entry)]); });
}

std::vector<CurveAreas> RocCurves::areas(ThreadPool& threads) {
  std::vector<CurveAreas> areas(curves_);
  share_out(threads, curves_, curves_ * (bins_ == 0 ? std::ssize(kept_[0]) : bins_),
            [&](int64_t curve) { areas[curve] = areas_of(curve); });
  if (curves_ < outputs_) areas.push_back(areas.front());
  return areas;
}

}  // namespace convoy
