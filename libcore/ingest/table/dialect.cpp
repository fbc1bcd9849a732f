#include "ingest/table/dialect.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/text.h"
#include "ingest/table/cell_syntax.h"

namespace convoy {
namespace {

constexpr size_t kDelimiterRows = 200;

char parse_delimiter_option(const std::string& text) {
  const std::map<std::string, char> names{{"tab", '\t'},  {"\\t", '\t'},      {"space", ' '},
                                          {"comma", ','}, {"semicolon", ';'}, {"pipe", '|'}};
  if (const auto named = names.find(text); named != names.end()) return named->second;
  if (text.size() == 1 && text.find_first_of("\"\r\n") == std::string::npos) return text[0];
  throw usage_error(fmt::format("--delimiter cannot be {}", in_quotes(text)),
                    "give one ASCII character other than a quote, or tab or space");
}

bool is_mostly_comma_numbers(const HeadRows& head) {
  const CellSyntax syntax(',');
  int64_t balance = 0;
  for (const HeadRows::Row& row : head.rows()) {
    for (const std::string_view cell : row.cells) balance += syntax.is_number(cell) ? 1 : -1;
  }
  return balance > 0;
}

/// A name above numbers such as 1,5, which commas would split in two.
bool is_one_column_of_comma_numbers(std::string_view text) {
  const CellSyntax syntax(',');
  const HeadRows head(text, ';', kDelimiterRows);
  const std::vector<HeadRows::Row>& rows = head.rows();
  if (rows.size() < 2 || rows[0].is_comment || rows[0].cells[0].find_first_of(", ") != std::string_view::npos)
    return false;
  const auto is_value = [&](const HeadRows::Row& row) {
    return row.cells.size() == 1 && !syntax.is_word(row.cells[0]) && std::ranges::count(row.cells[0], ',') <= 1;
  };
  return std::all_of(rows.begin() + 1, rows.end(), is_value);
}

/// What the numbers say for one decimal mark.
struct DecimalEvidence {
  int64_t fractions = 0;      ///< such as 0.5, in which the mark can be nothing else
  int64_t other_groups = 0;   ///< such as 1,234,567, in which the other mark groups thousands
  std::string_view doubtful;  ///< the first such as 1.234
  int64_t doubtful_line = 0;
};

DecimalEvidence weigh_decimal(const HeadRows& head, char mark) {
  const char other_mark = mark == '.' ? ',' : '.';
  const CellSyntax syntax(mark);
  const CellSyntax other(other_mark);
  DecimalEvidence evidence;
  for (const HeadRows::Row& row : head.rows()) {
    for (const std::string_view cell : row.cells) {
      if (row.is_comment || !syntax.is_number(cell)) continue;
      if (cell.find(mark) == std::string_view::npos) {
        evidence.other_groups += std::ranges::count(cell, other_mark) > 1 ? 1 : 0;
      } else if (!other.is_number(cell)) {
        ++evidence.fractions;
      } else if (evidence.doubtful.empty()) {
        evidence.doubtful = cell;
        evidence.doubtful_line = row.line + 1;
      }
    }
  }
  return evidence;
}

}  // namespace

size_t HeadRows::Row::extent() const {
  size_t size = cells.size();
  while (size > 0 && cells[size - 1].empty()) --size;
  return size;
}

size_t HeadRows::Row::filled() const { return cells.size() - std::ranges::count(cells, std::string_view()); }

HeadRows::HeadRows(std::string_view text, char delimiter, size_t most_rows) : scanner_(text, delimiter) {
  constexpr size_t kMostCells = 4 * kMaxTableColumns;
  constexpr size_t kMostComments = 10'000;
  std::map<size_t, size_t> widths;
  std::map<size_t, size_t> comment_widths;
  size_t counted = 0;
  size_t all_cells = 0;
  Cells cells;
  while (counted < most_rows && rows_.size() < counted + kMostComments && all_cells < kMostCells &&
         scanner_.next(cells)) {
    const bool is_comment = text[scanner_.row_offset()] == '#';
    rows_.push_back(
        {cells, scanner_.row_offset(), scanner_.offset(), scanner_.row_line(), scanner_.lines(), is_comment});
    all_cells += cells.size();
    ++(is_comment ? comment_widths : widths)[cells.size()];
    counted += is_comment ? 0 : 1;
  }
  // Then # starts the values of the first column, as in #ff0000.
  if (counted <= 1 && comment_widths.size() == 1 && rows_.size() > 1 && rows_.back().is_comment) {
    for (Row& row : rows_) row.is_comment = false;
    widths[comment_widths.begin()->first] += rows_.size() - counted;
    counted = rows_.size();
  }
  for (const auto& [width, count] : widths) {
    const double share = static_cast<double>(count) / static_cast<double>(counted);
    if (share < regularity_) continue;
    usual_width_ = width;
    regularity_ = share;
  }
}

char choose_delimiter(std::string_view head, const ShardOptions& options) {
  if (!options.delimiter.empty()) return parse_delimiter_option(options.delimiter);
  if (options.format == Format::Tsv) return '\t';
  if (head.starts_with("sep=") && head.find_first_of("\r\n") == 5 && head[4] != '"') return head[4];
  char best = ',';
  double best_regularity = 0;
  // Commas come last, because they also occur in the numbers and the text of tables with other delimiters.
  for (const char delimiter : {'\t', ';', '|', ','}) {
    const HeadRows rows(head, delimiter, kDelimiterRows);
    if (rows.usual_width() < 2 || rows.regularity() <= best_regularity) continue;
    best = delimiter;
    best_regularity = rows.regularity();
  }
  if (best == ',' && best_regularity > 0 && is_one_column_of_comma_numbers(head)) return ';';
  const HeadRows spaced(head, ' ', kDelimiterRows);
  if (spaced.usual_width() < 2 || spaced.regularity() < std::max(0.6, best_regularity)) return best;
  if (best_regularity == 0) return ' ';
  const bool has_decimal_commas =
      best == ',' && is_mostly_comma_numbers(spaced) && head.find(", ") == std::string_view::npos;
  return has_decimal_commas ? ' ' : best;
}

char choose_decimal(const HeadRows& head, char delimiter, const ShardOptions& options, const std::string& file) {
  if (options.decimal == "." || options.decimal == ",") return options.decimal[0];
  if (!options.decimal.empty()) {
    throw usage_error(fmt::format("--decimal cannot be {}", in_quotes(options.decimal)), "give . or ,");
  }
  const DecimalEvidence point = weigh_decimal(head, '.');
  const DecimalEvidence comma = weigh_decimal(head, ',');
  if (point.fractions + comma.fractions > 0) return comma.fractions > point.fractions ? ',' : '.';
  // Semicolons are what spreadsheets write where a point groups thousands.
  const bool comma_is_doubtful = !comma.doubtful.empty();
  if (!comma_is_doubtful && (point.doubtful.empty() || delimiter != ';')) return '.';
  if ((point.other_groups > 0) != (comma.other_groups > 0)) return point.other_groups > 0 ? '.' : ',';
  const DecimalEvidence& doubt = comma_is_doubtful ? comma : point;
  throw Error(fmt::format("{}, line {}: {} could be {} or {}, and the numbers around it do not show which", file,
                          doubt.doubtful_line, in_quotes(doubt.doubtful), CellSyntax('.').number(doubt.doubtful),
                          CellSyntax(',').number(doubt.doubtful)),
              "pass --decimal . for the first, or --decimal , for the second");
}

std::string delimiter_name(char delimiter) {
  switch (delimiter) {
    case ',': return "commas";
    case ';': return "semicolons";
    case '\t': return "tabs";
    case ' ': return "spaces";
    default: return in_quotes(std::string(1, delimiter));
  }
}

}  // namespace convoy
