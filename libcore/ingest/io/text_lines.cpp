#include "ingest/io/text_lines.h"

#include <fast_float/fast_float.h>
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "ingest/io/text_stream.h"

namespace convoy {
namespace {

constexpr size_t kLinePieceBytes = size_t{1} << 16;
constexpr size_t kMaxTextLineBytes = size_t{64} << 20;

}  // namespace

TextLines::TextLines(InputStream stream, const std::string& encoding)
    : stream_(decode_stream(std::move(stream), encoding)) {}

bool TextLines::read_more() {
  std::string piece(kLinePieceBytes, '\0');
  piece.resize(stream_.read(std::as_writable_bytes(std::span(piece))));
  text_.erase(0, std::exchange(used_, 0));
  text_ += piece;
  return !piece.empty();
}

std::optional<std::string_view> TextLines::next() {
  if (used_ == text_.size() && !read_more()) return std::nullopt;
  if (std::exchange(after_return_, false) && text_[used_] == '\n') {
    ++used_;
    return next();
  }
  size_t length = 0;
  do {
    const std::string_view rest = std::string_view(text_).substr(used_);
    const auto is_ending = [](char letter) { return letter == '\n' || letter == '\r'; };
    length = std::find_if(rest.begin() + length, rest.end(), is_ending) - rest.begin();
    if (length > kMaxTextLineBytes) {
      throw Error(fmt::format("{}, line {} is over the limit of 64 MiB", name(), count_text(number_ + 1)),
                  "check that it is the file you meant");
    }
  } while (used_ + length == text_.size() && read_more());

  std::string_view line = std::string_view(text_).substr(used_, length);
  used_ += length;
  if (used_ < text_.size()) after_return_ = text_[used_++] == '\r';
  ++number_;
  // A byte-order mark may start any line, because files are joined with cat.
  if (line.starts_with("\xef\xbb\xbf")) line.remove_prefix(3);
  return line;
}

std::optional<double> parse_real(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  double value = 0;
  const auto [end, problem] = fast_float::from_chars(text.data(), text.data() + text.size(), value);
  if (problem == std::errc::invalid_argument || end != text.data() + text.size()) return std::nullopt;
  return value;
}

}  // namespace convoy
