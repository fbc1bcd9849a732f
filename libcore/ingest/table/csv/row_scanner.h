#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>

#include "ingest/io/input_stream.h"
#include "ingest/table/table_source.h"

namespace convoy {

enum class QuoteFault : uint8_t {
  None,
  Stray,     ///< a quote ran over a line break, and closed in the middle of a field
  Unclosed,  ///< the text ended inside quotes
};

struct CsvSyntax {
  char delimiter = ',';
  bool has_quoting = true;  ///< Without it, a quote is a letter like any other.
};

/// Splits text into rows of cells as RFC 4180 does. Lines may also end in LF or CR alone, a quote is special only at
/// the start of a field, and cells lose their padding. A space as the delimiter stands for any run of spaces and tabs.
class RowScanner {
 public:
  /// The cells stay valid as long as both `text` and the scanner do.
  RowScanner(std::string_view text, CsvSyntax syntax)
      : begin_(text.data()),
        at_(begin_),
        end_(begin_ + text.size()),
        delimiter_(syntax.delimiter),
        has_quoting_(syntax.has_quoting) {}

  /// Makes the quoted cells of this column keep their padding, with each CRLF as a line feed.
  void keep_verbatim(size_t column) { verbatim_.push_back(column); }

  /// Reads the next row that has a value, and keeps at most kMaxTableColumns + 1 cells. Returns false at the end.
  bool next(Cells& cells);

  /// These describe the row last read: the line breaks before it, where it starts, and what is wrong with its quotes.
  int64_t row_line() const { return row_line_; }
  size_t row_offset() const { return row_offset_; }
  QuoteFault fault() const { return fault_; }

  /// The numbers of line breaks and of bytes scanned so far.
  int64_t lines() const { return lines_; }
  size_t offset() const { return at_ - begin_; }

 private:
  bool scan_row(Cells& cells);
  void skip_padding();
  void skip_to_field_end();
  std::string_view scan_quoted(size_t column);

  const char* begin_;
  const char* at_;
  const char* end_;
  char delimiter_;
  bool has_quoting_;
  int64_t lines_ = 0;
  int64_t row_line_ = 0;
  size_t row_offset_ = 0;
  QuoteFault fault_ = QuoteFault::None;
  std::deque<std::string> unescaped_;
  std::vector<size_t> verbatim_;
};

/// The size in bytes of the rows that are surely complete in `text`, which starts with a row. Much faster than a scan.
size_t whole_rows_size(std::string_view text, CsvSyntax syntax);

/// Cuts the text of a table into chunks of whole rows, each for a RowScanner. The cuts depend on the text alone.
class TextChunks {
 public:
  /// `stream` is at the start of a row.
  TextChunks(InputStream stream, CsvSyntax syntax) : stream_(std::move(stream)), syntax_(syntax) {}

  const std::string& name() const { return stream_.name(); }
  CsvSyntax syntax() const { return syntax_; }
  /// Whether the chunk that next() gave was the last.
  bool ended() const { return ended_; }

  /// Returns false at the end. A row of over kMaxTableRowBytes is cut off just past that size, and ends the last chunk.
  bool next(std::string& text);

 private:
  InputStream stream_;
  CsvSyntax syntax_;
  bool ended_ = false;
  std::string unfinished_row_;
};

}  // namespace convoy
