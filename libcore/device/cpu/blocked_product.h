#pragma once

#include "base/function_ref.h"
#include "device/cpu/simd/strips.h"

// A matrix product of any depth and width, cut into calls of multiply_strip() whose factors stay in the L2 cache.

namespace convoy::cpu {

constexpr int64_t kMostBlockRows = 11 * kStripRowGrain;
constexpr int64_t kMostProductRows = 4 * kMostBlockRows;
constexpr int64_t kWidestBand = 512;
constexpr int64_t kMostCopiedWords = 128;

/// The depth is cut into even "layers", whose sums are added one after another, and the columns into "bands".
struct ProductBlocks {
  int64_t layer = 0;  ///< The most words. It shapes the order of the sums, so it must not depend on the samples.
  int64_t band = 0;   ///< A multiple of strip_columns(), and at most kWidestBand.
  /// Whether each layer of the left factor is copied first. Short stretches of rows that lie far apart would push each
  /// other out of the cache. The depths must then be in order, and a layer at most kMostCopiedWords.
  bool copies_left = false;
  /// The most rows. If they are several blocks, there must be no copy, and all the strips of a band's layer must stay
  /// valid together.
  int64_t rows = kMostBlockRows;

  /// An odd number of cache lines.
  int64_t copy_stride() const { return (ceil_div(layer, 16) | 1) * 16; }

  /// The floats in which a product of this depth keeps that copy, and carries its sums from one layer to the next.
  int64_t carried_values(int64_t depth) const {
    return depth > layer ? rows * (band + (copies_left ? copy_stride() : 0)) : 0;
  }
};

/// Gives the strip of the right factor that starts at `column`. A band's strips are asked for once, in order.
using StripSource = FunctionRef<const float*(Range layer, Range band, int64_t column)>;

/// Computes `columns` of `whole`, which has at most `blocks.rows` rows, and whose pointers are those of column 0.
void multiply_blocked(const StripProduct& whole, Range columns, ProductBlocks blocks, float* carried,
                      StripSource strip_at);

/// Calls `visit` on even parts of `all` that have at most `most` items, which is a multiple of `grain`.
template <typename Visit>
void for_parts(Range all, int64_t most, int64_t grain, const Visit& visit) {
  for (int64_t i = 0, parts = ceil_div(all.size(), most); i < parts; ++i) visit(all.part(i, parts, grain));
}

/// `count` offsets that are `step` apart.
inline std::vector<int32_t> even_offsets(int64_t count, int64_t step) {
  std::vector<int32_t> offsets(count);
  for (int64_t i = 0; i < count; ++i) offsets[i] = static_cast<int32_t>(i * step);
  return offsets;
}

}  // namespace convoy::cpu
