
#include "device/cpu/simd/panels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "device/cpu/simd/panels.cpp"
#include <hwy/foreach_target.h>  // must come before the other Highway headers

#include "device/cpu/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace convoy::cpu::HWY_NAMESPACE {
namespace {

constexpr bool kHasManyRegisters = kLanes == kPanelColumns;  // AVX-512 has 32 registers, and narrower sets have 16.

/// Keeps a block of the result in registers.
template <bool IsTransposed, int64_t Rows, int64_t Vectors>
HWY_INLINE void multiply_block(const PanelProduct& product, int64_t row, int64_t column) {
  const Tag tag;
  const auto place = [column](const Planes& planes, int64_t vector) {
    const int64_t own = column + vector * kLanes;
    return planes.first.at(0, own - own % kPanelColumns) + own % kPanelColumns;
  };
  const float* right[Vectors];
  hn::Vec<Tag> sums[Rows][Vectors];
#pragma GCC unroll 4
  for (int64_t v = 0; v < Vectors; ++v) {
    right[v] = place(product.right, v);
#pragma GCC unroll 12
    for (int64_t r = 0; r < Rows; ++r) sums[r][v] = hn::Zero(tag);
  }
  // Along the depth, a transposed factor has one long run, and a plain one a run in each panel.
  const int64_t run = IsTransposed ? product.depth : kPanelColumns;
  const int64_t all_depth = IsTransposed ? product.depth : product.layers * product.depth;
  for (int64_t first = 0, left_row = row, left_column = 0; first < all_depth; first += run) {
    const float* left = IsTransposed ? product.left.first.at(0, row - row % kPanelColumns) + row % kPanelColumns
                                     : product.left.first.at(left_row, left_column);
    if ((left_column += run) == product.depth) {
      left_column = 0;
      left_row += product.layer_rows;
    }
#pragma GCC unroll 4
    for (int64_t i = first * kPanelColumns; i < (first + run) * kPanelColumns; i += kPanelColumns) {
      hn::Vec<Tag> factors[Vectors];
#pragma GCC unroll 4
      for (int64_t v = 0; v < Vectors; ++v) factors[v] = hn::Load(tag, right[v] + i);
#pragma GCC unroll 12
      for (int64_t r = 0; r < Rows; ++r) {
        const auto value = hn::Set(tag, left[IsTransposed ? r : r * kPanelColumns]);
#pragma GCC unroll 4
        for (int64_t v = 0; v < Vectors; ++v) sums[r][v] = hn::MulAdd(value, factors[v], sums[r][v]);
      }
      left += IsTransposed ? kPanelColumns : 1;
    }
  }
#pragma GCC unroll 4
  for (int64_t v = 0; v < Vectors; ++v) {
    float* result = place(product.result, v) + row * kPanelColumns;
#pragma GCC unroll 12
    for (int64_t r = 0; r < Rows; ++r) {
      float* own = result + r * kPanelColumns;
      hn::Store(product.accumulate ? hn::Load(tag, own) + sums[r][v] : sums[r][v], tag, own);
    }
  }
}

/// Takes as many strips of `Vectors` as fit from `column` on, and returns where they end.
template <bool IsTransposed, int64_t Rows, int64_t Vectors>
HWY_NOINLINE int64_t multiply_strips(const PanelProduct& given, int64_t plane, int64_t column) {
  if (column + Vectors * kLanes > given.columns) return column;
  PanelProduct product = given;  // A local copy, which the compiler knows that no store aliases.
  product.left.first = given.left[plane];
  product.right.first = given.right[plane];
  product.result.first = given.result[plane];
  for (; column + Vectors * kLanes <= product.columns; column += Vectors * kLanes) {
    for (int64_t row = 0; row < product.rows; row += Rows) {
      if constexpr (!IsTransposed) {
        constexpr int64_t kShort = Vectors == 1 ? 8 : 4;
        if (product.rows - row <= Rows / 6 * 4) {
          for (; row < product.rows; row += kShort) multiply_block<false, kShort, Vectors>(product, row, column);
          break;
        }
      }
      // A block's rows may not straddle two of a transposed factor's panels.
      constexpr int64_t kRest = IsTransposed ? kPanelColumns % Rows : 0;
      multiply_block<IsTransposed, Rows, Vectors>(product, row, column);
      if constexpr (kRest > 0) {
        if ((row + Rows + kRest) % kPanelColumns != 0) continue;
        multiply_block<true, kRest, Vectors>(product, row + Rows, column);
        row += kRest;
      }
    }
  }
  return column;
}

template <bool IsTransposed>
void multiply_planes(const PanelProduct& product, Range planes) {
  constexpr int64_t kTall = IsTransposed ? 8 : 12;
  for (int64_t plane = planes.begin; plane < planes.end; ++plane) {
    if constexpr (kHasManyRegisters) {
      const int64_t column = multiply_strips<IsTransposed, 6, 4>(product, plane, 0);
      multiply_strips<IsTransposed, kTall, 1>(product, plane,
                                              multiply_strips<IsTransposed, kTall, 2>(product, plane, column));
    } else {
      multiply_strips<IsTransposed, 6, 2>(product, plane, 0);
    }
  }
}

}  // namespace

void multiply_panels(const PanelProduct& product) { multiply_planes<false>(product, {0, kPlanes}); }

void multiply_transposed_panels(const PanelProduct& product, Range planes) { multiply_planes<true>(product, planes); }

}  // namespace convoy::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace convoy::cpu {

HWY_EXPORT(multiply_panels);
HWY_EXPORT(multiply_transposed_panels);

void multiply_panels(const PanelProduct& product) { HWY_DYNAMIC_DISPATCH(multiply_panels)(product); }

void multiply_transposed_panels(const PanelProduct& product, Range planes) {
  HWY_DYNAMIC_DISPATCH(multiply_transposed_panels)(product, planes);
}

}  // namespace convoy::cpu
#endif
