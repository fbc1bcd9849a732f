#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "base/error.h"
#include "data/format/raster.h"

namespace convoy {

/// Finds the class of a mask's pixel.
class MaskClasses {
 public:
  MaskClasses() = default;

  /// A pixel's class is the index of its name in `names`.
  explicit MaskClasses(const std::vector<std::string>& names) : classes_{{kIgnoredPixel, kIgnoredPixel}} {
    for (size_t i = 0; i < names.size(); ++i) {
      if (const std::optional<int32_t> value = mask_value_of(names[i])) classes_.emplace_back(*value, i);
    }
    std::ranges::sort(classes_);
  }

  /// Calls `take(first, count, class)` for each run of equal pixels in `pixels`. The class of ignored pixels is
  /// kIgnoredPixel. Throws Error for a value that names no class.
  template <typename Take>
  void for_each_run(ByteView pixels, const Take& take) const {
    const int64_t count = std::ssize(pixels) / 4;
    for (int64_t first = 0, end = 0; first < count; first = end) {
      const auto value = load<int32_t>(&pixels[4 * first]);
      while (end < count && load<int32_t>(&pixels[4 * end]) == value) ++end;
      const auto found = std::ranges::lower_bound(classes_, value, {}, &std::pair<int32_t, int32_t>::first);
      if (found == classes_.end() || found->first != value)
        throw Error("a mask holds a class that its shard does not list", "make the data set again");
      take(first, end - first, found->second);
    }
  }

 private:
  std::vector<std::pair<int32_t, int32_t>> classes_;  // each value and its class, by value
};

}  // namespace convoy
