#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <optional>
#include <string_view>

#include "base/bytes.h"

namespace convoy {

/// A 64-bit word with 1 in each byte.
constexpr uint64_t kEachByte = 0x0101010101010101;

/// Returns a mask whose lowest set bit is in the first byte of `word` that equals `letter`, or 0 if none does.
inline uint64_t bytes_equal_to(uint64_t word, char letter) {
  const uint64_t difference = word ^ (kEachByte * static_cast<unsigned char>(letter));
  return (difference - kEachByte) & ~difference & (kEachByte * 0x80);
}

/// Parses a number such as -12.375, of up to eight characters after its sign. Returns nothing for any other text.
///
/// Most cells are of this kind. A loop over the digits would mispredict its end in nearly every cell, so this takes
/// them as one 64-bit word. It rounds correctly, since the digits and the power of ten are both exact in a double.
inline std::optional<double> parse_short_number(std::string_view text, char decimal) {
  if (text.empty()) return std::nullopt;
  const auto sign = static_cast<size_t>(text[0] == '-');
  const std::byte* bytes = bytes_of(text).data() + sign;
  const size_t size = text.size() - sign;
  if (size == 0 || size > 8) return std::nullopt;

  // Loads that overlap, so that none reads past the text.
  const auto byte_at = [&](size_t i) { return uint64_t{load<uint8_t>(bytes + i)} << (8 * i); };
  uint64_t word = size >= 4 ? load<uint32_t>(bytes) | uint64_t{load<uint32_t>(bytes + size - 4)} << (8 * (size - 4))
                            : byte_at(0) | byte_at(size / 2) | byte_at(size - 1);
  word = (word ^ (kEachByte * '0')) << (8 * (8 - size));  // each byte is a digit's value, with zeros leading

  int decimals = 0;
  if (const uint64_t marks = bytes_equal_to(word, static_cast<char>(decimal ^ '0')); marks != 0 && size > 1) {
    const int place = std::countr_zero(marks) / 8;
    const uint64_t before = (uint64_t{1} << (8 * place)) - 1;
    word = (word & (~before << 8)) | (word & before) << 8;
    decimals = 7 - place;
  }
  const bool has_byte_over_9 = (((word + kEachByte * (0x7f - 9)) | word) & (kEachByte * 0x80)) != 0;
  if (has_byte_over_9) return std::nullopt;

  // Digits join into pairs, pairs into fours, and fours into the whole.
  word = (word * 10 + (word >> 8)) & 0x00ff00ff00ff00ff;
  word = (word * 100 + (word >> 16)) & 0x0000ffff0000ffff;
  const auto digits = static_cast<uint32_t>(word * 10000 + (word >> 32));
  static constexpr std::array<double, 8> kPowers{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7};
  static constexpr std::array<double, 2> kSigns{1, -1};
  return digits / kPowers[decimals] * kSigns[sign];
}

}  // namespace convoy
