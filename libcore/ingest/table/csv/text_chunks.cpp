#include "ingest/table/csv/text_chunks.h"

#include <algorithm>

namespace convoy {

bool TextChunks::next(std::string& text) {
  constexpr size_t kChunkBytes = size_t{512} << 10;
  if (ended_) return false;
  size_t filled = unfinished_row_.size();
  text.resize(filled + kChunkBytes);
  unfinished_row_.copy(text.data(), filled);
  while (true) {
    filled += stream_.read(std::as_writable_bytes(std::span(text)).subspan(filled));
    const bool is_all = stream_.peek(1).empty();
    const size_t whole = is_all ? 0 : whole_rows_size(text, delimiter_);
    if (whole > 0) {
      unfinished_row_.assign(text, whole);
      text.resize(whole);
      return true;
    }
    if (is_all || filled > kMaxTableRowBytes) break;
    text.resize(std::min(2 * filled, kMaxTableRowBytes + 1));
  }
  ended_ = true;
  text.resize(filled);
  if (filled > kMaxTableRowBytes) text.back() = '.';  // a blank row would pass unseen, and hide the rest of the file
  return filled > 0;
}

}  // namespace convoy
