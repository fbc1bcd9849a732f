#include <algorithm>

#include "device/cpu/strips.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "device/cpu/vector_strips.cpp"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>  // must come before the other Highway headers

#include "device/cpu/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace convoy::cpu::HWY_NAMESPACE {
namespace {

using StripTag = hn::CappedTag<float, 16>;
constexpr int64_t kStripLanes = hn::MaxLanes(StripTag());
constexpr int64_t kMostVectors = kStripLanes == 16 ? 4 : 2;  // AVX-512 has 32 registers, and the others 16

/// For a block at the edge of the result.
HWY_NOINLINE void finish_rows(const StripProduct& product, int64_t row, int64_t rows, Rows<const float> sums) {
  for (int64_t r = 0; r < rows; ++r) {
    const int64_t first = product.result_rows[row + r];
    for_lanes(0, product.columns, [&](auto tag, int64_t i) HWY_ATTR {
      auto value = hn::LoadU(tag, sums[r] + i);
      if (product.accumulate) value += hn::LoadU(tag, product.result + first + i);
      if (product.bias != nullptr) value += hn::LoadU(tag, product.bias + i);
      hn::StoreU(ended(product.ending, tag, value, first + i), tag, product.result + first + i);
    });
  }
}

template <int64_t Height, int64_t Vectors, typename Visit>
HWY_INLINE void for_block(const Visit& visit) {
#pragma GCC unroll 8
  for (int64_t r = 0; r < Height; ++r) {
#pragma GCC unroll 4
    for (int64_t v = 0; v < Vectors; ++v) visit(r, v);
  }
}

/// Keeps a block of the result in registers.
template <int64_t Height, int64_t Vectors>
HWY_NOINLINE void multiply_rows(const StripProduct& product, int64_t row) {
  const StripTag tag;
  const int64_t rows = std::min(Height, std::ssize(product.rows) - row);
  const bool is_whole = rows == Height && product.columns == Vectors * kStripLanes;
  const int32_t* const result_rows = &product.result_rows[row];
  for (const float* array : {product.ending.other, product.ending.gate}) {
    if (array != nullptr && is_whole)
      for_block<Height, Vectors>(
          [&](int64_t r, int64_t v) { hwy::Prefetch(array + result_rows[r] + v * kStripLanes); });
  }

  const float* left[Height];
  hn::Vec<StripTag> sums[Height][Vectors];
  for_block<Height, Vectors>([&](int64_t r, int64_t v) HWY_ATTR {
    left[r] = product.left + product.rows[row + std::min(r, rows - 1)];
    sums[r][v] = hn::Zero(tag);
  });
  Rows<const float> right = product.right;
#pragma GCC unroll 1
  for (const int64_t depth : product.depths) {
    hn::Vec<StripTag> factors[Vectors];
    for_block<1, Vectors>([&](int64_t, int64_t v)
                              HWY_ATTR { factors[v] = hn::LoadU(tag, right[0] + v * kStripLanes); });
    for_block<Height, Vectors>([&](int64_t r, int64_t v) HWY_ATTR {
      sums[r][v] = hn::MulAdd(hn::Set(tag, left[r][depth]), factors[v], sums[r][v]);
    });
    right.values = right[1];
  }

  if (!is_whole) {
    HWY_ALIGN float block[Height][Vectors * kStripLanes];
    for_block<Height, Vectors>([&](int64_t r, int64_t v)
                                   HWY_ATTR { hn::Store(sums[r][v], tag, block[r] + v * kStripLanes); });
    return finish_rows(product, row, rows, {block[0], Vectors * kStripLanes});
  }
  float* const result = product.result;
  const Ending ending = product.ending;
  const auto each = [&](const auto& change) HWY_ATTR {
    for_block<Height, Vectors>([&](int64_t r, int64_t v)
                                   HWY_ATTR { sums[r][v] = change(sums[r][v], result_rows[r] + v * kStripLanes, v); });
  };
  if (product.accumulate)
    each([&](auto sum, int64_t at, int64_t) HWY_ATTR { return sum + hn::LoadU(tag, result + at); });
  if (product.bias != nullptr)
    each([&](auto sum, int64_t, int64_t v) HWY_ATTR { return sum + hn::LoadU(tag, product.bias + v * kStripLanes); });
  if (ending.other != nullptr)
    each([&](auto sum, int64_t at, int64_t) HWY_ATTR { return sum + hn::LoadU(tag, ending.other + at); });
  if (ending.gate != nullptr) each([&](auto sum, int64_t at, int64_t) HWY_ATTR { return gated(ending, tag, sum, at); });
  if (ending.clamps)
    each([&](auto sum, int64_t, int64_t) HWY_ATTR { return clamped(tag, sum, ending.low, ending.high); });
  for_block<Height, Vectors>([&](int64_t r, int64_t v)
                                 HWY_ATTR { hn::StoreU(sums[r][v], tag, result + result_rows[r] + v * kStripLanes); });
}

template <int64_t Vectors>
void multiply_vectors(const StripProduct& product) {
  if constexpr (Vectors > 1) {
    if (product.columns <= (Vectors - 1) * kStripLanes) return multiply_vectors<Vectors - 1>(product);
  }
  constexpr int64_t kHeight = Vectors == kMostVectors ? 6 : 8;
  for (int64_t row = 0; row < std::ssize(product.rows);) {
    const int64_t rest = std::ssize(product.rows) - row;
    const bool is_short = rest <= 4 || (rest > kHeight && rest <= 8);
    is_short ? multiply_rows<4, Vectors>(product, row) : multiply_rows<kHeight, Vectors>(product, row);
    row += is_short ? 4 : kHeight;
  }
}

}  // namespace

int64_t strip_columns() { return std::max<int64_t>(kMostVectors * kStripLanes, 16); }

void multiply_strip(const StripProduct& product) {
  constexpr int64_t kColumns = kMostVectors * kStripLanes;
  if (product.columns <= kColumns) return multiply_vectors<kMostVectors>(product);
  for (int64_t column = 0; column < product.columns; column += kColumns) {
    StripProduct part = product;
    part.columns = std::min(kColumns, product.columns - column);
    part.right.values += column;
    part.result += column;
    if (part.bias != nullptr) part.bias += column;
    part.ending = part.ending.from(column);
    multiply_vectors<kMostVectors>(part);
  }
}

}  // namespace convoy::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace convoy::cpu {

HWY_EXPORT(strip_columns);
HWY_EXPORT(multiply_strip);

int64_t strip_columns() { return HWY_DYNAMIC_DISPATCH(strip_columns)(); }

void multiply_strip(const StripProduct& product) { HWY_DYNAMIC_DISPATCH(multiply_strip)(product); }

}  // namespace convoy::cpu
#endif
