#include <algorithm>
#include <bit>
#include <cstring>

#include "base/parallel/prefetch.h"
#include "device/cpu/simd/strips.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "device/cpu/simd/strips.cpp"
#include <hwy/foreach_target.h>  // must come before the other Highway headers

#include "device/cpu/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace convoy::cpu::HWY_NAMESPACE {
namespace {

constexpr int64_t kMostVectors = kLanes == 16 ? 4 : 2;  // AVX-512 has 32 registers, and the others 16

template <int64_t Height, int64_t Vectors, typename Visit>
HWY_INLINE void for_block(const Visit& visit) {
#pragma GCC unroll 12
  for (int64_t r = 0; r < Height; ++r) {
#pragma GCC unroll 4
    for (int64_t v = 0; v < Vectors; ++v) visit(r, v);
  }
}

/// A block of the result, in registers.
template <typename Factor, int64_t Height, int64_t Vectors, bool HasRuns>
struct StripBlock {
  Vector sums[Height][Vectors];
  int64_t rows[Height];  // Past the product's end, they repeat its last row.

  HWY_INLINE void multiply(const StripProduct& product) {
    const Factor* left[Height];
    for_block<Height, 1>([&](int64_t r, int64_t) {
      left[r] = product.left.as<Factor>() + product.rows[rows[r]];
      asm("" : "+r"(left[r]));  // or the compiler adds the base anew at every depth
    });
    const float* right = product.right;
    if constexpr (!HasRuns) {
      sum_run(left, product.depths, right);
    } else {
      HWY_ALIGN float stack[std::bit_width(uint64_t{kMostStripRuns - 1})][Height][Vectors * kLanes];
      const int32_t* depth = product.depths.data();
      sum_run(left, product.depths.first(product.runs[0]), right);
      for (size_t run = 1, top = 0; run < product.runs.size(); ++run, ++top) {
        // Stores between the first products of a run take no time of their own.
        multiply_depth(left, depth[product.runs[run - 1]], right, [&](int64_t r, int64_t v) HWY_ATTR {
          hn::Store(sums[r][v], Tag(), stack[top][r] + v * kLanes);
          return zeros();
        });
        for (int64_t i = product.runs[run - 1] + 1, end = product.runs[run]; i < end; ++i)
          add_depth(left, depth[i], right);
        for (size_t rest = run; rest % 2 == 1; rest /= 2, --top) {
          for_block<Height, Vectors>([&](int64_t r, int64_t v)
                                         HWY_ATTR { sums[r][v] += hn::Load(Tag(), stack[top][r] + v * kLanes); });
        }
      }
    }
  }

  /// Sets each sum to `addend(row, vector)` plus its product at one depth.
  template <typename Addend>
  HWY_INLINE void multiply_depth(const Factor* const* left, int64_t depth, const float*& right, const Addend& addend) {
    Vector factors[Vectors];
    for_block<1, Vectors>([&](int64_t, int64_t v) HWY_ATTR { factors[v] = load(AllLanes(), right + v * kLanes); });
    for_block<Height, 1>([&](int64_t r, int64_t) HWY_ATTR {
      float word = 0;
      std::memcpy(&word, left[r] + depth, sizeof(word));
      const Vector words = splat(word);
      for_block<1, Vectors>([&](int64_t, int64_t v)
                                HWY_ATTR { sums[r][v] = multiply_words<Factor>(words, factors[v], addend(r, v)); });
    });
    right += std::max<int64_t>(Vectors * kLanes, 16);
  }

  HWY_INLINE void add_depth(const Factor* const* left, int64_t depth, const float*& right) {
    multiply_depth(left, depth, right, [&](int64_t r, int64_t v) HWY_ATTR { return sums[r][v]; });
  }

  HWY_INLINE void sum_run(const Factor* const* left, Offsets depths, const float*& right) {
    for_block<Height, Vectors>([&](int64_t r, int64_t v) HWY_ATTR { sums[r][v] = zeros(); });
#pragma GCC unroll 2
    for (const int64_t depth : depths) add_depth(left, depth, right);
  }

  /// Calls `visit(sum, lanes, offset, column)` on each vector. The offset is by `offsets`.
  template <typename Visit>
  HWY_INLINE void for_sums(const StripProduct& product, Offsets offsets, const Visit& visit) {
    const FirstLanes last{product.columns - (Vectors - 1) * kLanes};
    for_block<Height, 1>([&](int64_t r, int64_t) HWY_ATTR {
      const int64_t first = offsets[rows[r]];
      for_block<1, Vectors - 1>([&](int64_t, int64_t v)
                                    HWY_ATTR { visit(sums[r][v], AllLanes(), first + v * kLanes, v * kLanes); });
      visit(sums[r][Vectors - 1], last, first + (Vectors - 1) * kLanes, (Vectors - 1) * kLanes);
    });
  }

