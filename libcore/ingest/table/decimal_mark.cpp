#include "ingest/table/decimal_mark.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "ingest/table/cell_syntax.h"
#include "ingest/table/csv/row_scanner.h"

namespace convoy {
namespace {

/// The evidence that some numbers give for one decimal mark.
struct MarkEvidence {
  int64_t fractions = 0;     ///< such as 0.5, in which the mark can be nothing else
  int64_t other_groups = 0;  ///< such as 1,234,567, in which the other mark groups thousands
  bool has_groups = false;   ///< such as 1,234.5
  std::string ambiguous;     ///< the first ambiguous number, such as 1.234
  int64_t doubtful_line = 0;

  void merge(const MarkEvidence& column) {
    fractions += column.fractions;
    other_groups += column.other_groups;
    has_groups |= column.has_groups;
    if (!ambiguous.empty()) return;
    ambiguous = column.ambiguous;
    doubtful_line = column.doubtful_line;
  }
};

struct DecimalEvidence {
  MarkEvidence point;
  MarkEvidence comma;
  int64_t numbers_over_words = 0;
};

class DecimalMarkDetector {
 public:
  explicit DecimalMarkDetector(const DecimalSearch& search)
      : search_(search), point_('.', search.missing), comma_(',', search.missing), columns_(search.is_unread.size()) {}

  /// Stops after some thousands of cells if a fraction is among them, so that one typo does not decide.
  DecimalEvidence weigh(TextChunks& table) {
    constexpr size_t kEnoughCells = 2000;
    size_t unsummed = 0;
    int64_t line = 1;
    Cells cells;
    for (std::string text; table.next(text);) {
      RowScanner scanner(text, table.syntax());
      while (scanner.next(cells)) {
        if (line + scanner.row_line() < search_.first_line) continue;
        for (size_t i = 0; i < std::min(cells.size(), columns_.size()); ++i) {
          if (!search_.is_unread[i]) weigh_cell(cells[i], line + scanner.row_line(), columns_[i]);
        }
        if ((unsummed += cells.size()) < std::max(kEnoughCells, 10 * columns_.size())) continue;
        unsummed = 0;
        if (DecimalEvidence all = sum(); all.point.fractions + all.comma.fractions > 0) return all;
      }
      line += scanner.lines();
    }
    return sum();
  }

  double value(char mark, std::string_view cell) const {
    const CellSyntax& syntax = mark == '.' ? point_ : comma_;
    if (const double number = syntax.number(cell); !std::isnan(number)) return number;
    return syntax.quantity(cell).value_or(Quantity{std::nan("")}).value;
  }

 private:
  void weigh_cell(std::string_view cell, int64_t line, DecimalEvidence& column) const {
    if (point_.is_missing(cell)) return;
    const bool has_mark = std::ranges::any_of(cell, [](char letter) { return letter == '.' || letter == ','; });
    const bool fits_point = !std::isnan(value('.', cell));
    const bool fits_comma = has_mark ? !std::isnan(value(',', cell)) : fits_point;
    column.numbers_over_words += fits_point || fits_comma ? 1 : (point_.is_missing_number(cell) ? 0 : -1);
    const auto add = [&](MarkEvidence& evidence, char mark, char other, bool fits_other) {
      const auto others = std::ranges::count(cell, other);
      evidence.has_groups |= others > 0;
      if (cell.find(mark) == std::string_view::npos) {
        evidence.other_groups += others > 1 ? 1 : 0;
      } else if (!fits_other) {
        ++evidence.fractions;
      } else if (evidence.ambiguous.empty()) {
        evidence.ambiguous = cell;
        evidence.doubtful_line = line;
      }
    };
    if (has_mark && fits_point) add(column.point, '.', ',', fits_comma);
    if (has_mark && fits_comma) add(column.comma, ',', '.', fits_point);
  }

  /// Adds up the columns that hold mostly numbers: "1,3 butadiene" among names is no evidence.
  DecimalEvidence sum() const {
    DecimalEvidence all;
    for (DecimalEvidence column : columns_) {
      if (column.numbers_over_words <= 0) continue;
      // A column with fractions of its own leaves no doubt.
      if (column.point.fractions + column.comma.fractions > 0) column.point.ambiguous = column.comma.ambiguous = {};
      all.point.merge(column.point);
      all.comma.merge(column.comma);
    }
    return all;
  }

  const DecimalSearch& search_;
  CellSyntax point_;
  CellSyntax comma_;
  std::vector<DecimalEvidence> columns_;
};

}  // namespace

char DecimalMark::settle(char alone) {
  if (!find_) return alone;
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

FoundDecimal find_decimal_mark(TextChunks& table, const DecimalSearch& search) {
  DecimalMarkDetector scales(search);
  const DecimalEvidence evidence = scales.weigh(table);
  const MarkEvidence& point = evidence.point;
  const MarkEvidence& comma = evidence.comma;
  // Spreadsheets put commas between fields where the mark is a point, and semicolons where it is a comma.
  const char delimiter = search.is_unread.size() > 1 ? table.syntax().delimiter : '\0';
  const MarkEvidence* doubt = comma.ambiguous.empty() ? &point : &comma;
  if (comma.fractions > point.fractions) {
    if (delimiter != ',' || point.ambiguous.empty() || comma.other_groups > 0 || search.remembered == ',') return {','};
    doubt = &point;
  } else if (point.fractions > 0) {
    if (delimiter != ';' || comma.ambiguous.empty() || search.remembered == '.')
      return {'.', point.has_groups || delimiter == ';'};
  } else {
    const bool point_is_doubtful = !point.ambiguous.empty() && (delimiter == ';' || search.remembered == ',');
    if (point.other_groups > 0 && comma.other_groups == 0) return {'.'};
    if (comma.other_groups > 0 && point.other_groups == 0 && delimiter != ',') return {','};
    if (comma.ambiguous.empty() && !point_is_doubtful) return {'.', false};
    if (search.remembered != 0 && delimiter != search.remembered) return {search.remembered};
  }
  throw Error(fmt::format("{}, line {}: {} could be {} or {}, and the other numbers do not show which", table.name(),
                          doubt->doubtful_line, in_quotes(doubt->ambiguous), scales.value('.', doubt->ambiguous),
                          scales.value(',', doubt->ambiguous)),
              "pass --decimal . for the first, or --decimal , for the second");
}

}  // namespace convoy
