#include "device/cuda/extent.h"

#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"

namespace convoy::cuda {

Index narrow_count(int64_t count) {
  if (count <= kMostValues) return static_cast<Index>(count);
  throw Error(fmt::format("a GPU takes up to {} values at once, not {}", count_text(kMostValues), count_text(count)),
              "lower --micro-batch, or use --device cpu");
}

}  // namespace convoy::cuda