  template <typename Result>
  HWY_INLINE void write(const StripProduct& product) {
    const Epilogue& epilogue = product.epilogue;
    const auto each = [&](const auto& visit) HWY_ATTR { for_sums(product, product.result_rows, visit); };
    if (!HasRuns && epilogue.other) {
      each([&](Vector& sum, auto lanes, int64_t at, int64_t)
               HWY_ATTR { sum = with_other<Result>(epilogue, lanes, sum, at); });
    }
    if (!HasRuns && epilogue.gate)
      each([&](Vector& sum, auto lanes, int64_t at, int64_t)
               HWY_ATTR { sum = gated<Result>(epilogue, lanes, sum, at); });
    if (!HasRuns && epilogue.clamps)
      each([&](Vector& sum, auto, int64_t, int64_t) HWY_ATTR { sum = clamped(sum, epilogue.low, epilogue.high); });
    each([&](Vector& sum, auto lanes, int64_t at, int64_t)
             HWY_ATTR { store(lanes, sum, product.result.as<Result>() + at); });
  }

  HWY_INLINE void finish(const StripProduct& product) {
    if (product.addend != nullptr) {
      for_sums(product, product.addend_rows,
               [&](Vector& sum, auto lanes, int64_t at, int64_t) HWY_ATTR { sum += load(lanes, product.addend + at); });
    }
    if (!HasRuns && product.bias != nullptr) {
      for_sums(product, product.result_rows, [&](Vector& sum, auto lanes, int64_t, int64_t column) HWY_ATTR {
        sum += load(lanes, product.bias + column);
      });
    }
    if constexpr (!HasRuns && kHasBf16) {
      if (product.result.is_bf16()) return write<Bf16>(product);
    }
    write<float>(product);
  }
};

/// Prefetches the values that lie where the result has `rows`.
template <bool IsWritten>
HWY_INLINE void fetch_rows(const StripProduct& product, ConstValues array, Range rows) {
  const int64_t bytes = product.columns * array.value_bytes();
  for (int64_t row = rows.begin; row < rows.end; ++row) {
    const std::byte* first = (array + product.result_rows[row]).bytes();
    for (int64_t i = 0; i < bytes; i += 64) IsWritten ? prefetch_for_writing(first + i) : hwy::Prefetch(first + i);
  }
}

template <typename Factor, int64_t Height, int64_t Vectors, bool HasRuns>
HWY_NOINLINE void multiply_blocks(const StripProduct& given, Range rows) {
  const StripProduct product = given;  // A local copy, which the compiler knows that no store aliases.
  for (int64_t row = rows.begin; row < rows.end; row += Height) {
    const Range own{row, std::min(row + Height, rows.end)};
    if (product.epilogue.other) fetch_rows<false>(product, product.epilogue.other, own);
    if (product.epilogue.gate) fetch_rows<false>(product, product.epilogue.gate, own);
    if (product.fetched) fetch_rows<true>(product, product.fetched, own);
    StripBlock<Factor, Height, Vectors, HasRuns> block;
    for_block<Height, 1>([&](int64_t r, int64_t) { block.rows[r] = std::min(row + r, rows.end - 1); });
    block.multiply(product);
    block.finish(product);
  }
}

template <typename Factor, int64_t Vectors, bool HasRuns>
void multiply_vectors(const StripProduct& product) {
  if constexpr (Vectors > 1) {
    if (product.columns <= (Vectors - 1) * kLanes) return multiply_vectors<Factor, Vectors - 1, HasRuns>(product);
  }
  // A product of pairs takes six cycles, so one vector needs more rows to keep two units busy.
  constexpr bool kIsSlow = Vectors == 1 && std::is_same_v<Factor, Bf16>;
  constexpr int64_t kHeight = Vectors == kMostVectors ? 6 : kIsSlow ? 12 : 8;
  const int64_t rows = std::ssize(product.rows);
  // Blocks of four rows take a short rest. They also take the last tall block's rows, if that wastes fewer.
  int64_t tall = rows % kHeight > 4 ? rows : rows - rows % kHeight;
  if (tall > 0 && kHeight == 6 && rows - tall > 0 && rows - tall <= 2) tall -= kHeight;
  if (tall > 0) multiply_blocks<Factor, kHeight, Vectors, HasRuns>(product, {0, tall});
  if (rows > tall) multiply_blocks<Factor, 4, Vectors, HasRuns>(product, {tall, rows});
}

void multiply_columns(const StripProduct& product) {
  with_type(product.left, [&]<typename Factor>(Factor) HWY_ATTR {
    product.runs.size() > 1 ? multiply_vectors<Factor, kMostVectors, true>(product)
                            : multiply_vectors<Factor, kMostVectors, false>(product);
  });
}

}  // namespace

int64_t strip_columns() { return std::max<int64_t>(kMostVectors * kLanes, 16); }

int64_t left_panel() { return std::max<int64_t>(kLanes, 8); }

void multiply_strip(const StripProduct& product) {
  constexpr int64_t kColumns = kMostVectors * kLanes;
  if (product.columns <= kColumns) return multiply_columns(product);
  for (int64_t column = 0; column < product.columns; column += kColumns) {
    StripProduct part = product;
    part.columns = std::min(kColumns, product.columns - column);
    part.right += column;
    part.result = part.result + column;
    if (column > 0) part.fetched = {};
    if (part.addend != nullptr) part.addend += column;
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
HWY_EXPORT(left_panel);
HWY_EXPORT(multiply_strip);

int64_t strip_columns() { return HWY_DYNAMIC_DISPATCH(strip_columns)(); }

int64_t left_panel() { return HWY_DYNAMIC_DISPATCH(left_panel)(); }

void multiply_strip(const StripProduct& product) { HWY_DYNAMIC_DISPATCH(multiply_strip)(product); }

}  // namespace convoy::cpu
#endif
