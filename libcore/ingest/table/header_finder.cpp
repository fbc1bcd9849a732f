#include "ingest/table/header_finder.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <unordered_set>

#include "base/error.h"
#include "base/text.h"
#include "ingest/table/dates.h"
#include "ingest/table/table_file.h"

namespace convoy {
namespace {

/// The names that the user expects the header to have.
std::unordered_set<std::string> expected_column_names(const ShardOptions& options) {
  std::vector<std::string> lists{options.label, options.id, options.group};
  for (const auto* more : {&options.regress, &options.drop, &options.categorical, &options.numeric, &options.text})
    lists.insert(lists.end(), more->begin(), more->end());
  if (options.like) {
    for (const Column& column : options.like->input().columns) lists.push_back(column.name);
  }
  std::unordered_set<std::string> names;
  for (const std::string& list : lists) {
    for (const std::string_view name : split(list, ',')) {
      if (!name.empty() && !parse_number(name)) names.insert(loose_column_name(name));
    }
  }
  return names;
}

/// How the cells of a row compare with the columns below them.
struct HeaderVotes {
  int64_t expected_names = 0;
  int64_t words_over_numbers = 0;
  int64_t numbers = 0;
  int64_t recurring_words = 0;
  int64_t lone_words = 0;  ///< above a few categories that repeat, and not one of them

  bool shows_header() const { return expected_names > 0 || (words_over_numbers > 0 && words_over_numbers >= numbers); }
};

class HeaderFinder {
 public:
  HeaderFinder(const HeadRows& head, const CellSyntax& syntax, const ShardOptions& options)
      : rows_(head.rows()), syntax_(syntax), options_(options), expected_(expected_column_names(options)) {
    for (const Row& row : rows_) {
      if (!row.is_comment && row.cells.size() == head.usual_width()) width_ = std::max(width_, row.extent());
    }
  }

  TableStart find(const std::string& file) const {
    TableStart start;
    start.row = first_row();
    if (!options_.no_header) {
      std::optional<size_t> header = plain_header();
      if (!header && start.row > 0 && is_commented_header(start.row - 1)) header = start.row - 1;
      start.row = header.value_or(start.row);
      start.has_header = header || options_.header || is_header(start.row, file);
    }
    if (start.has_header) settle_header_rows(start);
    name_columns(start);
    return start;
  }

 private:
  using Row = HeadRows::Row;

  /// Calls `visit` with the values that are below a cell.
  template <typename Visit>
  void for_each_below(size_t row, size_t column, Visit visit) const {
    for (size_t i = row + 1; i < rows_.size(); ++i) {
      const Cells& cells = rows_[i].cells;
      if (!rows_[i].is_comment && column < cells.size() && !syntax_.is_missing(cells[column])) visit(cells[column]);
    }
  }

  bool is_number_or_date(std::string_view cell) const { return syntax_.is_number(cell) || dates_.parse(cell); }

  HeaderVotes vote(size_t row) const {
    HeaderVotes votes;
    for (size_t column = 0; column < rows_[row].cells.size(); ++column) {
      const std::string_view cell = rows_[row].cells[column];
      const bool is_value = is_number_or_date(cell);
      votes.numbers += is_value ? 1 : 0;
      if (is_value || syntax_.is_missing(cell)) continue;
      votes.expected_names += expected_.contains(loose_column_name(cell)) || cell == "id" ? 1 : 0;
      size_t numbers = 0;
      size_t words = 0;
      std::unordered_set<std::string_view> distinct;
      for_each_below(row, column, [&](std::string_view below) {
        const bool is_number = is_number_or_date(below);
        ++(is_number ? numbers : words);
        if (!is_number) distinct.insert(below);
      });
      if (numbers > words) {
        ++votes.words_over_numbers;
      } else if (distinct.contains(cell)) {
        ++votes.recurring_words;
      } else if (words >= 20 * distinct.size() && words > 0) {
        ++votes.lone_words;
      }
    }
    return votes;
  }

