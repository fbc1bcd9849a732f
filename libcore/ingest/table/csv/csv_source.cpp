#include "ingest/table/csv/csv_source.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "ingest/io/text_stream.h"
#include "ingest/table/csv/dialect.h"
#include "ingest/table/csv/row_scanner.h"
#include "ingest/table/header_finder.h"
#include "ingest/table/table_file.h"

namespace convoy {
namespace {

constexpr size_t kTableHeadRows = 2000;

/// The error for a row that hides where the next one starts, and so cannot be skipped.
std::optional<Error> fatal_row_problem(const RowScanner& scanner) {
  const bool is_overlong = scanner.offset() - scanner.row_offset() > kMaxTableRowBytes;
  if (scanner.fault() != QuoteFault::None) {
    return Error(
        scanner.fault() == QuoteFault::Stray ? "a quote opens here, and closes in the middle of a later field"
        : is_overlong                        ? "a quote opens here, and does not close within 16 MiB"
                                             : "a quote opens here, and never closes",
        "close it; a quote inside a quoted field is written twice. If quotes are only text here, pass --quoting none");
  }
  if (is_overlong) return Error("the row is over 16 MiB, which is the limit", "check that this is a table");
  return std::nullopt;
}

/// Whether a row of several lines would be as many whole rows if its quotes were text, as they are in many TSV files.
bool may_be_several_rows(std::string_view row, size_t width) {
  while (row.ends_with('\n') || row.ends_with('\r')) row.remove_suffix(1);
  if (row.find('\n') == std::string_view::npos) return false;
  return std::ranges::all_of(split(row, '\n'), [&](std::string_view line) {
    return static_cast<size_t>(std::ranges::count(line, '\t')) + 1 == width;
  });
}

class CsvBatch final : public RowBatch {
 public:
  CsvBatch(std::string text, CsvSyntax syntax, bool doubts_quotes, std::span<const CellUse> uses)
      : text_(std::move(text)),
        scanner_(text_, syntax),
        delimiter_(syntax.delimiter),
        doubts_quotes_(doubts_quotes),
        width_(uses.size()) {
    for (size_t column = 0; column < width_; ++column) {
      if (uses[column] == CellUse::Verbatim) scanner_.keep_verbatim(column);
    }
  }

  bool next(SourceRow& row) override {
    if (!scanner_.next(row.cells)) return false;
    row.line = scanner_.row_line();
    row.problem = fatal_row_problem(scanner_);
    const std::string_view whole = std::string_view(text_).substr(0, scanner_.offset()).substr(scanner_.row_offset());
    if (!row.problem && doubts_quotes_ && may_be_several_rows(whole, width_)) {
      row.problem = Error("a quote opens here and closes on a later line, but each of those lines could be a row",
                          "pass --quoting none if quotes are only text, or --quoting csv if this is one row");
    }
    row.is_fatal = row.problem.has_value();
    if (!row.is_fatal && row.cells.size() != width_) row.problem = width_problem(row.cells);
    return true;
  }

  int64_t lines() const override { return scanner_.lines(); }
  size_t bytes() const override { return text_.size(); }

 private:
  std::optional<Error> width_problem(const Cells& cells) const {
    const bool is_short = cells.size() < width_;
    if (!is_short && std::ranges::all_of(std::span(cells).subspan(width_), &std::string_view::empty)) return {};
    return Error(
        fmt::format("it has {}, but the table has {}; it starts with {}", count_text(std::ssize(cells), "field"),
                    count_text(static_cast<int64_t>(width_), "column"), in_quotes(cells[0])),
        fmt::format("{}, or pass --delimiter if {} do not separate the fields",
                    is_short ? "complete or remove the row" : "quote the fields that hold the separator",
                    delimiter_name(delimiter_)));
  }

