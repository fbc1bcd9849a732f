#include "device/cpu/simd/loops.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "device/cpu/simd/elementwise.cpp"
#include <hwy/foreach_target.h>  // must come before the other Highway headers

#include "device/cpu/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace convoy::cpu::HWY_NAMESPACE {

void convert(ConstValues source, int64_t count, Values result) {
  if (source.is_bf16() == result.is_bf16()) {
    std::memmove(result.bytes(), source.bytes(), count * source.value_bytes());
    return;
  }
  with_type(source, [=]<typename From>(From) HWY_ATTR {
    with_type(result, [=]<typename To>(To) HWY_ATTR {
      for_lanes(0, count, [=](auto lanes, int64_t i) HWY_ATTR {
        store(lanes, load(lanes, source.as<From>() + i), result.as<To>() + i);
      });
    });
  });
}

void drop_out(const Dropout& op, RandomKey key, ConstValues source, Values destination, int64_t count) {
  constexpr int64_t kAtOnce = 256;
  const uint32_t threshold = op.threshold();
  const auto gain = static_cast<float>(op.gain());
  float factors[kAtOnce];
  for (int64_t first = 0; first < count; first += kAtOnce) {
    const int64_t length = std::min(kAtOnce, count - first);
    // The compiler vectorises this loop itself.
    for (int64_t i = 0; i < length; ++i)
      factors[i] = key.bits32(static_cast<uint32_t>(first + i)) >= threshold ? gain : 0.0F;
    with_type(source, [&]<typename Value>(Value) HWY_ATTR {
      for_lanes(0, length, [&](auto lanes, int64_t i) HWY_ATTR {
        store(lanes, load(lanes, source.as<Value>() + first + i) * load(lanes, factors + i),
              destination.as<Value>() + first + i);
      });
    });
  }
}

void apply_epilogue(const Epilogue& epilogue, Range part, Values values) {
  with_type(values, [=]<typename Value>(Value) HWY_ATTR {
    for_lanes(part.begin, part.end, [=](auto lanes, int64_t i) HWY_ATTR {
      finish(epilogue, lanes, load(lanes, values.as<Value>() + i), values.as<Value>(), i);
    });
  });
}

// A few rows at a time, so that they are read in order and their sums do not wait for each other.
void sum_rows(ConstValues rows, int64_t stride, int64_t row_count, int64_t width, bool accumulate, float* total) {
  constexpr int64_t kRowsAtOnce = 16;
  if (!accumulate) std::fill_n(total, width, 0.0F);
  with_type(rows, [=]<typename Value>(Value) HWY_ATTR {
    for (int64_t first = 0; first < row_count; first += kRowsAtOnce) {
      const int64_t end = std::min(first + kRowsAtOnce, row_count);
      for_lanes(0, width, [=](auto lanes, int64_t i) HWY_ATTR {
        Vector sum = zeros();
        for (int64_t row = first; row < end; ++row) sum += load(lanes, rows.as<Value>() + row * stride + i);
        store(lanes, load(lanes, total + i) + sum, total + i);
      });
    }
  });
}

void combine(bool multiply, ConstValues one, int64_t one_step, ConstValues other, int64_t other_step, Values result,
             int64_t count) {
  with_type(result, [=]<typename Value>(Value) HWY_ATTR {
    const auto factor = [](ConstValues values, int64_t step, auto lanes, int64_t i) HWY_ATTR {
      if (step == 0) return splat(hn::GetLane(load(FirstLanes{1}, values.as<Value>())));
      return load(lanes, values.as<Value>() + i);
    };
    for_lanes(0, count, [=](auto lanes, int64_t i) HWY_ATTR {
      const Vector left = factor(one, one_step, lanes, i);
      const Vector right = factor(other, other_step, lanes, i);
      store(lanes, multiply ? left * right : left + right, result.as<Value>() + i);
    });
  });
}

}  // namespace convoy::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace convoy::cpu {

HWY_EXPORT(convert);
HWY_EXPORT(drop_out);
HWY_EXPORT(apply_epilogue);
HWY_EXPORT(sum_rows);
HWY_EXPORT(combine);

void convert(ConstValues source, int64_t count, Values result) { HWY_DYNAMIC_DISPATCH(convert)(source, count, result); }

void drop_out(const Dropout& op, RandomKey key, ConstValues source, Values destination, int64_t count) {
  HWY_DYNAMIC_DISPATCH(drop_out)(op, key, source, destination, count);
}

void apply_epilogue(const Epilogue& epilogue, Range part, Values values) {
  HWY_DYNAMIC_DISPATCH(apply_epilogue)(epilogue, part, values);
}

void sum_rows(ConstValues rows, int64_t stride, int64_t row_count, int64_t width, bool accumulate, float* total) {
  HWY_DYNAMIC_DISPATCH(sum_rows)(rows, stride, row_count, width, accumulate, total);
}

void combine(bool multiply, ConstValues one, int64_t one_step, ConstValues other, int64_t other_step, Values result,
             int64_t count) {
  HWY_DYNAMIC_DISPATCH(combine)(multiply, one, one_step, other, other_step, result, count);
}

}  // namespace convoy::cpu
#endif
