#include "ingest/table/csv/row_scanner.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "ingest/io/text_stream.h"
#include "ingest/table/short_number.h"

namespace convoy {
namespace {

constexpr size_t kNoPlace = std::string_view::npos;

bool is_line_break(char letter) { return letter == '\n' || letter == '\r'; }

/// Control characters count: fixed-width exports pad with NUL, and DOS ends a file with Ctrl-Z.
bool is_cell_padding(char letter) { return static_cast<unsigned char>(letter) <= ' '; }

bool is_leading_padding(char letter, char delimiter) {
  return is_cell_padding(letter) && !is_line_break(letter) && (letter != delimiter || delimiter == ' ');
}

std::string_view without_end_padding(const char* begin, const char* end) {
  while (end > begin && is_cell_padding(end[-1])) --end;
  return {begin, static_cast<size_t>(end - begin)};
}

/// The quote that closes a field whose content starts at `from`.
size_t find_closing_quote(std::string_view text, size_t from) {
  size_t quote = text.find('"', from);
  while (quote != kNoPlace && quote + 1 < text.size() && text[quote + 1] == '"') quote = text.find('"', quote + 2);
  return quote;
}

bool quote_opens_field(std::string_view text, size_t quote, char delimiter) {
  while (quote > 0 && is_leading_padding(text[quote - 1], delimiter)) {
    if (delimiter == ' ' && (text[quote - 1] == ' ' || text[quote - 1] == '\t')) return true;
    --quote;
  }
  return quote == 0 || text[quote - 1] == delimiter || is_line_break(text[quote - 1]);
}

}  // namespace

inline void RowScanner::skip_padding() {
  while (at_ < end_ && is_leading_padding(*at_, delimiter_)) ++at_;
}

inline void RowScanner::skip_to_field_end() {
  const char other = delimiter_ == ' ' ? '\t' : delimiter_;
  const char* at = at_;
  for (; end_ - at >= 8; at += 8) {
    uint64_t word = 0;
    std::memcpy(&word, at, 8);
    const uint64_t stops = bytes_equal_to(word, delimiter_) | bytes_equal_to(word, other) | bytes_equal_to(word, '\n') |
                           bytes_equal_to(word, '\r');
    if (stops != 0) {
      at_ = at + std::countr_zero(stops) / 8;
      return;
    }
  }
  while (at < end_ && *at != delimiter_ && *at != other && !is_line_break(*at)) ++at;
  at_ = at;
}

bool RowScanner::next(Cells& cells) {
  while (at_ < end_) {
    row_line_ = lines_;
    row_offset_ = offset();
    fault_ = QuoteFault::None;
    if (scan_row(cells) || fault_ != QuoteFault::None) return true;
  }
  return false;
}

bool RowScanner::scan_row(Cells& cells) {
  cells.clear();
  bool has_value = false;
  while (true) {
    skip_padding();
    const char* start = at_;
    std::string_view cell;
    if (at_ < end_ && *at_ == '"' && has_quoting_) {
      cell = scan_quoted(cells.size());
      // An empty text in a table of one column is written as "", so that it differs from a blank line.
      has_value |= cells.empty() && std::ranges::count(verbatim_, 0) > 0 && (at_ == end_ || is_line_break(*at_));
    } else {
      skip_to_field_end();
      cell = without_end_padding(start, at_);
    }
    has_value |= !cell.empty();
    const bool is_last = at_ == end_ || is_line_break(*at_);
    const bool is_trailing_space = is_last && delimiter_ == ' ' && at_ == start;
    if (!is_trailing_space && cells.size() <= kMaxTableColumns) cells.emplace_back(cell.data(), cell.size());
    if (is_last) break;
    ++at_;
  }
  if (at_ < end_) {
    at_ += *at_ == '\r' && at_ + 1 < end_ && at_[1] == '\n' ? 2 : 1;
    ++lines_;
  }
  return has_value;
}

std::string_view RowScanner::scan_quoted(size_t column) {
  const std::string_view rest(at_, end_ - at_);
  const size_t closing = find_closing_quote(rest, 1);
  if (closing == kNoPlace) {
    fault_ = QuoteFault::Unclosed;
    at_ = end_;
    return rest;
  }
  const int64_t first_line = lines_;
  bool has_quotes = false;
  for (size_t i = 1; i < closing; ++i) {
    lines_ += rest[i] == '\n' || (rest[i] == '\r' && rest[i + 1] != '\n') ? 1 : 0;
    has_quotes |= rest[i] == '"';
  }
  const char* after = at_ += closing + 1;
  skip_to_field_end();
  if (!without_end_padding(after, at_).empty()) {  // as in: "Weird Al" Yankovic
    if (lines_ > first_line) fault_ = QuoteFault::Stray;
    return without_end_padding(rest.data(), at_);
  }
  std::string_view cell = without_end_padding(rest.data() + 1, rest.data() + closing);
  while (!cell.empty() && is_cell_padding(cell.front())) cell.remove_prefix(1);
  if (std::ranges::count(verbatim_, column) > 0) {
    cell = rest.substr(1, closing - 1);
    if (cell.find('\r') != kNoPlace) {
      append_with_line_feeds(unescaped_.emplace_back(), cell);
      cell = unescaped_.back();
    }
  }
  if (!has_quotes) return cell;
  std::string& plain = unescaped_.emplace_back();
  plain.reserve(cell.size());
  for (size_t i = 0; i < cell.size(); i += cell[i] == '"' ? 2 : 1) plain += cell[i];
  return plain;
}

size_t whole_rows_size(std::string_view text, CsvSyntax syntax) {
  if (text.ends_with('\r')) text.remove_suffix(1);  // its LF may be still to come
  size_t size = 0;
  for (size_t from = 0; from < text.size();) {
    size_t opening = syntax.has_quoting ? text.find('"', from) : kNoPlace;
    while (opening != kNoPlace && !quote_opens_field(text, opening, syntax.delimiter))
      opening = text.find('"', opening + 1);
    for (size_t end = opening == kNoPlace ? text.size() : opening; end > from; --end) {
      if (!is_line_break(text[end - 1])) continue;
      size = end;
      break;
    }
    const size_t closing = opening == kNoPlace ? kNoPlace : find_closing_quote(text, opening + 1);
    if (closing == kNoPlace) break;
    from = closing + 1;
  }
  return size;
}

bool TextChunks::next(std::string& text) {
  constexpr size_t kChunkBytes = size_t{512} << 10;
  if (ended_) return false;
  size_t filled = unfinished_row_.size();
  text.resize(filled + kChunkBytes);
  unfinished_row_.copy(text.data(), filled);
  while (true) {
    filled += stream_.read(std::as_writable_bytes(std::span(text)).subspan(filled));
    const bool is_all = stream_.peek(1).empty();
    const size_t whole = is_all ? 0 : whole_rows_size(text, syntax_);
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
