#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace convoy {

enum class DType : uint8_t { Bool, U8, I8, U16, I16, U32, I32, U64, I64, F16, BF16, F32, F64 };

int64_t size_of(DType dtype);
bool is_floating(DType dtype);

/// NumPy's name for the type, such as "uint8".
std::string_view dtype_name(DType dtype);
std::optional<DType> dtype_named(std::string_view name);

/// Converts `values.size()` elements of `dtype`, which need not be aligned.
void decode_values(DType dtype, const std::byte* source, std::span<float> values);
void decode_values(DType dtype, const std::byte* source, std::span<double> values);

/// Writes `values` as a floating-point `dtype`, each rounded to the nearest, ties to even.
void encode_values(std::span<const double> values, DType dtype, std::byte* destination);
void encode_values(std::span<const float> values, DType dtype, std::byte* destination);

}  // namespace convoy
