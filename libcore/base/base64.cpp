#include "base/base64.h"

#include <array>
#include <cstdint>

namespace convoy {
namespace {

constexpr std::string_view kBase64Digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

}  // namespace

std::string to_base64(ByteView bytes) {
  std::string text;
  uint32_t bits = 0;
  int held = 0;
  for (const std::byte byte : bytes) {
    bits = bits << 8 | static_cast<uint32_t>(byte);
    for (held += 8; held >= 6; held -= 6) text += kBase64Digits[bits >> (held - 6) & 63];
  }
  if (held > 0) text += kBase64Digits[bits << (6 - held) & 63];
  while (text.size() % 4 != 0) text += '=';
  return text;
}

std::optional<Bytes> from_base64(std::string_view text) {
  std::array<uint8_t, 256> values{};  // each digit's value plus one; 0 for any other character
  for (size_t i = 0; i < kBase64Digits.size(); ++i) values.at(kBase64Digits[i]) = i + 1;
  Bytes bytes;
  uint32_t bits = 0;
  int held = 0;
  for (const unsigned char digit : text.substr(0, text.find_last_not_of('=') + 1)) {
    if (values.at(digit) == 0) return std::nullopt;
    bits = bits << 6 | (values.at(digit) - 1);
    if ((held += 6) >= 8) bytes.push_back(static_cast<std::byte>(bits >> (held -= 8)));
  }
  return bytes;
}

}  // namespace convoy
