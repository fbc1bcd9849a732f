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

  /// The point of trial `number`, from 1. It is none of `seen`, unless the space has no other.
  SearchPoint next_point(int64_t number, const std::vector<Observation>& seen) const;
};

/// Asynchronous successive halving (Li et al. 2020), in the form that ends a trial for good.
struct Halving {
  int64_t factor = 0;  ///< 0 for none
  int64_t start = 1;

  /// The validations after which a trial is judged for the time after `passed` others.
  std::optional<int64_t> rung(int64_t passed) const;

  /// Whether a trial goes on, given the costs of those that reached its rung before it.
  bool spares(double cost, const std::vector<double>& earlier) const;

  bool operator==(const Halving&) const = default;
};

}  // namespace convoy