  std::string text_;
  RowScanner scanner_;
  char delimiter_;
  bool doubts_quotes_;
  size_t width_;
};

bool has_total_category(const Schema& like) {
  const auto has_it = [](const Column& column) { return std::ranges::any_of(column.categories, is_word_for_total); };
  return std::ranges::any_of(like.input().columns, has_it) ||
         std::ranges::any_of(like.targets.names, is_word_for_total);
}

/// The offset of the last row of `text`, if that is a row of totals: it has "Total" in a column where no other row
/// does, and otherwise only numbers.
std::optional<size_t> find_total_row(std::string_view text, CsvSyntax csv, const CellSyntax& syntax) {
  RowScanner scanner(text, csv);
  HeadRows::Row last;
  for (Cells cells; scanner.next(cells);) {
    last.offset = scanner.row_offset();
    std::swap(last.cells, cells);
  }
  const auto total = std::ranges::find_if(last.cells, is_word_for_total);
  const auto is_other_word = [&](std::string_view cell) {
    return cell != *total && !syntax.is_missing_number(cell) && !syntax.is_number(cell) && !syntax.quantity(cell);
  };
  if (last.offset == 0 || last.filled() < 2 || total == last.cells.end() ||
      std::ranges::any_of(last.cells, is_other_word))
    return std::nullopt;
  const size_t column = total - last.cells.begin();
  RowScanner above(text.substr(0, last.offset), csv);
  for (Cells cells; above.next(cells);) {
    if (column < cells.size() && cells[column] == *total) return std::nullopt;
  }
  return last.offset;
}

/// Whole lines, and enough of them to compare even if they are very long.
std::string_view peek_table_head(InputStream& stream) {
  constexpr int64_t kEnoughLineBreaks = 16;
  for (size_t size = size_t{1} << 20;; size *= 2) {
    const std::string_view text = stream.peek(size);
    if (text.size() < size) return text;
    const int64_t breaks = std::ranges::count(text, '\n') + std::ranges::count(text, '\r');
    if (breaks < kEnoughLineBreaks && size <= kMaxTableRowBytes) continue;
    const size_t last = text.find_last_of("\r\n", size - 2);
    return last == std::string_view::npos ? text : text.substr(0, last + (text.substr(last) == "\r\n" ? 2 : 1));
  }
}

class CsvSource final : public TableSource {
 public:
  CsvSource(const StreamOpener& open, const ShardOptions& options) : missing_(options.missing_lists()) {
    InputStream stream = decode_stream(open(), options.encoding);
    name_ = stream.name();
    const std::string_view text = peek_table_head(stream);
    if (text.substr(0, text.find_first_of("\r\n")).find('\0') < 8) {
      throw Error(fmt::format("{}: it has zero bytes, as UTF-16 without a byte-order mark does", place(1)),
                  "pass --encoding UTF-16LE or --encoding UTF-16BE, or save it as CSV in UTF-8");
    }
    const CsvSyntax csv{choose_delimiter(text, options), options.quoting != Quoting::None};
    const char given = decimal_option(options);
    Bytes skipped(find_start(text, csv, CellSyntax(given, missing_), options));
    const auto find_mark = [open, csv, encoding = options.encoding, search = decimal_search(options)] {
      TextChunks again(decode_stream(open(), encoding), csv);
      return find_decimal_mark(again, search);
    };
    decimal_ = given != 0 ? std::make_shared<DecimalMark>(given) : std::make_shared<DecimalMark>(find_mark);
    knows_total_ = !options.text.empty() || (options.like && has_total_category(*options.like));
    stream.read(skipped);
    chunks_.emplace(std::move(stream), csv);
  }

  const std::string& name() const override { return name_; }
  std::vector<std::string> column_names() const override { return start_.columns; }
  bool has_header() const override { return start_.has_header; }
  std::shared_ptr<DecimalMark> decimal_mark() const override { return decimal_; }
  std::string place(int64_t line) const override { return fmt::format("{}, line {}", name_, line); }
  int64_t first_line() const override { return first_line_; }

  std::string describe() const override {
    const std::string separated = fmt::format(" separated by {}", delimiter_name(chunks_->syntax().delimiter));
    return fmt::format(
        "{}, {} line {}{}{}{}", start_.columns.size() > 1 ? separated : "",
        has_header() ? "with a header on" : "with no header, from", start_line_,
        start_.unit_rows > 0 ? fmt::format("; the data start on line {}, below units or more names", first_line_) : "",
        decimal_->known() == ',' ? "; decimal commas" : "",
        has_total_ ? "; its last row is a total, and is left out" : "");
  }

