#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/function_ref.h"

namespace convoy {

/// An option that a sweep varies, over a list or a range. Searches see its values as places from 0 to 1, of which each
/// value of a list has an even stretch.
struct SearchParam {
  std::string name;                 ///< without dashes in front
  std::vector<std::string> values;  ///< none for a range
  double low = 0;
  double high = 0;
  bool is_log = false;
  bool is_whole = false;

  bool is_list() const { return !values.empty(); }

  /// Whether near places mean like values, as in a range or a list of numbers that rise or fall.
  bool is_ordered() const;

  /// Of different values; infinite for a range of fractions.
  double count() const;

  /// As it is typed. Fractions are rounded to a few digits.
  std::string value_at(double place) const;
  double place_of(const std::string& value) const;

  /// A list's values, or a range's ends.
  std::vector<std::string> landmarks() const;

  bool operator==(const SearchParam&) const = default;
};

using SearchSpace = std::vector<SearchParam>;

/// A value for each of a space's params.
using SearchPoint = std::vector<std::string>;

enum class ValueKind : uint8_t { Whole, Fraction, Text };

/// From texts such as "lr=1e-4..1e-1:log", "lr=0..1:5" and "optimizer=sgd". `kind_of` may throw for a name that it does
/// not know. Throws a usage Error.
SearchSpace parse_space(const std::vector<std::string>& texts, FunctionRef<ValueKind(const std::string&)> kind_of);

double count_points(const SearchSpace& space);

/// Of each param's first landmark.
SearchPoint first_point(const SearchSpace& space);

/// "lr=0.01 optimizer=sgd"
std::string point_text(const SearchSpace& space, const SearchPoint& point);

}  // namespace convoy
