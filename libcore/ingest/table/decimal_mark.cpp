#include "ingest/table/decimal_mark.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "ingest/table/cell_syntax.h"
#include "ingest/table/text_chunks.h"

namespace convoy {
namespace {

/// What the numbers say for one decimal mark.
struct DecimalEvidence {
  char mark;
  CellSyntax syntax{mark};
  int64_t fractions = 0;     ///< such as 0.5, in which the mark can be nothing else
  int64_t other_groups = 0;  ///< such as 1,234,567, in which the other mark groups thousands
  std::string doubtful;      ///< the first such as 1.234
  int64_t doubtful_line = 0;
  bool has_groups = false;

  bool reads(std::string_view cell) const { return syntax.is_number(cell) || syntax.quantity(cell); }

  void weigh(std::string_view cell, int64_t line, const DecimalEvidence& other) {
    if (!reads(cell)) return;
    has_groups |= cell.find(other.mark) != std::string_view::npos;
    if (cell.find(mark) == std::string_view::npos) {
      other_groups += std::ranges::count(cell, other.mark) > 1 ? 1 : 0;
    } else if (!other.reads(cell)) {
      ++fractions;
    } else if (doubtful.empty()) {
      doubtful = cell;
      doubtful_line = line;
    }
  }

  double doubtful_value(std::string_view cell) const {
    const std::optional<Quantity> quantity = syntax.quantity(cell);
    return quantity ? quantity->value : syntax.number(cell);
  }
};

/// Stops once some hundreds of rows have shown a fraction, so that one slip does not decide. Returns the
/// table's delimiter, or 0 if no row had one.
char weigh_decimal_marks(TextChunks& table, DecimalEvidence& point, DecimalEvidence& comma) {
  constexpr int64_t kEnoughCells = 2000;
  int64_t cells_weighed = 0;
  int64_t line = 1;
  char delimiter = 0;
  Cells cells;
  for (std::string text; table.next(text);) {
    RowScanner scanner(text, table.delimiter());
    while (scanner.next(cells)) {
      for (const std::string_view cell : cells) {
        if (text[scanner.row_offset()] == '#' || cell.find_first_of(".,") == std::string_view::npos) continue;
        point.weigh(cell, line + scanner.row_line(), comma);
        comma.weigh(cell, line + scanner.row_line(), point);
      }
      if (point.fractions + comma.fractions > 0) cells_weighed += std::ssize(cells);
      if (cells.size() > 1) delimiter = table.delimiter();
      if (cells_weighed >= kEnoughCells) return delimiter;
    }
    line += scanner.lines();
  }
  return delimiter;
}

}  // namespace

char DecimalMark::settle() {
  const std::lock_guard lock(mutex_);
  try {
    if (known() == 0 && !failure_) {
      const FoundDecimal found = find_();
      is_worth_keeping_ = found.is_worth_keeping;
      mark_ = found.mark;
    }
  } catch (const Error&) {
    failure_ = std::current_exception();
  }
  if (failure_) std::rethrow_exception(failure_);
  return known();
}

char decimal_option(const ShardOptions& options) {
  if (options.decimal.empty() || options.decimal == "." || options.decimal == ",") return options.decimal[0];
  throw usage_error(fmt::format("--decimal cannot be {}", in_quotes(options.decimal)), "give . or ,");
}

FoundDecimal find_decimal_mark(TextChunks& table, const ShardOptions& options) {
  DecimalEvidence point{'.'};
  DecimalEvidence comma{','};
  const char delimiter = weigh_decimal_marks(table, point, comma);
  if (comma.fractions > point.fractions) return {','};
  if (point.fractions > 0) return {'.', point.has_groups || delimiter == ';'};

  const char remembered = options.like ? options.like->decimal[0] : '\0';
  // Where a point groups thousands, spreadsheets put semicolons between the fields, and never commas.
  const bool point_is_doubtful = !point.doubtful.empty() && (delimiter == ';' || remembered == ',');
  if (comma.doubtful.empty() && !point_is_doubtful) return {'.', false};
  if ((point.other_groups > 0) != (comma.other_groups > 0)) return {point.other_groups > 0 ? '.' : ','};
  if (remembered != 0 && delimiter != remembered) return {remembered};
  const DecimalEvidence& doubt = comma.doubtful.empty() ? point : comma;
  throw Error(fmt::format("{}, line {}: {} could be {} or {}, and no number in the file shows which", table.name(),
                          doubt.doubtful_line, in_quotes(doubt.doubtful), point.doubtful_value(doubt.doubtful),
                          comma.doubtful_value(doubt.doubtful)),
              "pass --decimal . for the first, or --decimal , for the second");
}

}  // namespace convoy
