#include "device/cpu/blocked_product.h"

#include <algorithm>
#include <array>
#include <cstring>

namespace convoy::cpu {
namespace {

constexpr int64_t kNarrowestStrip = 16;

/// A copy of one layer of a product's left factor, with its offsets.
class LeftCopy {
 public:
  /// Makes `product` read the copy.
  void take(StripProduct& product, float* room, int64_t stride) {
    const int64_t value_bytes = product.left.value_bytes();
    const int32_t first = product.depths.front();
    for (int64_t row = 0; row < std::ssize(product.rows); ++row) {
      std::memcpy(room + row * stride, (product.left + (product.rows[row] + first)).bytes(),
                  (product.depths.back() - first) * value_bytes + sizeof(float));
      rows_[row] = static_cast<int32_t>(row * stride * 4 / value_bytes);
    }
    std::ranges::transform(product.depths, depths_.begin(), [&](int32_t depth) { return depth - first; });
    product.left = {room, product.left.is_bf16()};
    product.rows = Offsets(rows_).first(product.rows.size());
    product.depths = Offsets(depths_).first(product.depths.size());
  }

 private:
  std::array<int32_t, kMostBlockRows> rows_;
  std::array<int32_t, kMostCopiedWords> depths_;
};

}  // namespace

void multiply_blocked(const StripProduct& whole, Range columns, ProductBlocks blocks, float* carried,
                      StripSource strip_at) {
  const int64_t strip = strip_columns();
  const Range depth{0, std::ssize(whole.depths)};
  const int64_t layers = std::max<int64_t>(1, ceil_div(depth.size(), blocks.layer));
  std::array<int32_t, kMostProductRows> room;
  const std::span<int32_t> carried_rows = std::span(room).first(layers > 1 ? whole.rows.size() : 0);
  for (int64_t row = 0; row < std::ssize(carried_rows); ++row) carried_rows[row] = static_cast<int32_t>(row * strip);
  LeftCopy copy;
  std::array<const float*, kWidestBand / kNarrowestStrip> strips;
  const auto multiply_block = [&](Range band, int64_t index, Range rows) {
    const Range layer = depth.part(index, layers);
    const bool is_last = index + 1 == layers;
    const Offsets own_carried = layers > 1 ? carried_rows.subspan(rows.begin, rows.size()) : carried_rows;
    StripProduct part{.left = whole.left,
                      .rows = whole.rows.subspan(rows.begin, rows.size()),
                      .depths = whole.depths.subspan(layer.begin, layer.size()),
                      .result_rows = is_last ? whole.result_rows.subspan(rows.begin, rows.size()) : own_carried,
                      .addend_rows = own_carried};
    if (blocks.copies_left && layers > 1) copy.take(part, carried + blocks.rows * blocks.band, blocks.copy_stride());
    for (int64_t column = band.begin, i = 0; column < band.end; column += strip, ++i) {
      float* sums = layers > 1 ? carried + (column - band.begin) * blocks.rows : nullptr;
      if (rows.begin == 0) strips[i] = strip_at(layer, band, column);
      part.right = strips[i];
      part.columns = std::min(strip, band.end - column);
      part.result = is_last ? whole.result + column : sums;
      part.addend = index > 0 ? sums : nullptr;
      if (is_last) {
        part.bias = whole.bias == nullptr ? nullptr : whole.bias + column;
        part.epilogue = whole.epilogue.from(column);
        part.fetched = whole.fetched + column;
      }
      multiply_strip(part);
    }
  };
  for_parts(columns, blocks.band, strip, [&](Range band) {
    for (int64_t index = 0; index < layers; ++index) {
      for_parts({0, std::ssize(whole.rows)}, kMostBlockRows, kStripRowGrain / 4,
                [&](Range rows) { multiply_block(band, index, rows); });
    }
  });
}

}  // namespace convoy::cpu
