#include "ingest/table/target_table.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <functional>
#include <set>
#include <utility>

#include "base/console.h"
#include "base/text.h"
#include "ingest/array/array_values.h"
#include "ingest/bad_sample.h"
#include "ingest/table/column_types.h"
#include "ingest/table/open_table.h"

namespace convoy {
namespace {

constexpr size_t kMostTitleRows = 10;
constexpr size_t kComparedRows = 1000;

bool is_usual_target_name(std::string_view name) {
  constexpr std::array<std::string_view, 7> kWords{"label", "labels", "class", "category", "target", "y", "x"};
  return std::ranges::count(kWords, loose_column_name(name)) > 0;
}

/// "3,cat" has two fields, but "tench, Tinca tinca" is a name.
bool has_several_fields(std::string_view line) {
  for (size_t at = 0; (at = line.find_first_of(",;|\t", at)) != std::string_view::npos; ++at) {
    if (line[at] == '\t' || at + 1 == line.size() || line[at + 1] != ' ') return true;
  }
  return false;
}

/// Whether the lines are names, which may have spaces and commas, and not "7 cat" or "0 1 0".
bool are_whole_names(const std::vector<std::string>& lines) {
  std::set<std::string_view> first_words;
  size_t spaced = 0;
  size_t numbered = 0;
  size_t one_hot = 0;
  for (const std::string_view line : lines) {
    const std::string_view word = line.substr(0, line.find_first_of(", "));
    first_words.insert(word);
    spaced += word.size() < line.size() ? 1 : 0;
    numbered += word.size() < line.size() && parse_number(word) ? 1 : 0;
    one_hot += line.find_first_not_of("01.e+, ") == std::string_view::npos && word.size() < line.size() ? 1 : 0;
  }
  const bool all_differ = spaced == lines.size() && first_words.size() == lines.size();
  const bool start_with_ids = all_differ && (spaced > kMostTitleRows || 2 * numbered > spaced);
  return !start_with_ids && 2 * one_hot <= lines.size() && std::ranges::none_of(lines, has_several_fields);
}

/// Whether the lines, below any header, are single numbers, which may be written 1,5 or $1,200.
bool are_whole_numbers(const std::vector<std::string>& lines, const TableFile& table, const ShardOptions& options) {
  const auto is_value = [](const CellSyntax& syntax, const std::string& line) {
    return line.find(' ') == std::string::npos && !syntax.is_word(line);
  };
  const auto is_either = [&](const std::string& line) {
    return is_value(CellSyntax('.'), line) || is_value(CellSyntax(','), line);
  };
  const auto has_unit = [](const std::string& line) { return CellSyntax('\0').quantity(line).has_value(); };
  const bool has_one_name =
      lines.size() > 1 && !is_either(lines[0]) && lines[0].find_first_of(",;|\t ") == std::string::npos;
  if ((has_one_name && CellSyntax('\0').is_number(lines[1])) ||
      2 * std::ranges::count_if(lines, has_unit) > std::ssize(lines))
    return true;
  const auto first = std::ranges::find_if(lines, is_either);
  if (first == lines.end() || !std::all_of(first, lines.end(), is_either)) return false;
  if (first != lines.begin()) return !has_several_fields(first[-1]);
  const auto is_pair = [](const std::string& line) {
    const std::vector<std::string_view> parts = split(line, ',');
    return parts.size() > 1 && std::ranges::all_of(parts, [](auto part) { return parse_number(part).has_value(); });
  };
  if (!std::ranges::all_of(lines, is_pair)) return true;
  if (!options.decimal.empty()) return options.decimal == ",";
  throw Error(fmt::format("{}: {} could be one number or several, and no header shows which", table.name(),
                          in_quotes(lines[0])),
              "pass --decimal , if the comma is a decimal mark, or --decimal . if it separates numbers");
}

/// Makes `options` read each line as one value, if that is what the lines hold. A list of values has no quotes around
/// those with a separator in them, as a table would.
void keep_lines_whole(Inputs& file, TargetKind kind, ShardOptions& options) {
  ShardOptions whole = options;
  whole.delimiter = '\x1f';
  whole.no_header = true;
  whole.decimal = '.';
  TableFile table = open_table(file, 0, whole);
  std::vector<std::string> lines;
  for (TableRow row; lines.size() < kComparedRows && table.next(row);) lines.push_back(row.cells[0]);
  if (table.has_header() ||
      !(kind == TargetKind::Class ? are_whole_names(lines) : are_whole_numbers(lines, table, options)))
    return;
  options.delimiter = whole.delimiter;
  options.no_header = true;
}

}  // namespace

struct TargetTable::Survey {
  struct Start {
    TableRow row;
    bool is_word;  ///< in its first column
    bool recurs = false;
  };

