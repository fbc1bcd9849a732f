#include "ingest/table/table_file.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/encoding.h"
#include "base/text.h"
#include "ingest/table/dialect.h"
#include "ingest/table/text_decoder.h"

namespace convoy {
namespace {

constexpr size_t kTableChunkBytes = size_t{512} << 10;
constexpr size_t kTableHeadRows = 2000;

bool is_overlong_row(const RowScanner& scanner) { return scanner.offset() - scanner.row_offset() > kMaxTableRowBytes; }

}  // namespace

TableFile::TableFile(InputStream stream, const ShardOptions& options) : stream_(decode_table_text(std::move(stream))) {
  const std::string_view text = peek_head();
  if (text.substr(0, text.find_first_of("\r\n")).find('\0') < 8) {
    throw Error(fmt::format("{} is not text in UTF-8, UTF-16 or Windows-1252", name()), "save it as CSV in UTF-8");
  }
  delimiter_ = choose_delimiter(text, options);
  const HeadRows head(text, delimiter_, kTableHeadRows);
  if (std::ranges::all_of(head.rows(), &HeadRows::Row::is_comment)) {
    throw Error(fmt::format("{} holds no rows", name()), "check that it is the file you meant");
  }
  for (const HeadRows::Row& row : head.rows()) {
    if (row.cells.size() <= kMaxTableColumns) continue;
    throw Error(
        fmt::format("{}: it has over {} fields, which is the limit", place(row.line + 1), count_text(kMaxTableColumns)),
        "save so wide a table as .npy or LIBSVM");
  }
  syntax_ = CellSyntax(choose_decimal(head, delimiter_, options, name()), options.missing_lists());
  start_ = find_table_start(head, syntax_, options, name());
  is_latin_ = !is_utf8(text);
  const HeadRows::Row& first = head.rows()[start_.row];
  RowScanner scanner(text.substr(first.offset), delimiter_);
  if (Cells cells; scanner.next(cells) && is_beyond_skipping(scanner)) {
    throw row_problem(scanner, cells)->at(place(first.line + 1));
  }
  start_line_ = first.line + 1;
  first_line_ = has_header() ? first.end_line + 1 : start_line_;
  Bytes skipped(has_header() ? first.end : first.offset);
  stream_.read(skipped);
}

/// Whole lines, and enough of them to compare even if they are very long.
std::string_view TableFile::peek_head() {
  constexpr int64_t kEnoughLineBreaks = 16;
  for (size_t size = size_t{1} << 20;; size *= 2) {
    const std::string_view text = stream_.peek(size);
    if (text.size() < size) return text;
    const int64_t breaks = std::ranges::count(text, '\n') + std::ranges::count(text, '\r');
    if (breaks < kEnoughLineBreaks && size <= kMaxTableRowBytes) continue;
    const size_t last = text.find_last_of("\r\n", size - 2);
    return last == std::string_view::npos ? text : text.substr(0, last + (text.substr(last) == "\r\n" ? 2 : 1));
  }
}

std::optional<size_t> TableFile::find_column(std::string_view name) const {
  const std::vector<std::string>& names = columns();
  if (const auto exact = std::ranges::find(names, name); exact != names.end()) return exact - names.begin();
  if (const std::optional<int64_t> number = parse_integer(name)) {
    return *number >= 1 && *number <= std::ssize(names) ? std::optional<size_t>(*number - 1) : std::nullopt;
  }
  const std::string loose = loose_column_name(name);
  if (std::ranges::count(names, loose, loose_column_name) != 1) return std::nullopt;
  return std::ranges::find(names, loose, loose_column_name) - names.begin();
}

size_t TableFile::column(std::string_view name, std::string_view option) const {
  if (const std::optional<size_t> found = find_column(name)) return *found;
  const std::optional<std::string> closest = closest_word(name, columns());
  std::string hint = fmt::format("its columns are {}", list_text(columns()));
  if (closest) hint = fmt::format("did you mean {}? {}", in_quotes(*closest), hint);
  if (!has_header())
    hint = fmt::format("it seems to have no header: give a number from 1 to {}, or pass --header", columns().size());
  if (columns().size() == 1) hint += "; if there should be more, pass --delimiter";
  throw usage_error(fmt::format("{}: {} has no column {}", option, this->name(), in_quotes(name)), hint);
}

std::vector<size_t> TableFile::columns_in(const std::vector<std::string>& lists, std::string_view option) const {
  std::vector<size_t> found;
  for (const std::string& list : lists) {
    for (const std::string_view name : split(list, ',')) found.push_back(column(trim(name), option));
  }
  return found;
}

std::string TableFile::describe() const {
  return fmt::format("{}: {} separated by {}, {} line {}{}{}", name(), count_text(std::ssize(columns()), "column"),
                     delimiter_name(delimiter_), has_header() ? "with a header on" : "with no header, from",
                     start_line_, syntax_.decimal() == ',' ? "; decimal commas" : "",
                     is_latin_ ? "; not UTF-8, so read as Windows-1252" : "");
}

bool TableFile::next(TableRow& row) {
  Cells cells;
  while (!scanner_ || !scanner_->next(cells)) {
    if (scanner_) lines_before_chunk_ += scanner_->lines();
    scanner_.reset();
    if (!next_chunk(chunk_)) return false;
    scanner_.emplace(chunk_, delimiter_);
  }
  row.line = first_line_ + lines_before_chunk_ + scanner_->row_line();
  row.problem = row_problem(*scanner_, cells);
  if (row.problem) row.problem = row.problem->at(place(row.line));
  if (is_beyond_skipping(*scanner_)) throw Error(*row.problem);
  cells.resize(columns().size());
  row.cells.resize(cells.size());
  std::ranges::transform(cells, row.cells.begin(), to_utf8);
  return true;
}

bool TableFile::next_chunk(std::string& text) {
  if (ended_) return false;
  size_t filled = unfinished_row_.size();
  // Not emptied first, since growing a string again would zero it.
  text.resize(filled + kTableChunkBytes);
  unfinished_row_.copy(text.data(), filled);
  while (true) {
    filled += stream_.read(std::as_writable_bytes(std::span(text)).subspan(filled));
    const size_t whole = filled < text.size() ? 0 : whole_rows_size(text, delimiter_);
    if (whole > 0) {
      unfinished_row_.assign(text, whole);
      text.resize(whole);
      return true;
    }
    if (filled < text.size() || filled > kMaxTableRowBytes) break;
    text.resize(std::min(2 * filled, kMaxTableRowBytes + 1));
  }
  ended_ = true;
  text.resize(filled);
  if (filled > kMaxTableRowBytes) text.back() = '.';  // a blank row would pass unseen, and hide the rest of the file
  return filled > 0;
}

std::optional<Error> TableFile::row_problem(const RowScanner& scanner, const Cells& cells) const {
  if (scanner.fault() != QuoteFault::None) {
    return Error(scanner.fault() == QuoteFault::Stray ? "a quote opens here, and closes in the middle of a later field"
                 : is_overlong_row(scanner)           ? "a quote opens here, and does not close within 16 MiB"
                                                      : "a quote opens here, and never closes",
                 "close it; a quote inside a quoted field is written twice");
  }
  if (is_overlong_row(scanner))
    return Error("the row is over 16 MiB, which is the limit", "check that this is a table");
  const size_t width = columns().size();
  const auto is_empty = [](std::string_view cell) { return cell.empty(); };
  const bool is_short = cells.size() < width;
  if (!is_short && std::all_of(cells.begin() + static_cast<ptrdiff_t>(width), cells.end(), is_empty)) return {};
  return Error(fmt::format("it has {}, but the table has {}; it starts with {}", count_text(std::ssize(cells), "field"),
                           count_text(std::ssize(columns()), "column"), in_quotes(to_utf8(cells[0]))),
               fmt::format("{}, or pass --delimiter if {} do not separate the fields",
                           is_short ? "complete or remove the row" : "quote the fields that hold the separator",
                           delimiter_name(delimiter_)));
}

bool TableFile::is_beyond_skipping(const RowScanner& scanner) {
  return scanner.fault() != QuoteFault::None || is_overlong_row(scanner);
}

std::string TableFile::place(int64_t line) const { return fmt::format("{}, line {}", name(), line); }

std::string loose_column_name(std::string_view name) {
  std::string loose;
  for (const char letter : name) {
    if (letter == ' ' || letter == '_' || letter == '-') continue;
    loose += letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
  }
  return loose;
}

}  // namespace convoy
