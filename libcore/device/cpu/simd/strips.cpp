#include <algorithm>
#include <bit>

#include "base/parallel/prefetch.h"
#include "device/cpu/simd/strips.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "device/cpu/simd/strips.cpp"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>  // must come before the other Highway headers

#include "device/cpu/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace convoy::cpu::HWY_NAMESPACE {
namespace {

using StripTag = hn::CappedTag<float, 16>;
constexpr int64_t kStripLanes = hn::MaxLanes(StripTag());
constexpr int64_t kMostVectors = kStripLanes == 16 ? 4 : 2;  // AVX-512 has 32 registers, and the others 16

/// For a block at the edge of the result.
HWY_NOINLINE void finish_rows(const StripProduct& product, int64_t row, int64_t rows, StridedRows<const float> sums) {
  for (int64_t r = 0; r < rows; ++r) {
    const int64_t first = product.result_rows[row + r];
    for_lanes(0, product.columns, [&](auto tag, int64_t i) HWY_ATTR {
      auto value = hn::LoadU(tag, sums[r] + i);
      if (product.accumulate) value += hn::LoadU(tag, product.result + first + i);
      if (product.bias != nullptr) value += hn::LoadU(tag, product.bias + i);
      hn::StoreU(with_epilogue_applied(product.epilogue, tag, value, first + i), tag, product.result + first + i);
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

/// A block of the result, in registers.
template <int64_t Height, int64_t Vectors, bool HasRuns>
struct StripBlock {
  hn::Vec<StripTag> sums[Height][Vectors];

  /// If `rows` is less than Height, the block's remaining rows repeat the last.
  HWY_INLINE void multiply(const StripProduct& product, int64_t row, int64_t rows) {
    const float* left[Height];
    for_block<Height, 1>([&](int64_t r, int64_t) {
      left[r] = product.left + product.rows[row + std::min(r, rows - 1)];
      asm("" : "+r"(left[r]));  // or the compiler adds the base anew at every depth
    });
    const float* right = product.right;
    const int64_t step = product.right_stride > 0 ? product.right_stride : std::max<int64_t>(Vectors * kStripLanes, 16);
    if constexpr (!HasRuns) {
      sum_run(left, product.depths, right, step);
    } else {
      HWY_ALIGN float stack[std::bit_width(uint64_t{kMostStripRuns - 1})][Height][Vectors * kStripLanes];
      const StripTag tag;
      for (size_t run = 0, first = 0, top = 0;; first = product.runs[run++], ++top) {
        sum_run(left, product.depths.subspan(first, product.runs[run] - first), right, step);
        for (size_t rest = run; rest % 2 == 1; rest /= 2) {
          --top;
          for_block<Height, Vectors>([&](int64_t r, int64_t v)
                                         HWY_ATTR { sums[r][v] += hn::Load(tag, stack[top][r] + v * kStripLanes); });
        }
        if (run + 1 == product.runs.size()) break;
        for_block<Height, Vectors>([&](int64_t r, int64_t v)
                                       HWY_ATTR { hn::Store(sums[r][v], tag, stack[top][r] + v * kStripLanes); });
      }
    }
  }

  HWY_INLINE void sum_run(const float* const* left, Offsets depths, const float*& right, int64_t step) {
    const StripTag tag;
    for_block<Height, Vectors>([&](int64_t r, int64_t v) HWY_ATTR { sums[r][v] = hn::Zero(tag); });
#pragma GCC unroll 4
    for (const int64_t depth : depths) {
      hn::Vec<StripTag> factors[Vectors];
      for_block<1, Vectors>([&](int64_t, int64_t v) HWY_ATTR { factors[v] = hn::LoadU(tag, right + v * kStripLanes); });
      for_block<Height, Vectors>([&](int64_t r, int64_t v) HWY_ATTR {
        sums[r][v] = hn::MulAdd(hn::Set(tag, left[r][depth]), factors[v], sums[r][v]);
      });
      right += step;
    }
  }

  HWY_INLINE void finish(const StripProduct& product, int64_t row) {
    const StripTag tag;
    const Epilogue& epilogue = product.epilogue;
    int64_t firsts[Height];
    for_block<Height, 1>([&](int64_t r, int64_t) { firsts[r] = product.result_rows[row + r]; });
    const auto each = [&](const auto& change) HWY_ATTR {
      for_block<Height, Vectors>([&](int64_t r, int64_t v)
                                     HWY_ATTR { sums[r][v] = change(sums[r][v], firsts[r] + v * kStripLanes, v); });
    };
    if (product.accumulate)
      each([&](auto sum, int64_t at, int64_t) HWY_ATTR { return sum + hn::LoadU(tag, product.result + at); });
    if (product.bias != nullptr)
      each([&](auto sum, int64_t, int64_t v) HWY_ATTR { return sum + hn::LoadU(tag, product.bias + v * kStripLanes); });
    if (epilogue.other != nullptr)
      each([&](auto sum, int64_t at, int64_t) HWY_ATTR { return sum + hn::LoadU(tag, epilogue.other + at); });
    if (epilogue.gate != nullptr)
      each([&](auto sum, int64_t at, int64_t) HWY_ATTR { return gated(epilogue, tag, sum, at); });
    if (epilogue.clamps)
      each([&](auto sum, int64_t, int64_t) HWY_ATTR { return clamped(tag, sum, epilogue.low, epilogue.high); });
    for_block<Height, Vectors>([&](int64_t r, int64_t v) HWY_ATTR {
      hn::StoreU(sums[r][v], tag, product.result + firsts[r] + v * kStripLanes);
    });
  }
};

template <int64_t Height, int64_t Vectors, bool HasRuns>
HWY_NOINLINE void multiply_whole_blocks(const StripProduct& given, Range rows) {
  const StripProduct product = given;  // A local copy, which the compiler knows that no store aliases.
  for (int64_t row = rows.begin; row < rows.end; row += Height) {
    const auto fetch = [&](const float* array) {
      for_block<Height, (Vectors * kStripLanes + 15) / 16>(
          [&](int64_t r, int64_t line) { hwy::Prefetch(array + product.result_rows[row + r] + 16 * line); });
    };
    if (product.epilogue.other != nullptr) fetch(product.epilogue.other);
    if (product.epilogue.gate != nullptr) fetch(product.epilogue.gate);
    for (int64_t r = 0; r < Height && product.fetched != nullptr; ++r)
      prefetch_for_writing(product.fetched + product.result_rows[row + r], Vectors * kStripLanes);
    StripBlock<Height, Vectors, HasRuns> block;
    block.multiply(product, row, Height);
    block.finish(product, row);
  }
}

template <int64_t Height, int64_t Vectors, bool HasRuns>
HWY_NOINLINE void multiply_edge_blocks(const StripProduct& product, Range rows) {
  for (int64_t row = rows.begin; row < rows.end; row += Height) {
    const int64_t height = std::min(Height, rows.end - row);
    StripBlock<Height, Vectors, HasRuns> block;
    block.multiply(product, row, height);
    HWY_ALIGN float sums[Height][Vectors * kStripLanes];
    for_block<Height, Vectors>([&](int64_t r, int64_t v)
                                   HWY_ATTR { hn::Store(block.sums[r][v], StripTag(), sums[r] + v * kStripLanes); });
    finish_rows(product, row, height, {sums[0], Vectors * kStripLanes});
  }
}

template <int64_t Vectors, bool HasRuns>
void multiply_vectors(const StripProduct& product) {
  if constexpr (Vectors > 1) {
    if (product.columns <= (Vectors - 1) * kStripLanes) return multiply_vectors<Vectors - 1, HasRuns>(product);
  }
  constexpr int64_t kHeight = Vectors == kMostVectors ? 6 : 8;
  const int64_t rows = std::ssize(product.rows);
  if (product.columns < Vectors * kStripLanes)
    return multiply_edge_blocks<kHeight, Vectors, HasRuns>(product, {0, rows});
  // Blocks of four rows take the rest. They also take the last tall block's rows, if that leaves fewer rows over.
  int64_t tall = rows - rows % kHeight;
  if (tall > 0 && kHeight % 4 != 0 && rows % kHeight == 2) tall -= kHeight;
  const int64_t whole = rows - (rows - tall) % 4;
  if (tall > 0) multiply_whole_blocks<kHeight, Vectors, HasRuns>(product, {0, tall});
  if (whole > tall) multiply_whole_blocks<4, Vectors, HasRuns>(product, {tall, whole});
  if (rows > whole) multiply_edge_blocks<4, Vectors, HasRuns>(product, {whole, rows});
}

void multiply_columns(const StripProduct& product) {
  product.runs.size() > 1 ? multiply_vectors<kMostVectors, true>(product)
                          : multiply_vectors<kMostVectors, false>(product);
}

}  // namespace

int64_t strip_columns() { return std::max<int64_t>(kMostVectors * kStripLanes, 16); }

void multiply_strip(const StripProduct& product) {
  constexpr int64_t kColumns = kMostVectors * kStripLanes;
  if (product.columns <= kColumns) return multiply_columns(product);
  for (int64_t column = 0; column < product.columns; column += kColumns) {
    StripProduct part = product;
    part.columns = std::min(kColumns, product.columns - column);
    part.right += column;
    part.result += column;
    if (column > 0) part.fetched = nullptr;
    if (part.bias != nullptr) part.bias += column;
    part.epilogue = part.epilogue.from(column);
    multiply_columns(part);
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
