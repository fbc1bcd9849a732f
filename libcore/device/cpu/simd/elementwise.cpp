#include "device/cpu/simd/loops.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "device/cpu/simd/elementwise.cpp"
#include <hwy/foreach_target.h>  // must come before the other Highway headers

#include "device/cpu/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace convoy::cpu::HWY_NAMESPACE {

// The compiler vectorises this loop itself, for each instruction set.
void drop_out(const Dropout& op, RandomKey key, const float* source, float* destination, int64_t count) {
  const uint32_t threshold = op.threshold();
  const auto gain = static_cast<float>(op.gain());
  for (int64_t i = 0; i < count; ++i)
    destination[i] = source[i] * (key.bits32(static_cast<uint32_t>(i)) >= threshold ? gain : 0.0F);
}

void apply_epilogue(const Epilogue& epilogue, Range part, float* values) {
  for_lanes(part.begin, part.end, [=](auto tag, int64_t i) HWY_ATTR {
    hn::StoreU(with_epilogue_applied(epilogue, tag, hn::LoadU(tag, values + i), i), tag, values + i);
  });
}

void copy_rows(StridedRows<const float> source, int64_t rows, int64_t columns, StridedRows<float> result) {
  for (int64_t row = 0; row < rows; ++row)
    for_lanes(0, columns,
              [=](auto tag, int64_t i) HWY_ATTR { hn::StoreU(hn::LoadU(tag, source[row] + i), tag, result[row] + i); });
  clear_margin(result, rows, columns);
}

// A few rows at a time, so that they are read in order and their sums do not wait for each other.
void sum_rows(StridedRows<const float> rows, int64_t row_count, int64_t width, bool accumulate, float* total) {
  constexpr int64_t kRowsAtOnce = 16;
  if (!accumulate) std::fill_n(total, width, 0.0F);
  for (int64_t first = 0; first < row_count; first += kRowsAtOnce) {
    const int64_t end = std::min(first + kRowsAtOnce, row_count);
    for_lanes(0, width, [=](auto tag, int64_t i) HWY_ATTR {
      auto sum = hn::Zero(tag);
      for (int64_t row = first; row < end; ++row) sum += hn::LoadU(tag, rows[row] + i);
      hn::StoreU(hn::LoadU(tag, total + i) + sum, tag, total + i);
    });
  }
}

void combine(bool multiply, const float* one, int64_t one_step, const float* other, int64_t other_step, float* result,
             int64_t count) {
  for_lanes(0, count, [=](auto tag, int64_t i) HWY_ATTR {
    const auto left = one_step == 0 ? hn::Set(tag, *one) : hn::LoadU(tag, one + i);
    const auto right = other_step == 0 ? hn::Set(tag, *other) : hn::LoadU(tag, other + i);
    hn::StoreU(multiply ? left * right : left + right, tag, result + i);
  });
}

}  // namespace convoy::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace convoy::cpu {

HWY_EXPORT(drop_out);
HWY_EXPORT(apply_epilogue);
HWY_EXPORT(copy_rows);
HWY_EXPORT(sum_rows);
HWY_EXPORT(combine);

void drop_out(const Dropout& op, RandomKey key, const float* source, float* destination, int64_t count) {
  HWY_DYNAMIC_DISPATCH(drop_out)(op, key, source, destination, count);
}

void apply_epilogue(const Epilogue& epilogue, Range part, float* values) {
  HWY_DYNAMIC_DISPATCH(apply_epilogue)(epilogue, part, values);
}

void copy_rows(StridedRows<const float> source, int64_t rows, int64_t columns, StridedRows<float> result) {
  HWY_DYNAMIC_DISPATCH(copy_rows)(source, rows, columns, result);
}

void sum_rows(StridedRows<const float> rows, int64_t row_count, int64_t width, bool accumulate, float* total) {
  HWY_DYNAMIC_DISPATCH(sum_rows)(rows, row_count, width, accumulate, total);
}

void combine(bool multiply, const float* one, int64_t one_step, const float* other, int64_t other_step, float* result,
             int64_t count) {
  HWY_DYNAMIC_DISPATCH(combine)(multiply, one, one_step, other, other_step, result, count);
}

}  // namespace convoy::cpu
#endif
