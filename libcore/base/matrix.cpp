#include <algorithm>

#include "base/matrix.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "base/matrix.cpp"
#include <hwy/foreach_target.h>  // must come before the other Highway headers
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace convoy::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr int64_t kQuad = 4;

template <bool Accumulates>
HWY_INLINE void move_values(StridedRows<const float> source, int64_t rows, int64_t first_column, int64_t columns,
                            StridedRows<float> result) {
  for (int64_t column = first_column; column < columns; ++column) {
    for (int64_t row = 0; row < rows; ++row)
      result[column][row] = Accumulates ? result[column][row] + source[row][column] : source[row][column];
  }
}

#if HWY_TARGET != HWY_SCALAR
/// Four values from each of the rows that lie `stride` apart. Loads do the work of shuffles between quads.
template <typename Tag>
HWY_INLINE hn::Vec<Tag> load_quads(Tag tag, const float* first, int64_t stride) {
  constexpr int64_t kQuads = hn::MaxLanes(Tag()) / kQuad;
  if constexpr (kQuads == 1) {
    return hn::LoadU(tag, first);
  } else {
    const hn::Half<Tag> half;
    return hn::Combine(tag, load_quads(half, first + kQuads / 2 * stride, stride), load_quads(half, first, stride));
  }
}

/// Transposes four columns of as many rows as a vector has lanes.
template <bool Accumulates, typename Tag>
HWY_INLINE void transpose_quads(Tag tag, StridedRows<const float> source, StridedRows<float> result) {
  const auto row = [&](int64_t index) HWY_ATTR { return load_quads(tag, source[index], kQuad * source.stride); };
  const auto write = [&](int64_t index, hn::Vec<Tag> values) HWY_ATTR {
    hn::StoreU(Accumulates ? hn::LoadU(tag, result[index]) + values : values, tag, result[index]);
  };
  const hn::Vec<Tag> a = row(0), b = row(1), c = row(2), d = row(3);
  const auto ac_low = hn::InterleaveLower(tag, a, c), ac_high = hn::InterleaveUpper(tag, a, c);
  const auto bd_low = hn::InterleaveLower(tag, b, d), bd_high = hn::InterleaveUpper(tag, b, d);
  write(0, hn::InterleaveLower(tag, ac_low, bd_low));
  write(1, hn::InterleaveUpper(tag, ac_low, bd_low));
  write(2, hn::InterleaveLower(tag, ac_high, bd_high));
  write(3, hn::InterleaveUpper(tag, ac_high, bd_high));
}
#endif

/// Takes bands of `Lanes` rows, and leaves the rest to narrower vectors.
template <bool Accumulates, int64_t Lanes>
void transpose_bands(StridedRows<const float> source, int64_t rows, int64_t columns, StridedRows<float> result) {
  if constexpr (Lanes < kQuad) {
    move_values<Accumulates>(source, rows, 0, columns, result);
  } else {
#if HWY_TARGET != HWY_SCALAR
    const int64_t whole = columns - columns % kQuad;
    for (; rows >= Lanes; rows -= Lanes, source.values = source[Lanes], result.values += Lanes) {
      for (int64_t column = 0; column < whole; column += kQuad) {
        transpose_quads<Accumulates>(hn::CappedTag<float, Lanes>(), {source.values + column, source.stride},
                                     {result[column], result.stride});
      }
      if (whole == columns) continue;
      // Columns may be written twice, but not added twice.
      if (Accumulates || whole == 0) {
        move_values<Accumulates>(source, Lanes, whole, columns, result);
      } else {
        transpose_quads<false>(hn::CappedTag<float, Lanes>(), {source.values + columns - kQuad, source.stride},
                               {result[columns - kQuad], result.stride});
      }
    }
    if (rows > 0) transpose_bands<Accumulates, Lanes / 2>(source, rows, columns, result);
#endif
  }
}

}  // namespace

void transpose(StridedRows<const float> source, int64_t rows, int64_t columns, StridedRows<float> result,
               bool accumulate) {
  constexpr int64_t kLanes = hn::MaxLanes(hn::CappedTag<float, 16>());
  if (accumulate) return transpose_bands<true, kLanes>(source, rows, columns, result);
  transpose_bands<false, kLanes>(source, rows, columns, result);
}

}  // namespace convoy::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace convoy {

HWY_EXPORT(transpose);

void transpose(StridedRows<const float> source, int64_t rows, int64_t columns, StridedRows<float> result,
               bool accumulate) {
  HWY_DYNAMIC_DISPATCH(transpose)(source, rows, columns, result, accumulate);
}

void clear_margin(StridedRows<float> matrix, int64_t rows, int64_t first) {
  for (int64_t row = 0; row < rows && first < matrix.stride; ++row)
    std::fill(matrix[row] + first, matrix[row + 1], 0.0F);
}

}  // namespace convoy
#endif
