#include "ingest/table/text_decoder.h"

#include <algorithm>

#include "base/encoding.h"

namespace convoy {
namespace {

class Utf16Source final : public ByteSource {
 public:
  Utf16Source(InputStream stream, bool big_endian) : stream_(std::move(stream)), big_endian_(big_endian) {}

  size_t read_some(std::span<std::byte> buffer) override {
    if (used_ == decoded_.size()) decode_more();
    const size_t count = std::min(buffer.size(), decoded_.size() - used_);
    std::memcpy(buffer.data(), decoded_.data() + used_, count);
    used_ += count;
    return count;
  }

 private:
  void decode_more() {
    constexpr size_t kPieceBytes = size_t{1} << 16;
    std::string_view piece = stream_.peek(kPieceBytes);
    const bool splits_pair = piece.size() == kPieceBytes && (piece[kPieceBytes - (big_endian_ ? 2 : 1)] & 0xfc) == 0xd8;
    if (splits_pair) piece.remove_suffix(2);
    decoded_ = transcode(piece, big_endian_ ? "UTF-16BE" : "UTF-16LE");
    used_ = 0;
    Bytes taken(piece.size());
    stream_.read(taken);
  }

  InputStream stream_;
  bool big_endian_;
  std::string decoded_;
  size_t used_ = 0;
};

bool skip_byte_order_mark(InputStream& stream, std::string_view mark) {
  if (stream.peek(mark.size()) != mark) return false;
  Bytes taken(mark.size());
  stream.read(taken);
  return true;
}

/// Whether the text starts with Latin letters in UTF-16, whose zero bytes are at `parity`.
bool is_unmarked_utf16(std::string_view start, size_t parity) {
  for (size_t i = 0; i < start.size(); ++i) {
    if ((start[i] == 0) != (i % 2 == parity)) return false;
  }
  return start.size() >= 4;
}

}  // namespace

InputStream decode_table_text(InputStream stream) {
  if (skip_byte_order_mark(stream, "\xef\xbb\xbf")) return stream;
  const bool little_endian = skip_byte_order_mark(stream, "\xff\xfe") || is_unmarked_utf16(stream.peek(8), 1);
  if (!little_endian && !skip_byte_order_mark(stream, "\xfe\xff") && !is_unmarked_utf16(stream.peek(8), 0)) {
    return stream;
  }
  std::string name = stream.name();
  return {std::make_unique<Utf16Source>(std::move(stream), !little_endian), std::move(name)};
}

}  // namespace convoy
