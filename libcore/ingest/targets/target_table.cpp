#include "ingest/targets/target_table.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <functional>
#include <set>
#include <utility>

#include "base/io/console.h"
#include "base/text.h"
#include "ingest/array/array_values.h"
#include "ingest/bad_sample.h"
#include "ingest/table/column_types.h"
#include "ingest/table/open_table.h"
#include "ingest/table/value_list.h"
#include "ingest/targets/weights.h"

namespace convoy {
namespace {

constexpr size_t kMostTitleRows = 10;
constexpr size_t kComparedRows = 1000;

bool is_usual_target_name(std::string_view name) {
  constexpr std::array<std::string_view, 7> kWords{"label", "labels", "class", "category", "target", "y", "x"};
  return std::ranges::count(kWords, loose_column_name(name)) > 0;
}

}  // namespace

struct TargetTable::Survey {
  struct Start {
    TableRow row;
    bool is_word;  ///< the row's first cell is a word
    bool recurs = false;
  };

  int64_t rows = 0;
  int64_t last_line = 0;
  std::vector<Start> starts;         ///< the first rows
  std::vector<FieldSurvey> columns;  ///< their `names` come from the first kComparedRows rows

  /// Whether a column's values occur twice on average, below `titles` rows that occur once.
  bool repeats(size_t column, int64_t titles = 0) const {
    return 2 * (columns[column].distinct() - titles) <= std::min<int64_t>(rows, kComparedRows) - titles;
  }

  bool is_flag(size_t column) const {
    return columns[column].tally.words == 0 && columns[column].tally.range.most <= 1;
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
  const bool is_class = kind != TargetKind::Numbers;
  const char* option = kind == TargetKind::Labels ? "--labels" : (is_class ? "--label" : "--regress");
  if (has_weights()) option = "--weight";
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
  narrow_columns(table, survey, kind);
  const std::vector<std::string> given = options_.label.empty() ? options_.regress : std::vector{options_.label};
  if (!given.empty()) columns_ = table.columns_in(given, option);
  if (!options_.labels.empty()) columns_ = find_label_columns(table, options_);
  if (has_weights() && columns_.size() != 1) {
    throw usage_error(fmt::format("{} has the columns {}, and which of them is the weight is not clear", table.name(),
                                  list_text(names)),
                      "name it with --weight");
  }
  if (columns_.empty()) {
    throw Error(fmt::format("{} holds no targets: its columns {} are ids{} or empty", table.name(), list_text(names),
                            is_class ? "" : ", words"),
                fmt::format("fill in the targets, or name their column with {}", option));
  }
  const auto is_flag = [&](size_t i) { return survey.is_flag(i); };
  if (kind == TargetKind::Class && columns_.size() > 1 && !std::ranges::all_of(columns_, is_flag)) {
    throw usage_error(fmt::format("{} has the columns {}, and which of them is the label is not clear", table.name(),
                                  list_text(names)),
                      "name it with --label, or name several with --labels");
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

/// Each step is taken only if it leaves a column.
void TargetTable::narrow_columns(const TableFile& table, const Survey& survey, TargetKind kind) {
  const std::vector<std::string>& names = table.columns();
  const auto keep_those = [&](auto is_kept) {
    if (std::ranges::any_of(columns_, is_kept)) std::erase_if(columns_, std::not_fn(is_kept));
  };
  if (options_.like && table.has_header()) {
    const std::vector<std::string> known = target_columns_of(*options_.like);
    keep_those([&](size_t i) { return std::ranges::count(known, loose_column_name(names[i]), loose_column_name) > 0; });
  }
  if (has_weights()) keep_those([&](size_t i) { return is_weight_name(names[i]); });
  if (kind != TargetKind::Class) return;
  keep_those([&](size_t i) { return is_usual_target_name(names[i]); });
  keep_those([&](size_t i) {
    return 2 * (survey.columns[i].tally.numbers + survey.columns[i].tally.words) > survey.rows || survey.is_flag(i);
  });
  keep_those([&](size_t i) { return (survey.repeats(i) && survey.columns[i].distinct() > 1) || survey.is_flag(i); });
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
  // The counts differ, so try taking blank lines as missing targets.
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

FlagTally TargetTable::tally_flags() const {
  constexpr int64_t kMostTalliedRows = 100'000;
  TableFile table = open();
  FlagTally tally;
  std::vector<double> values(columns_.size());
  TableRow row;
  for (int64_t i = 0; i < kMostTalliedRows && table.next(row); ++i) {
    if (i < skipped_rows_ || row.problem) continue;
    std::ranges::transform(columns_, values.begin(), [&](size_t at) { return table.syntax().number(row.cells[at]); });
    tally.add(values);
  }
  return tally;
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

std::string TargetTable::next_labels(const std::vector<std::string>& columns) {
  const TableRow& row = next_row();
  const auto cell = [&](size_t i) -> std::string_view { return row.cells[columns_[i]]; };
  return read_at_place([&] { return parse_labels(columns, cell, table_->syntax()); },
                       [&] { return table_->place(row.line); });
}

double TargetTable::next_weight() {
  const TableRow& row = next_row();
  return read_at_place([&] { return parse_weight(row.cells[columns_[0]], table_->syntax()); },
                       [&] { return table_->place(row.line); });
}

ByteView TargetTable::next_numbers() {
  read_numbers(next_row());
  return std::as_bytes(std::span(numbers_));
}

}  // namespace convoy
