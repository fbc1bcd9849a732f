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

  /// Adds to `text` what it can of `bytes`, and returns the rest. That starts with a character that is invalid, or cut
  /// short.
  std::string_view decode(std::string_view bytes, std::string& text);

 private:
  void* converter_;
};

struct ByteOrderMark {
  std::string_view bytes;
  const char* encoding;
};

/// The mark that `start` begins with, if any.
std::optional<ByteOrderMark> find_byte_order_mark(std::string_view start);

/// A whole text or name as UTF-8. It is in the encoding of its byte-order mark, else in `encoding`, else in UTF-8.
/// Throws Error, without a place, if it is not.
std::string decode_text(std::string_view bytes, const std::string& encoding = {});

/// The error, without a place, for `bytes` that are not valid in `encoding`. An empty `encoding` is UTF-8.
Error encoding_error(std::string_view bytes, const std::string& encoding);

}  // namespace convoy
