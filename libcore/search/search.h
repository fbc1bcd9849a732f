#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/names.h"
#include "search/space.h"

namespace convoy {

enum class SearchKind : uint8_t { Grid, Random, Bayes };
constexpr EnumNames<SearchKind, 3> kSearchNames{{"grid", "random", "bayes"}};

struct Observation {
  SearchPoint point;
  std::optional<double> cost;  ///< lower is better; none for a trial that has failed or is running
};

struct Search {
  SearchKind kind = SearchKind::Grid;
  SearchSpace space;  ///< for a grid, of lists only
  uint64_t seed = 0;

  /// Chooses the point of trial `number`, from 1. It avoids the points in `seen`, unless the space has no other.
  SearchPoint next_point(int64_t number, const std::vector<Observation>& seen) const;
};

/// Asynchronous successive halving (Li et al. 2020), in the form that ends a trial for good.
struct Halving {
  int64_t factor = 0;  ///< only the best 1 / `factor` of the trials pass each rung; 0 turns halving off
  int64_t start = 1;

  /// The number of validations after which a trial reaches rung `passed`, counted from 0. Nullopt if there is none.
  std::optional<int64_t> rung(int64_t passed) const;

  /// Whether a trial with `cost` continues past a rung, given the costs of the `earlier` trials at that rung.
  bool spares(double cost, const std::vector<double>& earlier) const;

  bool operator==(const Halving&) const = default;
};

}  // namespace convoy
