#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <string>

#include "base/bytes.h"
#include "base/dtype.h"
#include "base/shape.h"

namespace convoy {

/// The start of a NumPy .npy file. The values follow it, with the last axis varying fastest, or the first if
/// `is_fortran`.
inline std::string npy_header(DType dtype, const Shape& shape, bool is_fortran = false) {
  const std::string_view name = dtype_name(dtype);
  const char letter = dtype == DType::Bool ? 'b' : name[0];
  std::string text =
      fmt::format("{{'descr': '{}{}{}', 'fortran_order': {}, 'shape': ({},), }}", size_of(dtype) == 1 ? '|' : '<',
                  letter, size_of(dtype), is_fortran ? "True" : "False", fmt::join(shape, ", "));
  constexpr int64_t kPrefixBytes = 10;
  text.resize(round_up(kPrefixBytes + std::ssize(text) + 1, 64) - kPrefixBytes, ' ');
  text.back() = '\n';
  return fmt::format("\x93NUMPY\x01{}{}{}", '\0', text_of(bytes_of_value(static_cast<uint16_t>(text.size()))), text);
}

}  // namespace convoy