  std::unique_ptr<RowBatch> next_batch(std::span<const CellUse> uses) override {
    std::string text;
    if (!chunks_->next(text)) return nullptr;
    if (chunks_->ended()) {
      // A table that was pasted from Markdown ends with a fence. The opening one passes for a title.
      const size_t last_line = text.find_last_of("\r\n", text.find_last_not_of("\r\n ")) + 1;
      if (start_line_ > 1 && trim(std::string_view(text).substr(last_line)) == "```") text.resize(last_line);
      if (const std::optional<size_t> total = find_total_row(text, chunks_->syntax(), CellSyntax('\0', missing_));
          total && !knows_total_) {
        text.resize(*total);
        has_total_ = true;
      }
    }
    return std::make_unique<CsvBatch>(std::move(text), chunks_->syntax(), doubts_quotes_, uses);
  }

 private:
  DecimalSearch decimal_search(const ShardOptions& options) const {
    std::set<std::string> unread;
    for (const auto& lists :
         {options.drop, options.categorical, options.text, std::vector{options.id, options.group}}) {
      for (const std::string& list : lists) {
        for (const std::string_view name : split(list, ',')) unread.insert(loose_column_name(name));
      }
    }
    unread.erase("");
    DecimalSearch search{.first_line = first_line_, .missing = missing_};
    for (const std::string& name : start_.columns) {
      const std::string number = std::to_string(search.is_unread.size() + 1);
      search.is_unread.push_back(!unread.empty() && unread.contains(name.empty() ? number : loose_column_name(name)));
    }
    search.remembered = options.earlier_decimal.empty() && options.like ? options.like->settings.decimal[0]
                                                                        : options.earlier_decimal[0];
    return search;
  }

  /// Returns the bytes before the first row of data.
  size_t find_start(std::string_view text, CsvSyntax csv, const CellSyntax& syntax, const ShardOptions& options) {
    const HeadRows head(text, csv, kTableHeadRows);
    if (std::ranges::all_of(head.rows(), &HeadRows::Row::is_comment))
      throw Error(fmt::format("{} holds no rows", name_), "check that it is the file you meant");
    for (const HeadRows::Row& row : head.rows()) {
      if (row.cells.size() <= kMaxTableColumns) continue;
      throw Error(fmt::format("{}: it has over {} fields, which is the limit", place(row.line + 1),
                              count_text(kMaxTableColumns)),
                  "save so wide a table as .npy or LIBSVM");
    }
    start_ = find_table_start(head, syntax, options, name_);
    const auto shows_quoting = [&](const HeadRows::Row& row) {
      return row.end_line > row.line + 1 && row.cells.size() == start_.columns.size() &&
             !may_be_several_rows(text.substr(row.offset, row.end - row.offset), row.cells.size());
    };
    doubts_quotes_ = csv.delimiter == '\t' && !options.quoting && std::ranges::none_of(head.rows(), shows_quoting);
    const HeadRows::Row& first = head.rows()[start_.row];
    start_line_ = first.line + 1;
    const HeadRows::Row& last = head.rows()[start_.row + start_.unit_rows];
    first_line_ = has_header() ? last.end_line + 1 : start_line_;
    RowScanner scanner(text.substr(first.offset), csv);
    if (Cells cells; scanner.next(cells)) {
      if (const std::optional<Error> problem = fatal_row_problem(scanner)) throw problem->at(place(start_line_));
    }
    return has_header() ? last.end : first.offset;
  }

  std::vector<std::string> missing_;
  std::string name_;
  std::shared_ptr<DecimalMark> decimal_;
  TableStart start_;
  int64_t start_line_ = 1;
  int64_t first_line_ = 1;
  std::optional<TextChunks> chunks_;
  bool knows_total_ = false;  // --like has "Total" as a category or a class, or it may be a text
  bool has_total_ = false;
  bool doubts_quotes_ = false;
};

}  // namespace

std::unique_ptr<TableSource> open_csv(const StreamOpener& open, const ShardOptions& options) {
  return std::make_unique<CsvSource>(open, options);
}

}  // namespace convoy