  /// Whether a row has words above numbers, and no value of its own.
  bool has_only_names(size_t row) const {
    const auto is_value = [&](std::string_view cell) { return is_number_or_date(cell) || syntax_.quantity(cell); };
    if (width_ < 2 || row + 2 >= rows_.size() || std::ranges::any_of(rows_[row].cells, is_value)) return false;
    const HeaderVotes votes = vote(row);
    return votes.words_over_numbers > 0 && votes.recurring_words == 0;
  }

  /// A header may take several rows: groups, names, units. The names are in the row that has the columns named by the
  /// options, or else in the first row, unless the second is fuller.
  void settle_header_rows(TableStart& start) const {
    constexpr size_t kMostRows = 4;
    size_t last = start.row;
    while (last < start.row + kMostRows && has_only_names(last + 1)) ++last;
    if (last == start.row || last == start.row + kMostRows) return;
    const size_t first = start.row;
    if (2 * rows_[first].filled() <= rows_[first + 1].filled()) start.row = first + 1;
    for (size_t row = first; row <= last; ++row) {
      if (vote(row).expected_names > vote(start.row).expected_names) start.row = row;
    }
    start.unit_rows = last - start.row;
  }

  bool is_title(const Row& row) const {
    if (row.is_comment) return true;
    if (width_ < 2) return row.cells[0].starts_with("sep=") || row.cells[0].starts_with("```");
    if (options_.no_header && row.cells.size() >= width_) return false;
    const bool is_sparse = row.filled() == 1 || (2 * row.filled() <= width_ && row.cells.size() < width_);
    return is_sparse && syntax_.is_word(row.cells[0]) && (row.cells.size() < width_ || !recurs_first(row));
  }

  bool recurs_first(const Row& row) const {
    return std::ranges::count(rows_, row.cells[0], [](const Row& other) { return other.cells[0]; }) > 1;
  }

  /// In one column a title looks like a header. The header is then the word that an option names, or the last word
  /// above numbers.
  size_t below_lone_titles(size_t first) const {
    constexpr size_t kMostTitles = 10;
    for (size_t row = first; row + 1 < std::min(rows_.size(), first + kMostTitles); ++row) {
      const std::string_view cell = rows_[row].cells[0];
      if (is_number_or_date(cell) || recurs_first(rows_[row])) break;
      const bool heads_numbers = is_number_or_date(rows_[row + 1].cells[0]) && vote(row).words_over_numbers > 0;
      if (expected_.contains(loose_column_name(cell)) || heads_numbers) return row;
    }
    return first;
  }

  size_t first_row() const {
    size_t row = 0;
    while (row < rows_.size() && is_title(rows_[row])) ++row;
    if (row < rows_.size()) return width_ < 2 && !options_.no_header ? below_lone_titles(row) : row;
    return std::ranges::find(rows_, false, &Row::is_comment) - rows_.begin();
  }

  /// Finds a row that names all the columns and has nothing like data above it. The rows above may have several cells,
  /// such as the details of an export or the names of groups of columns.
  std::optional<size_t> plain_header() const {
    constexpr size_t kMostTitles = 100;
    const size_t first = first_row();
    for (size_t i = first; i < std::min(rows_.size(), first + kMostTitles); ++i) {
      const Row& row = rows_[i];
      if (row.is_comment) continue;
      const bool is_full = row.extent() >= width_ && row.filled() + (row.cells[0].empty() ? 1 : 0) >= row.extent();
      if (is_full) return vote(i).shows_header() ? std::optional(i) : std::nullopt;
      const bool has_number = std::ranges::any_of(row.cells, [&](auto cell) { return syntax_.is_number(cell); });
      if (has_number && row.cells.size() >= width_ && (row.filled() > 2 || !syntax_.is_word(row.cells[0]))) break;
    }
    return std::nullopt;
  }

