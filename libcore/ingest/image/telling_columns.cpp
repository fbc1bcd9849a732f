#include "ingest/image/telling_columns.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <unordered_map>

#include "base/hash.h"
#include "base/text.h"
#include "ingest/image/image_sources.h"
#include "ingest/table/open_table.h"

namespace convoy {
namespace {

constexpr int64_t kFewestTellingRows = 10;

/// Whether the values of one column settle those of another.
class ColumnDependence {
 public:
  void add(uint64_t from, uint64_t to) {
    constexpr size_t kMostValues = 50'000;
    if (is_broken_) return;
    if (rows_++ == 0) first_ = to;
    varies_ |= to != first_;
    is_broken_ = images_.try_emplace(from, to).first->second != to || images_.size() > kMostValues;
    if (is_broken_) images_ = {};
  }

  /// Values that seldom repeat settle anything, and so show nothing.
  bool is_shown() const { return !is_broken_ && varies_ && 2 * std::ssize(images_) <= rows_; }

 private:
  std::unordered_map<uint64_t, uint64_t> images_;
  int64_t rows_ = 0;
  uint64_t first_ = 0;
  bool varies_ = false;
  bool is_broken_ = false;
};

/// Whether two columns of numbers are one quantity in two units.
class ColumnCorrelation {
 public:
  void add(double x, double y) {
    if (std::isnan(x) || std::isnan(y)) return;
    const double dx = x - mean_x_;
    const double dy = y - mean_y_;
    mean_x_ += dx / static_cast<double>(++rows_);
    mean_y_ += dy / static_cast<double>(rows_);
    xx_ += dx * (x - mean_x_);
    yy_ += dy * (y - mean_y_);
    xy_ += dx * (y - mean_y_);
  }

  bool is_shown() const { return rows_ >= kFewestTellingRows && std::abs(xy_) > 0.999 * std::sqrt(xx_ * yy_); }

 private:
  int64_t rows_ = 0;
  double mean_x_ = 0;
  double mean_y_ = 0;
  double xx_ = 0;
  double yy_ = 0;
  double xy_ = 0;
};

struct ListCell {
  uint64_t hash;
  double number;

  ListCell(std::string_view text, const CellSyntax& syntax)
      : hash(hash_bytes(bytes_of(text))), number(syntax.number(text)) {}
};

class ColumnWatch {
 public:
  explicit ColumnWatch(size_t targets) : ties_(targets) {}

  void add(std::string_view text, const CellSyntax& syntax, const std::vector<ListCell>& targets) {
    const ListCell cell(text, syntax);
    for (size_t i = 0; i < targets.size(); ++i) {
      ties_[i].settles.add(cell.hash, targets[i].hash);
      ties_[i].follows.add(targets[i].hash, cell.hash);
      ties_[i].correlation.add(cell.number, targets[i].number);
    }
    if (syntax.is_missing(text)) return;
    ++values_;
    addresses_ += text.find("://") != std::string_view::npos || has_image_extension(text) ? 1 : 0;
    rises_ = rises_ && cell.number > last_ && cell.number == std::floor(cell.number);
    last_ = cell.number;
  }

  /// Empty if the column may be a feature.
  std::string reason(const std::string& name, const std::vector<std::string>& targets) const {
    for (size_t i = 0; i < targets.size(); ++i) {
      if (ties_[i].settles.is_shown() || ties_[i].follows.is_shown() || ties_[i].correlation.is_shown())
        return fmt::format("it gives away {}", in_quotes(targets[i]));
    }
    if (2 * addresses_ > values_) return "it holds addresses or file names";
    if (is_id_name(name) || (rises_ && values_ >= kFewestTellingRows)) return "it looks like an id";
    constexpr auto kTargetNames = std::to_array<std::string_view>({"label", "labels", "class", "classname", "target"});
    constexpr auto kSplitNames = std::to_array<std::string_view>({"split", "fold", "kfold", "subset", "partition"});
    if (std::ranges::count(kTargetNames, loose_column_name(name)) > 0) return "it is named like a target";
    return std::ranges::count(kSplitNames, loose_column_name(name)) > 0 ? "it is named like a split" : "";
  }

 private:
  struct Tie {
    ColumnDependence settles;
    ColumnDependence follows;
    ColumnCorrelation correlation;
  };

  std::vector<Tie> ties_;  // with each target
  int64_t values_ = 0;
  int64_t addresses_ = 0;
  bool rises_ = true;
  double last_ = -HUGE_VAL;
};

/// Leaves out the names that the table lacks.
std::vector<size_t> places_of_columns(const TableFile& table, const std::vector<std::string>& names) {
  std::vector<size_t> places;
  for (const std::string& name : names) {
    if (const std::optional<size_t> place = table.find_column(name)) places.push_back(*place);
  }
  return places;
}

}  // namespace

std::vector<TellingColumn> find_telling_columns(Inputs& inputs, const ShardOptions& options,
                                                const std::vector<std::string>& columns,
                                                const std::vector<std::string>& targets) {
  std::vector<ColumnWatch> watches(columns.size(), ColumnWatch(targets.size()));
  std::vector<ListCell> answers;
  for (size_t input = 0; input < inputs.size(); ++input) {
    TableFile table = open_table(inputs, input, options);
    const std::vector<size_t> own = places_of_columns(table, columns);
    const std::vector<size_t> target_places = places_of_columns(table, targets);
    if (own.size() < columns.size() || target_places.size() < targets.size()) continue;  // the readers report that
    for (TableRow row; table.next(row);) {
      const auto is_missing = [&](size_t place) { return table.syntax().is_missing(row.cells[place]); };
      if (row.problem || std::ranges::any_of(target_places, is_missing)) continue;
      answers.clear();
      for (const size_t place : target_places) answers.emplace_back(row.cells[place], table.syntax());
      for (size_t i = 0; i < own.size(); ++i) watches[i].add(row.cells[own[i]], table.syntax(), answers);
    }
  }
  std::vector<TellingColumn> telling;
  for (size_t i = 0; i < columns.size(); ++i) {
    if (std::string reason = watches[i].reason(columns[i], targets); !reason.empty())
      telling.push_back({columns[i], std::move(reason)});
  }
  return telling;
}

}  // namespace convoy
