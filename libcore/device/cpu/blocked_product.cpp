#include "device/cpu/blocked_product.h"

#include <algorithm>
#include <array>

namespace convoy::cpu {

void multiply_blocked(const StripProduct& whole, Range columns, ProductBlocks blocks, float* carried,
                      StripSource strip_at) {
  const int64_t strip = strip_columns();
  const Range depth{0, std::ssize(whole.depths)};
  const int64_t layers = std::max<int64_t>(1, ceil_div(depth.size(), blocks.layer));
  std::array<int32_t, kMostBlockRows> room;
  const std::span<int32_t> carried_rows = std::span(room).first(layers > 1 ? whole.rows.size() : 0);
  for (int64_t row = 0; row < std::ssize(carried_rows); ++row) carried_rows[row] = static_cast<int32_t>(row * strip);
  for_parts(columns, blocks.band, strip, [&](Range band) {
    for (int64_t index = 0; index < layers; ++index) {
      const Range layer = depth.part(index, layers);
      for (int64_t column = band.begin; column < band.end; column += strip) {
        float* sums = layers > 1 ? carried + (column - band.begin) * kMostBlockRows : nullptr;
        StripProduct part{.left = whole.left,
                          .rows = whole.rows,
                          .depths = whole.depths.subspan(layer.begin, layer.size()),
                          .right = strip_at(layer, band, column),
                          .columns = std::min(strip, band.end - column),
                          .result = sums,
                          .result_rows = carried_rows,
                          .addend = index > 0 ? sums : nullptr,
                          .addend_rows = carried_rows};
        if (index + 1 == layers) {
          part.result = whole.result + column;
          part.result_rows = whole.result_rows;
          part.bias = whole.bias == nullptr ? nullptr : whole.bias + column;
          part.epilogue = whole.epilogue.from(column);
          part.fetched = whole.fetched + column;
        }
        multiply_strip(part);
      }
    }
  });
}

}  // namespace convoy::cpu
