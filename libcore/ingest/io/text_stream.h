#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "ingest/io/input_stream.h"

namespace convoy {

/// Converts `stream` to UTF-8, without a byte-order mark. The source's encoding is that of its mark, else `encoding`,
/// else UTF-8. Reading throws Error, with the file and the line, at the first invalid bytes.
InputStream decode_stream(InputStream stream, const std::string& encoding);

/// Reads lines that end in LF, CRLF or CR. The text is decoded as by decode_stream().
class TextLines {
 public:
  explicit TextLines(InputStream stream, const std::string& encoding = {});

  const std::string& name() const { return stream_.name(); }

  /// The number of the line last read, from 1.
  int64_t number() const { return number_; }

  /// The next line without its ending, valid until the next call. Throws Error for a line of over 64 MiB.
  std::optional<std::string_view> next();

 private:
  bool read_more();

  InputStream stream_;
  std::string text_;
  size_t used_ = 0;
  bool after_return_ = false;
  int64_t number_ = 0;
};

/// Appends `more` to `text`, with each CRLF as a line feed.
void append_with_line_feeds(std::string& text, std::string_view more);

/// Parses the whole of `text` as a number, which may have a plus sign, or be infinite or NaN.
std::optional<double> parse_real(std::string_view text);

}  // namespace convoy
