#pragma once

#include <bit>
#include <cmath>
#include <cstdint>

namespace convoy {

/// The bits of the nearest bfloat16, with ties to even. A bfloat16 is the upper half of a float. It has no branch, so
/// that loops over it vectorise.
inline uint16_t nearest_bfloat16(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  const uint32_t rounded = bits + 0x7fff + (bits >> 16 & 1);
  const uint32_t is_nan = -static_cast<uint32_t>(std::isnan(value));
  return static_cast<uint16_t>(((rounded & ~is_nan) | ((bits | 0x400000) & is_nan)) >> 16);
}

}  // namespace convoy
