#include "base/dtype.h"

#include <algorithm>
#include <cmath>

#include "base/bytes.h"
#include "base/error.h"
#include "base/names.h"
#include "base/nearest_bfloat16.h"
#include "base/vector_clones.h"

namespace convoy {
namespace {

struct DTypeFacts {
  std::string_view name;
  int64_t size;
};

constexpr auto kDTypes = by_enum<DType, DTypeFacts>({{DType::Bool, {"bool", 1}},
                                                     {DType::U8, {"uint8", 1}},
                                                     {DType::I8, {"int8", 1}},
                                                     {DType::U16, {"uint16", 2}},
                                                     {DType::I16, {"int16", 2}},
                                                     {DType::U32, {"uint32", 4}},
                                                     {DType::I32, {"int32", 4}},
                                                     {DType::U64, {"uint64", 8}},
                                                     {DType::I64, {"int64", 8}},
                                                     {DType::F16, {"float16", 2}},
                                                     {DType::BF16, {"bfloat16", 2}},
                                                     {DType::F32, {"float32", 4}},
                                                     {DType::F64, {"float64", 8}}});

/// All ones or all zeros. Choosing by a mask keeps branches out of a loop, so that it vectorises.
constexpr int32_t mask_if(bool condition) { return -static_cast<int32_t>(condition); }

/// A 16-bit IEEE-style float with `Fraction` bits after the point.
template <int Fraction>
struct ShortFloat {
  static constexpr int kTopExponent = (1 << (15 - Fraction)) - 1;
  static constexpr int kBias = kTopExponent / 2;
  static constexpr int kInfinity = kTopExponent << Fraction;

  uint16_t bits;

  static ShortFloat nearest(double value) {
    const auto high = static_cast<int32_t>(std::bit_cast<uint64_t>(value) >> 32);
    const int32_t exponent = std::min(std::max((high >> 20 & 0x7ff) - 1023, 1 - kBias), kBias + 1);
    // Adding a number whose last place is the result's makes the processor round, and leaves the significand there.
    const auto rounder = std::bit_cast<double>(static_cast<uint64_t>(exponent + 1023 + 52 - Fraction) << 52);
    const auto significand = static_cast<int32_t>(std::bit_cast<uint64_t>(std::abs(value) + rounder));
    // The significand's leading one, or a carry from rounding, moves into the exponent field.
    const int32_t too_large = mask_if(exponent > kBias);
    const int32_t finite = ((exponent + kBias - 1) << Fraction) + (significand & ~too_large);
    const int32_t special = kInfinity | (mask_if(std::isnan(value)) & 1 << (Fraction - 1));
    return {static_cast<uint16_t>((high >> 16 & 0x8000) | (finite & ~too_large) | (special & too_large))};
  }

  explicit operator float() const {
    if constexpr (kBias == 127) return std::bit_cast<float>(static_cast<uint32_t>(bits) << 16);
    constexpr int32_t kRebias = (127 - kBias) << 23;
    const int32_t rest = bits & 0x7fff;
    const int32_t subnormal = mask_if(rest < 1 << Fraction);
    // A subnormal is read with a leading one, which is then taken away.
    const int32_t leading_one = subnormal & (kRebias + (1 << 23));
    const int32_t widened =
        (rest << (23 - Fraction)) + kRebias + (mask_if(rest >= kInfinity) & kRebias) + (subnormal & 1 << 23);
    const float magnitude = std::bit_cast<float>(widened) - std::bit_cast<float>(leading_one);
    return std::bit_cast<float>(std::bit_cast<uint32_t>(magnitude) | (bits & 0x8000U) << 16);
  }
};

using Float16 = ShortFloat<10>;
using BFloat16 = ShortFloat<7>;

template <typename Stored, typename Value>
void widen(const std::byte* source, std::span<Value> values) {
  for (size_t i = 0; i < values.size(); ++i) values[i] = static_cast<Value>(load<Stored>(source + i * sizeof(Stored)));
}

template <typename Short, typename Value>
void widen_short(const std::byte* source, std::span<Value> values) {
  for (size_t i = 0; i < values.size(); ++i) values[i] = static_cast<float>(Short{load<uint16_t>(source + 2 * i)});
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
    case DType::F16: return widen_short<Float16>(source, values);
    case DType::BF16: return widen_short<BFloat16>(source, values);
    case DType::F32: return widen<float>(source, values);
    case DType::F64: return widen<double>(source, values);
  }
}

template <typename Value, typename Round>
void narrow(std::span<const Value> values, std::byte* destination, Round round) {
  for (size_t i = 0; i < values.size(); ++i) store(destination + i * sizeof(decltype(round(0.0F))), round(values[i]));
}

using convoy::nearest_bfloat16;

uint16_t nearest_bfloat16(double value) { return BFloat16::nearest(value).bits; }

template <typename Value>
void encode_as(std::span<const Value> values, DType dtype, std::byte* destination) {
  switch (dtype) {
    case DType::F16: return narrow(values, destination, [](double value) { return Float16::nearest(value).bits; });
    case DType::BF16: return narrow(values, destination, [](Value value) { return nearest_bfloat16(value); });
    case DType::F32: return narrow(values, destination, [](double value) { return static_cast<float>(value); });
    default: return narrow(values, destination, [](double value) { return value; });
  }
}

CONVOY_VECTOR_CLONES void encode_doubles(std::span<const double> values, DType dtype, std::byte* destination) {
  encode_as(values, dtype, destination);
}

CONVOY_VECTOR_CLONES void encode_floats(std::span<const float> values, DType dtype, std::byte* destination) {
  encode_as(values, dtype, destination);
}

}  // namespace

int64_t size_of(DType dtype) { return kDTypes.at(static_cast<size_t>(dtype)).size; }

bool is_floating(DType dtype) { return is_one_of(dtype, DType::F16, DType::BF16, DType::F32, DType::F64); }

std::string_view dtype_name(DType dtype) { return kDTypes.at(static_cast<size_t>(dtype)).name; }

std::optional<DType> dtype_named(std::string_view name) {
  for (size_t i = 0; i < kDTypes.size(); ++i) {
    if (kDTypes[i].name == name) return static_cast<DType>(i);
  }
  return std::nullopt;
}

CONVOY_VECTOR_CLONES void decode_values(DType dtype, const std::byte* source, std::span<float> values) {
  decode_as(dtype, source, values);
}

CONVOY_VECTOR_CLONES void decode_values(DType dtype, const std::byte* source, std::span<double> values) {
  decode_as(dtype, source, values);
}

void encode_values(std::span<const double> values, DType dtype, std::byte* destination) {
  ensure(is_floating(dtype), "only floating-point values are encoded");
  encode_doubles(values, dtype, destination);
}

void encode_values(std::span<const float> values, DType dtype, std::byte* destination) {
  ensure(is_floating(dtype), "only floating-point values are encoded");
  encode_floats(values, dtype, destination);
}

}  // namespace convoy
