#include "base/dtype.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/bytes.h"
#include "base/error.h"

namespace convoy {
namespace {

struct DTypeFacts {
  std::string_view name;
  int64_t size;
};

constexpr std::array<DTypeFacts, 13> kDTypes{{{"bool", 1},
                                              {"uint8", 1},
                                              {"int8", 1},
                                              {"uint16", 2},
                                              {"int16", 2},
                                              {"uint32", 4},
                                              {"int32", 4},
                                              {"uint64", 8},
                                              {"int64", 8},
                                              {"float16", 2},
                                              {"bfloat16", 2},
                                              {"float32", 4},
                                              {"float64", 8}}};

/// A 16-bit IEEE-style float with `Fraction` bits after the point.
template <int Fraction>
struct ShortFloat {
  static constexpr int kTopExponent = (1 << (15 - Fraction)) - 1;
  static constexpr int kBias = kTopExponent / 2;
  static constexpr int kInfinity = kTopExponent << Fraction;

  uint16_t bits;

  static ShortFloat nearest(double value) {
    const int sign = std::signbit(value) ? 0x8000 : 0;
    if (std::isnan(value)) return {static_cast<uint16_t>(sign | kInfinity | 1 << (Fraction - 1))};
    if (std::isinf(value)) return {static_cast<uint16_t>(sign | kInfinity)};
    const int exponent = std::max(std::ilogb(value), 1 - kBias);
    const auto significand = static_cast<int>(std::nearbyint(std::ldexp(std::abs(value), Fraction - exponent)));
    // The significand's leading one, or a carry from rounding, moves into the exponent field.
    return {static_cast<uint16_t>(sign | std::min(((exponent + kBias - 1) << Fraction) + significand, kInfinity))};
  }

  explicit operator float() const {
    const int exponent = (bits & 0x7fff) >> Fraction;
    const int fraction = bits & ((1 << Fraction) - 1);
    float magnitude = 0;
    if (exponent == 0) {
      magnitude = std::ldexp(static_cast<float>(fraction), 1 - kBias - Fraction);
    } else {
      const int widened = exponent == kTopExponent ? 255 : exponent - kBias + 127;
      magnitude = std::bit_cast<float>(widened << 23 | fraction << (23 - Fraction));
    }
    return (bits & 0x8000) != 0 ? -magnitude : magnitude;
  }

  explicit operator double() const { return static_cast<float>(*this); }
};

using Float16 = ShortFloat<10>;
using BFloat16 = ShortFloat<7>;

template <typename Stored, typename Value>
void widen(const std::byte* source, std::span<Value> values) {
  for (size_t i = 0; i < values.size(); ++i) values[i] = static_cast<Value>(load<Stored>(source + i * sizeof(Stored)));
}

template <typename Value>
void decode_as(DType dtype, const std::byte* source, std::span<Value> values) {
  switch (dtype) {
    case DType::Bool:
    case DType::U8: return widen<uint8_t>(source, values);
    case DType::I8: return widen<int8_t>(source, values);
    case DType::U16: return widen<uint16_t>(source, values);
    case DType::I16: return widen<int16_t>(source, values);
    case DType::U32: return widen<uint32_t>(source, values);
    case DType::I32: return widen<int32_t>(source, values);
    case DType::U64: return widen<uint64_t>(source, values);
    case DType::I64: return widen<int64_t>(source, values);
    case DType::F16: return widen<Float16>(source, values);
    case DType::BF16: return widen<BFloat16>(source, values);
    case DType::F32: return widen<float>(source, values);
    case DType::F64: return widen<double>(source, values);
  }
}

template <typename Round>
void narrow(std::span<const double> values, std::byte* destination, Round round) {
  for (size_t i = 0; i < values.size(); ++i) store(destination + i * sizeof(decltype(round(0.0))), round(values[i]));
}

}  // namespace

int64_t size_of(DType dtype) { return kDTypes.at(static_cast<size_t>(dtype)).size; }

bool is_floating(DType dtype) { return dtype >= DType::F16; }

std::string_view dtype_name(DType dtype) { return kDTypes.at(static_cast<size_t>(dtype)).name; }

std::optional<DType> dtype_named(std::string_view name) {
  for (size_t i = 0; i < kDTypes.size(); ++i) {
    if (kDTypes[i].name == name) return static_cast<DType>(i);
  }
  return std::nullopt;
}

void decode_values(DType dtype, const std::byte* source, std::span<float> values) { decode_as(dtype, source, values); }

void decode_values(DType dtype, const std::byte* source, std::span<double> values) { decode_as(dtype, source, values); }

void encode_values(std::span<const double> values, DType dtype, std::byte* destination) {
  ensure(is_floating(dtype), "only floating-point values are encoded");
  switch (dtype) {
    case DType::F16: return narrow(values, destination, Float16::nearest);
    case DType::BF16: return narrow(values, destination, BFloat16::nearest);
    case DType::F32: return narrow(values, destination, [](double value) { return static_cast<float>(value); });
    default: return narrow(values, destination, [](double value) { return value; });
  }
}

}  // namespace convoy
