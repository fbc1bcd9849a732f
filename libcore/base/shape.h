#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

namespace convoy {

/// Sizes in PyTorch's order. The shape of a sample leaves the batch out: [features] or [channels, height, width].
using Shape = std::vector<int64_t>;

/// The most elements that a tensor may have. The limit keeps sums of sizes in bytes from overflowing.
constexpr int64_t kMaxElements = int64_t{1} << 48;

/// The product of the sizes. Throws Error if one is negative or the product passes kMaxElements.
int64_t element_count(const Shape& shape);

/// Formats a shape as "[1, 28, 28]".
std::string shape_text(const Shape& shape);

/// The half-open range [begin, end).
struct Range {
  int64_t begin = 0;
  int64_t end = 0;

  int64_t size() const { return end - begin; }
  bool empty() const { return end <= begin; }
  bool overlaps(const Range& other) const { return begin < other.end && other.begin < end; }
  bool operator==(const Range&) const = default;

  /// The part of this range that lies in `other`. If there is none, the result is empty and still lies in `other`.
  Range within(const Range& other) const {
    const int64_t first = std::clamp(begin, other.begin, other.end);
    return {first, std::clamp(end, first, other.end)};
  }

  /// Splits this range into `parts` consecutive parts, and returns part `index`. Parts start at multiples of `grain`
  /// from `begin`, and their sizes differ by at most one grain.
  Range part(int64_t index, int64_t parts, int64_t grain = 1) const;
};

constexpr int64_t ceil_div(int64_t value, int64_t divisor) { return (value + divisor - 1) / divisor; }
constexpr int64_t round_up(int64_t value, int64_t multiple) { return ceil_div(value, multiple) * multiple; }

}  // namespace convoy
