#include "search/parzen.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

namespace convoy {
namespace {

constexpr double kGoodShare = 0.15;
constexpr size_t kMostGood = 25;
constexpr int kCandidates = 24;
// The kernels' initial width, as a fraction of the range. The kernels of the worse trials are narrower, to rule out
// only what has been tried.
constexpr double kWidestGood = 0.2;
constexpr double kWidestRest = 0.1;
// The chance that a kernel takes any category, and not its own.
constexpr double kCategorySpread = 0.7;
constexpr double kPrior = 1;

class Draws {
 public:
  explicit Draws(RandomKey key) : key_(key) {}

  double uniform() { return key_.uniform(counter_++); }

  double normal() {
    const double radius = std::sqrt(-2 * std::log1p(-uniform()));
    return radius * std::cos(2 * std::numbers::pi * uniform());
  }

 private:
  RandomKey key_;
  uint64_t counter_ = 0;
};

/// A mixture of a kernel at each of some points and a uniform prior, so that no point is ruled out.
class Mixture {
 public:
  Mixture(const SearchSpace& space, std::vector<Places> centres, std::vector<double> weights, double width)
      : centres_(std::move(centres)), weights_(std::move(weights)) {
    total_ = std::accumulate(weights_.begin(), weights_.end(), kPrior);
    for (const SearchParam& param : space)
      axes_.push_back({param.is_ordered() ? 0 : param.count(), std::max(width, 0.4 / param.count())});
  }

  Places draw(Draws& draws) const {
    size_t chosen = 0;
    for (double left = draws.uniform() * total_; chosen < weights_.size() && (left -= weights_[chosen]) >= 0;) ++chosen;
    Places places;
    for (size_t i = 0; i < axes_.size(); ++i)
      places.push_back(chosen < centres_.size() ? axes_[i].draw_near(centres_[chosen][i], draws) : draws.uniform());
    return places;
  }

  double density(const Places& places) const {
    double sum = kPrior;
    for (size_t kernel = 0; kernel < centres_.size(); ++kernel) {
      double product = weights_[kernel];
      for (size_t i = 0; i < axes_.size(); ++i) product *= axes_[i].density(centres_[kernel][i], places[i]);
      sum += product;
    }
    return sum / total_;
  }

 private:
  /// One param's axis. Along it a kernel is a normal density truncated to [0, 1], or a preference for one category.
  struct Axis {
    double categories;  // 0 if the param is ordered
    double width;

    double draw_near(double centre, Draws& draws) const {
      if (categories > 0) return draws.uniform() < kCategorySpread ? draws.uniform() : centre;
      while (true) {
        const double place = centre + width * draws.normal();
        if (place >= 0 && place < 1) return place;
      }
    }

    double density(double centre, double place) const {
      if (categories > 0) return kCategorySpread + (place == centre ? (1 - kCategorySpread) * categories : 0);
      const double scale = width * std::numbers::sqrt2;
      const double inside = (std::erf((1 - centre) / scale) + std::erf(centre / scale)) / 2;
      const double distance = (place - centre) / scale;
      return std::exp(-distance * distance) * std::numbers::inv_sqrtpi / (scale * inside);
    }
  };

  std::vector<Places> centres_;
  std::vector<double> weights_;
  double total_ = 0;
  std::vector<Axis> axes_;
};

/// Kernels narrow as trials come in, and more slowly where there are more params.
double narrowing_after(double trials, size_t params) {
  return std::clamp(std::pow(trials / 10, -1.5 / std::sqrt(params)), 0.1, 1.0);
}

/// The weights of the best trials' kernels. They fall with rank, to about a tenth for the last of a large group.
std::vector<double> weights_of_good(size_t count) {
  const double ratio = 1 - 2.4 / static_cast<double>(std::max<size_t>(count, 6));
  std::vector<double> weights;
  for (size_t rank = 0; rank < count; ++rank) weights.push_back(2 * std::pow(ratio, rank));
  return weights;
}

}  // namespace

std::vector<Places> promising_places(const SearchSpace& space, const std::vector<Places>& ranked,
                                     const std::vector<Places>& others, RandomKey key) {
  const auto trials = static_cast<double>(ranked.size());
  const size_t good_count = std::min(kMostGood, static_cast<size_t>(std::ceil(kGoodShare * trials)));
  const double narrowing = narrowing_after(trials, space.size());
  const Mixture good(space, {ranked.begin(), ranked.begin() + good_count}, weights_of_good(good_count),
                     kWidestGood * narrowing);
  std::vector<Places> rest_centres = others;
  rest_centres.insert(rest_centres.end(), ranked.begin() + good_count, ranked.end());
  const Mixture rest(space, rest_centres, std::vector<double>(rest_centres.size(), 1), kWidestRest * narrowing);

  Draws draws(key);
  std::vector<std::pair<double, Places>> candidates;
  for (int drawn = 0; drawn < kCandidates; ++drawn) {
    Places places = good.draw(draws);
    for (size_t i = 0; i < space.size(); ++i) places[i] = space[i].place_of(space[i].value_at(places[i]));
    candidates.emplace_back(good.density(places) / rest.density(places), places);
  }
  std::ranges::sort(candidates, std::greater());
  std::vector<Places> best_first;
  for (auto& [ratio, places] : candidates) best_first.push_back(std::move(places));
  return best_first;
}

}  // namespace convoy
