#include "ingest/io/text_stream.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/io/encoding.h"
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

}  // namespace

InputStream decode_stream(InputStream stream, const std::string& encoding) {
  std::string name = stream.name();
  return {std::make_unique<DecodedSource>(std::move(stream), encoding), std::move(name)};
}

}  // namespace convoy
