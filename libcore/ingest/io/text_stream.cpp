#include "ingest/io/text_stream.h"

#include <fast_float/fast_float.h>
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/io/encoding.h"
#include "base/text.h"
#include "base/unicode.h"

namespace convoy {
namespace {

class DecodedSource final : public PieceSource {
 public:
  DecodedSource(InputStream stream, std::string encoding) : stream_(std::move(stream)), encoding_(std::move(encoding)) {
    if (const std::optional<ByteOrderMark> mark = find_byte_order_mark(stream_.peek(4))) {
      Bytes skipped(mark->bytes.size());
      stream_.read(skipped);
      encoding_ = mark->encoding;
    }
    if (!encoding_.empty() && encoding_ != "UTF-8") decoder_.emplace(encoding_);
  }

 private:
  static constexpr size_t kPieceBytes = size_t{1} << 16;
  static constexpr size_t kLongestCharacter = 8;

  ByteView next_piece() override {
    text_ = {};
    while (text_.empty() && !ended_) decode_piece();
    return bytes_of(text_);
  }

  void decode_piece() {
    std::copy(rest_.begin(), rest_.end(), raw_.begin());
    const size_t size = rest_.size() + stream_.read(std::as_writable_bytes(std::span(raw_)).subspan(rest_.size()));
    const std::string_view piece(raw_.data(), size);
    ended_ = size < kPieceBytes;
    decoded_.clear();
    rest_ = decoder_ ? decoder_->decode(piece, decoded_) : piece.substr(valid_utf8_size(piece));
    text_ = decoder_ ? std::string_view(decoded_) : piece.substr(0, size - rest_.size());
    count_lines();
    if (rest_.size() > (ended_ ? 0 : kLongestCharacter)) refuse();
  }

  void count_lines() {
    for (size_t at = text_.find('\n'); at != std::string_view::npos; at = text_.find('\n', at + 1)) ++line_feeds_;
    if (line_feeds_ == 0) returns_ += std::ranges::count(text_, '\r');
  }

  [[noreturn]] void refuse() const {
    constexpr size_t kShownBytes = 24;
    const std::string_view before = text_.substr(text_.find_last_of("\r\n") + 1);
    const std::string_view after = rest_.substr(0, std::min(rest_.find_first_of("\r\n"), kShownBytes));
    const std::string around =
        fmt::format("{}{}", before.substr(before.size() - std::min(before.size(), kShownBytes)), after);
    throw encoding_error(around, encoding_)
        .at(fmt::format("{}, line {}", stream_.name(), 1 + (line_feeds_ > 0 ? line_feeds_ : returns_)));
  }

  InputStream stream_;
  std::string encoding_;
  std::optional<TextDecoder> decoder_;  // unset for UTF-8, which is only checked: that is many times faster
  std::string raw_ = std::string(kPieceBytes, '\0');
  std::string decoded_;
  std::string_view text_;  // points into `raw_` or `decoded_`
  std::string_view rest_;  // the end of `raw_` that is not decoded
  bool ended_ = false;
  int64_t line_feeds_ = 0;
  int64_t returns_ = 0;
};

constexpr size_t kLinePieceBytes = size_t{1} << 16;
constexpr size_t kMaxTextLineBytes = size_t{64} << 20;

}  // namespace

InputStream decode_stream(InputStream stream, const std::string& encoding) {
  std::string name = stream.name();
  return {std::make_unique<DecodedSource>(std::move(stream), encoding), std::move(name)};
}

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

void append_with_line_feeds(std::string& text, std::string_view more) {
  for (size_t at = more.find("\r\n"); at != std::string_view::npos; at = more.find("\r\n")) {
    text += more.substr(0, at);
    more.remove_prefix(at + 1);
  }
  text += more;
}

std::optional<double> parse_real(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  double value = 0;
  const auto [end, problem] = fast_float::from_chars(text.data(), text.data() + text.size(), value);
  if (problem == std::errc::invalid_argument || end != text.data() + text.size()) return std::nullopt;
  return value;
}

}  // namespace convoy
