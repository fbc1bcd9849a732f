#include "base/shape.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/error.h"

namespace convoy {

int64_t element_count(const Shape& shape) {
  int64_t count = 1;
  for (const int64_t size : shape) {
    if (size < 0 || __builtin_mul_overflow(count, size, &count) || count > kMaxElements) {
      throw Error(fmt::format("the shape {} is impossibly large", shape_text(shape)));
    }
  }
  return count;
}

std::string shape_text(const Shape& shape) { return fmt::format("[{}]", fmt::join(shape, ", ")); }

Range Range::part(int64_t index, int64_t parts, int64_t grain) const {
  const int64_t grains = ceil_div(size(), grain);
  const auto start = [&](int64_t part) {
    return std::min(end, begin + grain * (grains / parts * part + std::min(part, grains % parts)));
  };
  return {start(index), start(index + 1)};
}

}  // namespace convoy
