#include "ingest/table/csv/dialect.h"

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

/// Whether the text is a name above numbers such as 1,5, which a comma delimiter would split in two.
bool is_one_column_of_comma_numbers(std::string_view text) {
  const CellSyntax syntax(',');
  const HeadRows head(text, {';'}, kDelimiterRows);
  const std::vector<HeadRows::Row>& rows = head.rows();
  if (rows.size() < 2 || rows[0].is_comment || rows[0].cells[0].find_first_of(", ") != std::string_view::npos)
    return false;
  const auto is_value = [&](const HeadRows::Row& row) {
    return row.cells.size() == 1 && !syntax.is_word(row.cells[0]) && std::ranges::count(row.cells[0], ',') <= 1;
  };
  return std::all_of(rows.begin() + 1, rows.end(), is_value);
}

}  // namespace

size_t HeadRows::Row::extent() const {
  size_t size = cells.size();
  while (size > 0 && cells[size - 1].empty()) --size;
  return size;
}

size_t HeadRows::Row::filled() const { return cells.size() - std::ranges::count(cells, std::string_view()); }

HeadRows::HeadRows(std::string_view text, CsvSyntax syntax, size_t most_rows) : scanner_(text, syntax) {
  constexpr size_t kMostCells = 4 * kMaxTableColumns;
  constexpr size_t kMostComments = 10'000;
  std::map<size_t, size_t> widths;
  std::map<size_t, size_t> comment_widths;
  size_t counted = 0;
  size_t all_cells = 0;
  Cells cells;
  while (counted < most_rows && rows_.size() < counted + kMostComments && all_cells < kMostCells &&
         scanner_.next(cells)) {
    const bool is_comment = text[scanner_.row_offset()] == '#' && !cells[0].starts_with("#N/A");
    rows_.push_back(
        {cells, scanner_.row_offset(), scanner_.offset(), scanner_.row_line(), scanner_.lines(), is_comment});
    all_cells += cells.size();
    ++(is_comment ? comment_widths : widths)[cells.size()];
    counted += is_comment ? 0 : 1;
  }
  // If nearly every row looks like a comment, # starts the values of the first column, as in #ff0000.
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
    const HeadRows rows(head, {delimiter, options.quoting != Quoting::None}, kDelimiterRows);
    if (rows.usual_width() < 2 || rows.regularity() <= best_regularity) continue;
    best = delimiter;
    best_regularity = rows.regularity();
  }
  if (best == ',' && best_regularity > 0 && is_one_column_of_comma_numbers(head)) return ';';
  if (!options.text.empty()) return best;  // the spaces are those between words
  const HeadRows spaced(head, {' ', options.quoting != Quoting::None}, kDelimiterRows);
  if (spaced.usual_width() < 2 || spaced.regularity() < std::max(0.6, best_regularity)) return best;
  if (best_regularity == 0) return ' ';
  const bool has_decimal_commas =
      best == ',' && is_mostly_comma_numbers(spaced) && head.find(", ") == std::string_view::npos;
  return has_decimal_commas ? ' ' : best;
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
