#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"

namespace convoy {

/// Converts text to UTF-8 with iconv, a piece at a time.
class TextDecoder {
 public:
  /// `encoding` is one of iconv's names. Throws a usage Error if there is no such encoding.
  explicit TextDecoder(const std::string& encoding);
  ~TextDecoder();
  TextDecoder(const TextDecoder&) = delete;
  TextDecoder& operator=(const TextDecoder&) = delete;

  /// Appends to `text` as much of `bytes` as can be converted, and returns the rest of `bytes`. The rest is empty, or
  /// starts with an invalid or incomplete character.
  std::string_view decode(std::string_view bytes, std::string& text);

 private:
  void* converter_;
};

struct ByteOrderMark {
  std::string_view bytes;
  const char* encoding;
};

/// The byte-order mark that `start` begins with, if any.
std::optional<ByteOrderMark> find_byte_order_mark(std::string_view start);

/// Converts `bytes` to UTF-8. The source encoding is that of the byte-order mark, or else `encoding`, or else UTF-8.
/// Throws encoding_error() if the bytes are not valid in that encoding.
std::string decode_text(std::string_view bytes, const std::string& encoding = {});

/// The Error for `bytes` that are not valid in `encoding`; an empty `encoding` means UTF-8. The message names no file,
/// so the caller adds one with Error::at().
Error encoding_error(std::string_view bytes, const std::string& encoding);

}  // namespace convoy