  /// Whether the row has names such as pandas' 0, 1, 2 or a run of years, above values that are plainly of another
  /// sort.
  bool has_counting_names(size_t row) const {
    std::vector<int64_t> names;
    bool has_fractions = false;
    for (size_t column = 0; column < rows_[row].cells.size(); ++column) {
      const std::string_view cell = rows_[row].cells[column];
      if (!syntax_.is_number(cell)) continue;
      const std::optional<int64_t> name = parse_integer(cell);
      if (!name || *name < 0 || (!names.empty() && *name - 1 != names.back())) return false;
      names.push_back(*name);
      for_each_below(row, column, [&](std::string_view below) {
        const double value = syntax_.number(below);
        has_fractions |= value > std::floor(value);
      });
    }
    const bool are_years = !names.empty() && names[0] >= 1900 && names[0] <= 2100;
    return (names.size() >= 3 && (are_years || (has_fractions && names[0] == 0))) ||
           (names.size() >= 8 && names[0] == 0);
  }

  bool is_header(size_t row, const std::string& file) const {
    const HeaderVotes votes = vote(row);
    if (votes.shows_header() || has_counting_names(row)) return true;
    if (votes.numbers == 0) return votes.recurring_words <= votes.lone_words;
    if (votes.recurring_words > 0 || votes.words_over_numbers + votes.lone_words == 0) return false;
    throw Error(fmt::format("{}, line {}: it could be a header or data, since it has numbers, but also a word that is "
                            "unlike the values below it",
                            file, rows_[row].line + 1),
                "pass --header or --no-header");
  }

  /// The cells of a header, less the # that NumPy's savetxt puts before them.
  Cells header_cells(size_t row) const {
    Cells cells = rows_[row].cells;
    if (!rows_[row].is_comment) return cells;
    if (cells[0] != "#") {
      cells[0] = trim(cells[0].substr(1));
    } else if (rows_[row].extent() > width_) {
      cells.erase(cells.begin());
    }
    return cells;
  }

  /// A comment could by chance have as many words as there are columns, but hardly as many commas.
  bool is_commented_header(size_t row) const {
    const Cells cells = header_cells(row);
    if (!rows_[row].is_comment || width_ < 2 || cells.size() != rows_[row + 1].cells.size()) return false;
    const bool is_spaced = cells.size() < rows_[row].cells.size();
    const HeaderVotes votes = vote(row);
    const bool is_above_data = vote(row + 1).numbers > 0 && votes.numbers == 0;
    return votes.expected_names > 0 || (is_above_data && (!is_spaced || options_.header));
  }

  /// R's write.table gives no name to its column of row names.
  bool lacks_index_name(size_t row, size_t names) const {
    if (names < 2 || names + 1 != width_) return false;
    std::unordered_set<std::string_view> seen;
    bool is_index = true;
    for_each_below(row, 0, [&](std::string_view cell) {
      is_index &= seen.insert(cell).second && (!syntax_.is_number(cell) || parse_integer(cell));
    });
    return is_index && seen.size() > 2;
  }

  void name_columns(TableStart& start) const {
    const Row& row = rows_[start.row];
    // With --like, an empty last column may be a feature that these rows lack.
    Cells names(options_.like && row.cells.size() >= width_ ? row.cells.size() : width_);
    if (start.has_header) {
      names = header_cells(start.row);
      if (lacks_index_name(start.row, names.size())) names.emplace(names.begin());
      while (names.size() > std::max<size_t>(width_, 1) && names.back().empty()) names.pop_back();
    }
    start.columns.assign(names.begin(), names.end());
  }

  const std::vector<Row>& rows_;
  const CellSyntax& syntax_;
  const ShardOptions& options_;
  std::unordered_set<std::string> expected_;
  DateSpelling usual_dates_;
  mutable DateParser dates_{usual_dates_};
  size_t width_ = 0;  // of the usual rows, less the empty columns at their end
};

}  // namespace

TableStart find_table_start(const HeadRows& head, const CellSyntax& syntax, const ShardOptions& options,
                            const std::string& file) {
  return HeaderFinder(head, syntax, options).find(file);
}

}  // namespace convoy
