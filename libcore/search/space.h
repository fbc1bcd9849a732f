#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/function_ref.h"

namespace convoy {

/// An option that a sweep varies, over a list or a range. A search sees each value as a place in [0, 1], and the values
/// of a list divide that interval equally.
struct SearchParam {
  std::string name;                 ///< the option's name, without leading dashes
  std::vector<std::string> values;  ///< empty for a range
  double low = 0;
  double high = 0;
  bool is_log = false;
  bool is_whole = false;

  bool is_list() const { return !values.empty(); }

  /// Whether nearby places mean similar values, as in a range or a sorted list of numbers.
  bool is_ordered() const;

  /// The number of distinct values; infinite for a range of real numbers.
  double count() const;

  /// The value at `place`, as it would be typed on a command line. Real numbers are rounded to a few digits.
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

/// Parses the values of --param, such as "lr=1e-4..1e-1:log", "lr=0..1:5" and "optimizer=sgd". `kind_of` gives an
/// option's type, and may throw for an unknown name. Throws a usage Error.
SearchSpace parse_space(const std::vector<std::string>& texts, FunctionRef<ValueKind(const std::string&)> kind_of);

double count_points(const SearchSpace& space);

/// The point with each list's first value and each range's low end.
SearchPoint first_point(const SearchSpace& space);

/// Formats a point as "lr=0.01 optimizer=sgd".
std::string point_text(const SearchSpace& space, const SearchPoint& point);

}  // namespace convoy
