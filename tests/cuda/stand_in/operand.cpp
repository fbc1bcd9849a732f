#include "stand_in/operand.h"

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <bit>
#include <cmath>

#include "stand_in/calls.h"

namespace stand_in {
namespace {

double rounded(double value, Rounding rounding) {
  if (rounding == Rounding::kNone || !std::isfinite(value)) return value;
  const auto single = static_cast<float>(value);
  if (rounding == Rounding::kF16) return __half2float(__float2half_rn(single));
  if (rounding == Rounding::kBf16) return __bfloat162float(__float2bfloat16_rn(single));
  return std::bit_cast<float>((std::bit_cast<uint32_t>(single) + 0x1000U) & ~0x1FFFU);
}

template <typename Visit>
void for_each_offset(const Operand& operand, Visit visit) {
  const auto& [data, type, dims, strides] = operand;
  for (int64_t a = 0; a < dims[0]; ++a) {
    for (int64_t b = 0; b < dims[1]; ++b) {
      for (int64_t c = 0; c < dims[2]; ++c) {
        const int64_t row = a * strides[0] + b * strides[1] + c * strides[2];
        for (int64_t d = 0; d < dims[3]; ++d) visit(row + d * strides[3]);
      }
    }
  }
}

}  // namespace

size_t size_of(Number type) { return type == Number::kF64 ? 8 : type == Number::kF32 ? 4 : 2; }

double load(Number type, const void* array, int64_t index) {
  if (type == Number::kF32) return static_cast<const float*>(array)[index];
  if (type == Number::kF64) return static_cast<const double*>(array)[index];
  if (type == Number::kF16) return __half2float(static_cast<const __half*>(array)[index]);
  return __bfloat162float(static_cast<const __nv_bfloat16*>(array)[index]);
}

void store(Number type, void* array, int64_t index, double value) {
  const auto single = static_cast<float>(value);
  switch (type) {
    case Number::kF32: static_cast<float*>(array)[index] = single; break;
    case Number::kF64: static_cast<double*>(array)[index] = value; break;
    case Number::kF16: static_cast<__half*>(array)[index] = __float2half_rn(single); break;
    case Number::kBf16: static_cast<__nv_bfloat16*>(array)[index] = __float2bfloat16_rn(single); break;
  }
}

double read_scalar(Number type, const void* pointer, std::string_view what) {
  const std::shared_ptr<Allocation> allocation = locate(pointer, size_of(type), what);
  if (allocation && allocation->device != kPinned) throw Misuse{fmt::format("{} is in device memory", what)};
  return load(type, pointer, 0);
}

size_t Operand::bytes() const {
  if (count() == 0) return 0;
  int64_t last = 0;
  for (int axis = 0; axis < 4; ++axis) last += (dims[axis] - 1) * strides[axis];
  return (last + 1) * size_of(type);
}

Operand Operand::permuted(const std::array<int, 4>& axes) const {
  Operand result = *this;
  for (int axis = 0; axis < 4; ++axis) {
    result.dims[axis] = dims[axes[axis]];
    result.strides[axis] = strides[axes[axis]];
  }
  return result;
}

std::vector<double> Operand::gather(Rounding rounding) const {
  std::vector<double> values(count());
  double* next = values.data();
  for_each_offset(*this, [&](int64_t offset) { *next++ = rounded(load(type, data, offset), rounding); });
  return values;
}

void Operand::blend(std::span<const double> values, double alpha, double beta) const {
  const double* next = values.data();
  for_each_offset(*this, [&](int64_t offset) {
    const double scaled = alpha * *next++;
    store(type, data, offset, beta == 0 ? scaled : scaled + beta * load(type, data, offset));
  });
}

bool collide(const Operand& a, const Operand& b) {
  const auto dense = [](const Operand& operand) { return operand.bytes() == operand.count() * size_of(operand.type); };
  return overlap(a.data, a.bytes(), b.data, b.bytes()) && (a.data == b.data || (dense(a) && dense(b)));
}

}  // namespace stand_in
