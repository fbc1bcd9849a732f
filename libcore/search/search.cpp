#include "search/search.h"

#include <algorithm>
#include <set>

#include "base/shape.h"
#include "search/parzen.h"

namespace convoy {
namespace {

constexpr int64_t kScoutingTrials = 10;
constexpr int kMostRedraws = 1000;

SearchPoint point_at(const SearchSpace& space, const Places& places) {
  SearchPoint point;
  for (size_t i = 0; i < space.size(); ++i) point.push_back(space[i].value_at(places[i]));
  return point;
}

/// Point `index` of the grid, in which the last param changes fastest. Every param must have a finite count().
SearchPoint grid_point(const SearchSpace& space, int64_t index) {
  SearchPoint point(space.size());
  for (size_t i = space.size(); i-- > 0;) {
    const auto count = static_cast<int64_t>(space[i].count());
    point[i] = space[i].is_list() ? space[i].values[index % count]
                                  : std::to_string(static_cast<int64_t>(space[i].low) + index % count);
    index /= count;
  }
  return point;
}

Places random_places(size_t params, RandomKey key) {
  Places places;
  for (size_t i = 0; i < params; ++i) places.push_back(key.uniform(i));
  return places;
}

/// Latin hypercube sampling for the first trials: each ten trials together visit every tenth of each param's range.
Places scouting_places(size_t params, int64_t number, RandomKey sweep_key) {
  const RandomKey key = sweep_key.with("scouts").with((number - 1) / kScoutingTrials);
  Places places = random_places(params, key.with("within").with(number));
  for (size_t i = 0; i < params; ++i) {
    const int64_t tenth = Permutation(kScoutingTrials, key.with(i))((number - 1) % kScoutingTrials);
    places[i] = (static_cast<double>(tenth) + places[i]) / kScoutingTrials;
  }
  return places;
}

std::vector<Places> bayesian_places(const SearchSpace& space, int64_t number, std::vector<Observation> seen,
                                    RandomKey key) {
  std::ranges::stable_sort(seen, {}, &Observation::cost);
  std::vector<Places> ranked;
  std::vector<Places> others;
  for (const Observation& observation : seen) {
    Places& places = (observation.cost ? ranked : others).emplace_back();
    for (size_t i = 0; i < space.size(); ++i) places.push_back(space[i].place_of(observation.point[i]));
  }
  if (number <= kScoutingTrials || std::ssize(ranked) < kScoutingTrials / 2)
    return {scouting_places(space.size(), number, key)};
  return promising_places(space, ranked, others, key.with("bayes").with(number));
}

}  // namespace

SearchPoint Search::next_point(int64_t number, const std::vector<Observation>& seen) const {
  if (kind == SearchKind::Grid) return grid_point(space, number - 1);
  std::set<SearchPoint> taken;
  for (const Observation& observation : seen) taken.insert(observation.point);
  const RandomKey key(seed);
  for (const Places& places :
       kind == SearchKind::Bayes ? bayesian_places(space, number, seen, key) : std::vector<Places>()) {
    if (SearchPoint point = point_at(space, places); !taken.contains(point)) return point;
  }
  SearchPoint point;
  for (int draw = 0; draw < kMostRedraws; ++draw) {
    point = point_at(space, random_places(space.size(), key.with("random").with(number).with(draw)));
    if (!taken.contains(point)) return point;
  }
  // Few points are left, so look at each.
  const double count = count_points(space);
  for (int64_t index = 0; count <= kMaxElements && index < static_cast<int64_t>(count); ++index) {
    if (!taken.contains(grid_point(space, index))) return grid_point(space, index);
  }
  return point;
}

std::optional<int64_t> Halving::rung(int64_t passed) const {
  if (factor == 0) return std::nullopt;
  int64_t validations = start;
  for (int64_t i = 0; i < passed; ++i) {
    if (validations > kMaxElements / factor) return std::nullopt;
    validations *= factor;
  }
  return validations;
}

bool Halving::spares(double cost, const std::vector<double>& earlier) const {
  const int64_t count = std::ssize(earlier) + 1;
  const int64_t better = std::ranges::count_if(earlier, [&](double other) { return other < cost; });
  return count < factor || better < ceil_div(count, factor);
}

}  // namespace convoy
