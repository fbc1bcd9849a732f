#include <algorithm>

#include "device/cpu/simd/loops.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "device/cpu/simd/channels.cpp"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>  // must come before the other Highway headers

#include "device/cpu/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace convoy::cpu::HWY_NAMESPACE {
namespace {

constexpr int64_t kFetchedAhead = 1024;

/// Sums the first `columns` of the lines that start at the offsets in `strip`.
HWY_INLINE void sum_strip(Centred one, Centred other, Range strip, int64_t width, int64_t columns, double* sums,
                          double* products) {
  // Hardware prefetchers miss this access pattern, so the next strip is prefetched here, in order.
  int64_t ahead = strip.end;
  for_lanes(0, columns, [=, &ahead](auto tag, int64_t column) HWY_ATTR {
    const auto one_centre = hn::LoadU(tag, one.centres + column);
    const auto other_centre = hn::LoadU(tag, other.centres + column);
    auto sum = hn::Zero(tag);
    auto product = hn::Zero(tag);
    for (int64_t line = strip.begin; line < strip.end; line += width) {
      const auto value = hn::LoadU(tag, one.values + line + column) - one_centre;
      hwy::Prefetch(other.values + ahead);
      ahead += static_cast<int64_t>(hn::Lanes(tag));
      sum += value;
      product = hn::MulAdd(value, hn::LoadU(tag, other.values + line + column) - other_centre, product);
    }
    add_to_doubles(tag, sum, sums + column);
    add_to_doubles(tag, product, products + column);
  });
}

template <int Terms>
HWY_INLINE void map_lines(ColumnMap map, const float* x, const float* y, int64_t count, int64_t width, float* result,
                          const Epilogue epilogue = {}) {
  for (int64_t line = 0; line < count; line += width) {
    for_lanes(0, std::min(width, count - line), [=](auto tag, int64_t column) HWY_ATTR {
      auto value = hn::LoadU(tag, map.shift + column);
      if (Terms > 0) hwy::Prefetch(x + line + column + kFetchedAhead);
      if (Terms > 1) hwy::Prefetch(y + line + column + kFetchedAhead);
      hwy::Prefetch(result + line + column + kFetchedAhead);
      if (Terms > 1) {
        const auto centred = hn::LoadU(tag, y + line + column) - hn::LoadU(tag, map.y_centre + column);
        value = hn::MulAdd(centred, hn::LoadU(tag, map.gain + column), value);
      }
      if (Terms > 0) {
        const auto centred = hn::LoadU(tag, x + line + column) - hn::LoadU(tag, map.centre + column);
        value = hn::MulAdd(centred, hn::LoadU(tag, map.scale + column), value);
      }
      hn::StoreU(with_epilogue_applied(epilogue, tag, value, line + column), tag, result + line + column);
    });
  }
}

}  // namespace

void sum_columns(Centred one, Centred other, int64_t count, int64_t width, double* sums, double* products) {
  const int64_t whole = count - count % width;
  for (int64_t first = 0; first < whole; first += kStripLines * width)
    sum_strip(one, other, {first, std::min(first + kStripLines * width, whole)}, width, width, sums, products);
  sum_strip(one, other, {whole, count}, width, count - whole, sums, products);
}

void map_columns(const ColumnMap& map, const float* x, const float* y, int64_t count, int64_t width, float* result,
                 const Epilogue& epilogue) {
  if (y != nullptr) return map_lines<2>(map, x, y, count, width, result);
  if (x != nullptr) return map_lines<1>(map, x, y, count, width, result, epilogue);
  map_lines<0>(map, x, y, count, width, result);
}

void divide_by_deviations(const float* numerators, const float* variances, float epsilon, int64_t count,
                          float* result) {
  for_lanes(0, count, [=](auto tag, int64_t i) HWY_ATTR {
    const auto deviation = hn::Sqrt(hn::LoadU(tag, variances + i) + hn::Set(tag, epsilon));
    hn::StoreU(hn::LoadU(tag, numerators + i) / deviation, tag, result + i);
  });
}

}  // namespace convoy::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace convoy::cpu {

HWY_EXPORT(sum_columns);
HWY_EXPORT(map_columns);
HWY_EXPORT(divide_by_deviations);

void sum_columns(Centred one, Centred other, int64_t count, int64_t width, double* sums, double* products) {
  HWY_DYNAMIC_DISPATCH(sum_columns)(one, other, count, width, sums, products);
}

void map_columns(const ColumnMap& map, const float* x, const float* y, int64_t count, int64_t width, float* result,
                 const Epilogue& epilogue) {
  HWY_DYNAMIC_DISPATCH(map_columns)(map, x, y, count, width, result, epilogue);
}

void divide_by_deviations(const float* numerators, const float* variances, float epsilon, int64_t count,
                          float* result) {
  HWY_DYNAMIC_DISPATCH(divide_by_deviations)(numerators, variances, epsilon, count, result);
}

}  // namespace convoy::cpu
#endif
