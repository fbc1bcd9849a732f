#include <algorithm>

#include "device/cpu/simd/loops.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "device/cpu/simd/channels.cpp"
#include <hwy/foreach_target.h>  // must come before the other Highway headers

#include "device/cpu/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace convoy::cpu::HWY_NAMESPACE {
namespace {

/// Sums the first `columns` of the lines that start at the offsets in `strip`.
template <typename Value>
HWY_INLINE void sum_strip(Centred one, Centred other, Range strip, int64_t width, int64_t columns, double* sums,
                          double* products) {
  // Hardware prefetchers miss this access pattern, so the next strip is prefetched here, in order.
  const Value* ahead = other.values.as<Value>() + strip.end;
  for_lanes(0, columns, [=, &ahead](auto lanes, int64_t column) HWY_ATTR {
    const Vector one_centre = load(lanes, one.centres + column);
    const Vector other_centre = load(lanes, other.centres + column);
    Vector sum = zeros();
    Vector product = zeros();
    for (int64_t at = strip.begin + column; at < strip.end; at += width, ahead += kLanes) {
      hwy::Prefetch(ahead);
      const Vector value = load(lanes, one.values.as<Value>() + at) - one_centre;
      sum += value;
      product = hn::MulAdd(value, load(lanes, other.values.as<Value>() + at) - other_centre, product);
    }
    add_to_doubles(sum, sums + column);
    add_to_doubles(product, products + column);
  });
}

template <int Terms, typename Value>
HWY_INLINE void map_lines(ColumnMap map, const Value* x, const Value* y, int64_t count, int64_t width, Value* result,
                          const Epilogue epilogue = {}) {
  for (int64_t line = 0; line < count; line += width) {
    for_lanes(0, std::min(width, count - line), [=](auto lanes, int64_t column) HWY_ATTR {
      const int64_t at = line + column;
      Vector value = load(lanes, map.shift + column);
      hwy::Prefetch(result + at + kFetchedAhead);
      if (Terms > 1) {
        hwy::Prefetch(y + at + kFetchedAhead);
        const Vector centred = load(lanes, y + at) - load(lanes, map.y_centre + column);
        value = hn::MulAdd(centred, load(lanes, map.gain + column), value);
      }
      if (Terms > 0) {
        hwy::Prefetch(x + at + kFetchedAhead);
        const Vector centred = load(lanes, x + at) - load(lanes, map.centre + column);
        value = hn::MulAdd(centred, load(lanes, map.scale + column), value);
      }
      if (epilogue.other) hwy::Prefetch(epilogue.other.as<Value>() + at + kFetchedAhead);
      finish(epilogue, lanes, value, result, at);
    });
  }
}

}  // namespace

void sum_columns(Centred one, Centred other, int64_t count, int64_t width, double* sums, double* products) {
  const int64_t whole = count - count % width;
  with_type(one.values, [=]<typename Value>(Value) HWY_ATTR {
    for (int64_t first = 0; first < whole; first += kStripLines * width)
      sum_strip<Value>(one, other, {first, std::min(first + kStripLines * width, whole)}, width, width, sums, products);
    sum_strip<Value>(one, other, {whole, count}, width, count - whole, sums, products);
  });
}

void map_columns(const ColumnMap& map, ConstValues x, ConstValues y, int64_t count, int64_t width, Values result,
                 const Epilogue& epilogue) {
  with_type(result, [&]<typename Value>(Value) HWY_ATTR {
    if (y) return map_lines<2>(map, x.as<Value>(), y.as<Value>(), count, width, result.as<Value>());
    if (x) return map_lines<1>(map, x.as<Value>(), y.as<Value>(), count, width, result.as<Value>(), epilogue);
    map_lines<0>(map, x.as<Value>(), y.as<Value>(), count, width, result.as<Value>());
  });
}

void divide_by_deviations(const float* numerators, const float* variances, float epsilon, int64_t count,
                          float* result) {
  for_lanes(0, count, [=](auto lanes, int64_t i) HWY_ATTR {
    store(lanes, load(lanes, numerators + i) / hn::Sqrt(load(lanes, variances + i) + splat(epsilon)), result + i);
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

void map_columns(const ColumnMap& map, ConstValues x, ConstValues y, int64_t count, int64_t width, Values result,
                 const Epilogue& epilogue) {
  HWY_DYNAMIC_DISPATCH(map_columns)(map, x, y, count, width, result, epilogue);
}

void divide_by_deviations(const float* numerators, const float* variances, float epsilon, int64_t count,
                          float* result) {
  HWY_DYNAMIC_DISPATCH(divide_by_deviations)(numerators, variances, epsilon, count, result);
}

}  // namespace convoy::cpu
#endif