  int64_t rows = 0;
  int64_t last_line = 0;
  std::vector<Start> starts;         ///< the first rows
  std::vector<FieldSurvey> columns;  ///< whose names are those of the first kComparedRows

  /// Whether a column's values occur twice on average, below `titles` rows that occur once.
  bool repeats(size_t column, int64_t titles = 0) const {
    return 2 * (columns[column].distinct() - titles) <= std::min<int64_t>(rows, kComparedRows) - titles;
  }
};

TargetTable::TargetTable(Inputs& file, TargetKind kind, std::optional<int64_t> samples)
    : file_(file), options_(file.options()) {
  keep_lines_whole(file, kind, options_);
  // The table reader would take a first label that does not recur for a header, which would shift all the others.
  if (!options_.no_header) options_.no_header = open().columns().size() == 1;
  TableFile table = open();
  const Survey found = survey(table);
  choose_columns(table, found, kind);
  settle_rows(table, found, samples);
  if (table.columns().size() > 1) note(table.describe());
  table_ = open();
  for (int64_t i = 0; i < skipped_rows_; ++i) table_->next(row_);
}

TableFile TargetTable::open() const { return open_table(file_, 0, options_); }

TargetTable::Survey TargetTable::survey(TableFile& table) const {
  const CellSyntax& syntax = table.syntax();
  Survey found{.columns = std::vector<FieldSurvey>(table.columns().size())};
  for (TableRow row; table.next(row); ++found.rows) {
    found.last_line = row.line;
    for (Survey::Start& start : found.starts) start.recurs |= start.row.cells == row.cells;
    for (size_t i = 0; i < row.cells.size(); ++i) {
      FieldSurvey& column = found.columns[i];
      if (const double number = syntax.number(row.cells[i]); !std::isnan(number)) {
        column.tally.add(number);
      } else if (!syntax.is_missing(row.cells[i])) {
        ++column.tally.words;
      }
      if (found.rows < int64_t{kComparedRows} && row.cells.size() <= kComparedRows) column.names.add(row.cells[i]);
    }
    if (found.starts.size() <= kMostTitleRows) found.starts.push_back({row, syntax.is_word(row.cells[0])});
  }
  if (found.rows == 0) throw Error(fmt::format("{} holds no targets", table.name()), "put a target on each line");
  return found;
}

void TargetTable::choose_columns(const TableFile& table, const Survey& survey, TargetKind kind) {
  const std::vector<std::string>& names = table.columns();
  const bool is_class = kind == TargetKind::Class;
  const char* option = is_class ? "--label" : "--regress";
  for (size_t i = 0; i < names.size(); ++i) {
    const FieldSurvey& column = survey.columns[i];
    const bool is_index = i == 0 && table.has_unnamed_index();
    const bool is_named_id =
        is_id_name(names[i]) || (!options_.id.empty() && loose_column_name(names[i]) == loose_column_name(options_.id));
    const bool is_id = is_index || is_named_id || is_row_counter({names[i]}, column, survey.rows);
    const bool is_usable =
        is_class ? column.tally.numbers + column.tally.words > 0 : column.tally.numbers > column.tally.words;
    if (table.has_header() && names.size() > 1 && (is_id || column.tally.words > column.tally.numbers))
      ids_.push_back(i);
    if (names.size() == 1 || (is_usable && !is_id)) columns_.push_back(i);
  }
  if (names.size() == 1) return;

  // Each step is taken only if it leaves a column.
  const auto keep_those = [&](auto is_kept) {
    if (std::ranges::any_of(columns_, is_kept)) std::erase_if(columns_, std::not_fn(is_kept));
  };
  const auto is_flag = [&](size_t i) {
    return survey.columns[i].tally.words == 0 && survey.columns[i].tally.range.most <= 1;
  };
  if (options_.like && table.has_header()) {
    const std::vector<std::string> known =
        is_class ? std::vector{options_.like->label_name} : options_.like->targets.names;
    keep_those([&](size_t i) { return std::ranges::count(known, loose_column_name(names[i]), loose_column_name) > 0; });
  }
  if (is_class) {
    keep_those([&](size_t i) { return is_usual_target_name(names[i]); });
    keep_those([&](size_t i) {
      return 2 * (survey.columns[i].tally.numbers + survey.columns[i].tally.words) > survey.rows || is_flag(i);
    });
    keep_those([&](size_t i) { return (survey.repeats(i) && survey.columns[i].distinct() > 1) || is_flag(i); });
  }
  const std::vector<std::string> given = options_.label.empty() ? options_.regress : std::vector{options_.label};
  if (!given.empty()) columns_ = table.columns_in(given, option);
  if (columns_.empty()) {
    throw Error(fmt::format("{} holds no targets: its columns {} are ids{} or empty", table.name(), list_text(names),
                            is_class ? "" : ", words"),
                fmt::format("fill in the targets, or name their column with {}", option));
  }
  if (is_class && columns_.size() > 1 && !std::ranges::all_of(columns_, is_flag)) {
    throw usage_error(fmt::format("{} has the columns {}, and which of them is the label is not clear", table.name(),
                                  list_text(names)),
                      "name it with --label");
  }

  std::vector<std::string> taken;
  std::vector<std::string> left;
  const std::set<size_t> chosen(columns_.begin(), columns_.end());
  for (size_t i = 0; i < names.size(); ++i) (chosen.contains(i) ? taken : left).push_back(names[i]);
  std::erase_if(ids_, [&](size_t i) { return chosen.contains(i); });
  if (left.empty()) return;
  note(fmt::format("{}: reading {} in the order of the rows, and leaving out {} ({} names others)", table.name(),
                   list_text(taken), list_text(left), option));
}

void TargetTable::settle_rows(const TableFile& table, const Survey& survey, std::optional<int64_t> samples) {
  const std::vector<Survey::Start>& starts = survey.starts;
  const auto lone_words =
      std::ranges::find_if(starts, [](const auto& start) { return !start.is_word || start.recurs; }) - starts.begin();
  const int64_t lines = survey.last_line - starts[0].row.line + 1;
  const int64_t extra = !samples ? 0 : (survey.rows < *samples ? lines : survey.rows) - *samples;
  if (!table.has_header() && table.columns().size() == 1) {
    const FieldTally& tally = survey.columns[0].tally;
    const auto is_name = [&](const Survey::Start& start) { return is_usual_target_name(start.row.cells[0]); };
    const int64_t name = std::find_if(starts.begin(), starts.begin() + lone_words, is_name) - starts.begin();
    if (name < lone_words) skipped_rows_ = name + 1;
    if (extra > 0 && extra <= lone_words && (extra == 1 || survey.repeats(0, extra))) skipped_rows_ = extra;
    if (tally.numbers > 0 && tally.words == lone_words) skipped_rows_ = lone_words;
  }
  // pandas names the columns of a plain array 0, 1, 2 and so on.
  const auto counts_on = [next = 0](const std::string& cell) mutable { return cell == std::to_string(next++); };
  if (extra == 1 && !table.has_header() && !starts[0].recurs &&
      std::all_of(starts[0].row.cells.begin(), starts[0].row.cells.end(), counts_on))
    skipped_rows_ = 1;

  int64_t first_line = table.has_header() ? table.first_line() : 1;
  if (skipped_rows_ > 0) {
    const TableRow& header = starts[skipped_rows_ - 1].row;
    note(fmt::format("{}: taking {} for a header", table.place(header.line), in_quotes(header.cells[0])));
    first_line = header.line + 1;
  }
  rows_ = survey.rows - skipped_rows_;
  if (rows_ == samples || skipped_rows_ >= std::ssize(starts)) return;
  // Blank lines are then missing targets.
  if (survey.last_line - first_line + 1 != samples) first_line = starts[skipped_rows_].row.line;
  if (samples && survey.last_line - first_line + 1 != *samples) return;
  rows_ = survey.last_line - first_line + 1;
  next_line_ = first_line;
}

std::vector<std::string> TargetTable::names() const {
  std::vector<std::string> names;
  for (const size_t column : columns_) names.push_back(table_->columns()[column]);
  return table_->has_header() && width() > 1 ? names : std::vector<std::string>();
}

void TargetTable::check_same_ids(TableFile samples) const {
  TableFile targets = open();
  std::vector<std::pair<size_t, size_t>> shared;
  for (const size_t id : ids_) {
    if (id == 0 && targets.has_unnamed_index()) {
      if (samples.has_unnamed_index()) shared.emplace_back(0, 0);
    } else if (const std::optional<size_t> column = samples.find_column(targets.columns()[id])) {
      shared.emplace_back(id, *column);
    }
  }
  for (TableRow ours, theirs; !shared.empty() && targets.next(ours) && samples.next(theirs);) {
    for (const auto& [own_column, their_column] : shared) {
      const std::string& id = ours.cells[own_column];
      const std::string& other = theirs.cells[their_column];
      if (ours.problem || theirs.problem || id == other || targets.syntax().name(id) == samples.syntax().name(other))
        continue;
      throw Error(fmt::format("{} has {} in the column {}, but the same row, {}, has {}", targets.place(ours.line),
                              in_quotes(id), in_quotes(targets.columns()[own_column]), samples.place(theirs.line),
                              in_quotes(other)),
                  "sort both files alike, or join them into one table; if the columns only share a name, rename one");
    }
  }
}

const TableRow& TargetTable::next_row() {
  if (!ahead_) ensure(table_->next(ahead_.emplace()), "no more targets are read than were announced");
  if (next_line_ && (*next_line_)++ < ahead_->line) {
    row_ = {*next_line_ - 1, std::vector<std::string>(table_->columns().size())};
    return row_;
  }
  row_ = *std::exchange(ahead_, std::nullopt);
  if (row_.problem) throw BadSample(row_.problem->what(), row_.problem->hint());
  return row_;
}

void TargetTable::read_numbers(const TableRow& row) {
  numbers_.clear();
  for (const size_t column : columns_) {
    const std::string& cell = row.cells[column];
    numbers_.push_back(table_->syntax().number(cell));
    if (!std::isnan(numbers_.back())) continue;
    if (table_->syntax().is_missing_number(cell))
      throw BadSample(table_->place(row.line) + ": the target is missing", "give every sample one");
    throw BadSample(fmt::format("{}: {} is not a finite number", table_->place(row.line), in_quotes(cell)),
                    "correct the line; class names go in --label-file");
  }
}

std::string TargetTable::next_class() {
  const TableRow& row = next_row();
  const auto place = [&] { return table_->place(row.line); };
  const std::string& cell = row.cells[columns_[0]];
  if (table_->syntax().is_missing(cell))
    throw BadSample(place() + ": the label is missing", "give every sample a class");
  std::string name = table_->syntax().name(cell);
  const double number = parse_number(name).value_or(0);
  if (width() == 1 && number == std::floor(number) && std::isfinite(number)) return name;
  read_numbers(row);
  return class_of_numbers(numbers_, place);
}

ByteView TargetTable::next_numbers() {
  read_numbers(next_row());
  return std::as_bytes(std::span(numbers_));
}

}  // namespace convoy
