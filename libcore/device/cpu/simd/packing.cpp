#include "device/cpu/simd/packing.h"

#include "base/parallel/prefetch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "device/cpu/simd/packing.cpp"
#include <hwy/foreach_target.h>  // must come before the other Highway headers

#include "device/cpu/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace convoy::cpu::HWY_NAMESPACE {
namespace {

// So many pixels fill whole cache lines of a narrow panel.
constexpr int64_t kPixelsAtOnce = 4;
// The processor's prefetchers follow the writes to only so many panels.
constexpr int64_t kFollowedPanels = 16;

template <bool IsPaired, typename Value>
struct WordReader {
  const Value* first;
  const Value* second;

  template <typename Lanes>
  HWY_INLINE Vector operator()(Lanes lanes, int64_t at) const {
    const Vector one = first == nullptr ? zeros() : load(lanes, first + at);
    if constexpr (!IsPaired) return one;
    const Vector other = second == nullptr ? zeros() : load(lanes, second + at);
    if constexpr (std::is_same_v<Value, float>) return paired(one, other);
    return hn::Or(hn::BitCast(Tag(), hn::ShiftRight<16>(hn::BitCast(hn::RebindToUnsigned<Tag>(), one))), other);
  }

  HWY_INLINE void fetch(int64_t at) const {
    if (first != nullptr) hwy::Prefetch(first + at);
    if (IsPaired && second != nullptr) hwy::Prefetch(second + at);
  }
};

template <typename Reader>
HWY_INLINE void pack_words(const Reader read, const PixelRectangle pixels, const PackedMatrix matrix, int64_t first_row,
                           int64_t line) {
  // Pixels that lie side by side on both sides are one long row.
  const bool is_flat = pixels.column_step == matrix.columns && matrix.width(0) == matrix.columns;
  const int64_t ahead = pixels.column_step * std::max<int64_t>(2 * kPixelsAtOnce, kFetchedAhead / matrix.columns);
  const auto copy = [=](auto lanes, int64_t from, float* to) HWY_ATTR {
    read.fetch(from + ahead);
    store(lanes, read(lanes, from), to);
  };
  const int64_t last = (matrix.columns - 1) / matrix.panel * matrix.panel;
  const int64_t rest = matrix.columns - last;
  const int64_t width = matrix.width(last);
  const bool writes_ahead = matrix.columns > kFollowedPanels * matrix.panel;
  for (int64_t y = 0; y < pixels.rows; ++y) {
    if (is_flat) {
      float* to = matrix.at(first_row + y * line, 0);
      for_lanes(0, pixels.columns * matrix.columns,
                [=](auto lanes, int64_t i) HWY_ATTR { copy(lanes, y * pixels.row_step + i, to + i); });
      continue;
    }
    for (int64_t x = 0; x < pixels.columns; x += kPixelsAtOnce) {
      const int64_t count = std::min(kPixelsAtOnce, pixels.columns - x);
      const int64_t from = y * pixels.row_step + x * pixels.column_step;
      const int64_t row = first_row + y * line + x;
      const auto copy_panel = [=](int64_t column, int64_t columns, int64_t stride) HWY_ATTR {
        float* to = matrix.words + column * matrix.rows + row * stride;
        if (writes_ahead) prefetch_for_writing(to + kPixelsAtOnce * stride, kPixelsAtOnce * stride);
        for_lanes(0, columns, [=](auto lanes, int64_t i) HWY_ATTR {
#pragma GCC unroll 4
          for (int64_t pixel = 0; pixel < kPixelsAtOnce; ++pixel) {
            if (pixel < count) copy(lanes, from + pixel * pixels.column_step + column + i, to + pixel * stride + i);
          }
        });
      };
      for (int64_t column = 0; column < last; column += matrix.panel) copy_panel(column, matrix.panel, matrix.panel);
      float* to = matrix.words + last * matrix.rows + row * width;
      if (rest < width) std::fill_n(to, count * width, 0.0F);
      copy_panel(last, rest, width);
    }
  }
}

}  // namespace

void pack_pixels(const PixelRectangle& pixels, const PackedMatrix& matrix, int64_t first_row, int64_t line) {
  with_type(pixels.first ? pixels.first : pixels.second, [&]<typename Value>(Value) HWY_ATTR {
    const Value* first = pixels.first.as<Value>();
    const Value* second = pixels.second.as<Value>();
    if (!matrix.is_paired) return pack_words(WordReader<false, Value>{first, second}, pixels, matrix, first_row, line);
    pack_words(WordReader<true, Value>{first, second}, pixels, matrix, first_row, line);
  });
}

}  // namespace convoy::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace convoy::cpu {

HWY_EXPORT(pack_pixels);

void pack_pixels(const PixelRectangle& pixels, const PackedMatrix& matrix, int64_t first_row, int64_t line) {
  HWY_DYNAMIC_DISPATCH(pack_pixels)(pixels, matrix, first_row, line);
}

}  // namespace convoy::cpu
#endif
