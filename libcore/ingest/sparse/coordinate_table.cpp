#include <fmt/format.h>

#include <algorithm>

#include "base/io/console.h"
#include "base/text.h"
#include "ingest/sparse/coordinate_source.h"
#include "ingest/table/open_table.h"
#include "ingest/targets/labels.h"
#include "ingest/targets/weights.h"

namespace convoy {
namespace {

class CoordinateTable final : public CoordinateSource {
 public:
  CoordinateTable(TableFile table, const ShardOptions& options)
      : table_(std::move(table)), is_taken_(table_.columns().size()) {
    if (table_.has_unnamed_index()) is_taken_[0] = true;
    for (const size_t column : table_.columns_in(options.drop, "--drop")) is_taken_[column] = true;
    choose_targets(options);
    if (table_.has_header() || !options.weight.empty()) weight_column_ = find_weight_column(table_, options);
    if (weight_column_) is_taken_[*weight_column_] = true;
    if (!options.id.empty()) take(kEvent, table_.column(options.id, "--id"));
    std::vector<Coordinate> needed{kEvent, kRow, kColumn, kValue};
    if (options.coordinates.value()[0] > 1) needed.insert(needed.begin() + 1, kChannel);
    choose_coordinates(needed);
    check_unused_columns();
  }

  Targets own_targets() const override { return targets_; }
  std::string weight_name() const override { return weight_column_ ? table_.columns()[*weight_column_] : ""; }
  std::string origin_text(int64_t origin) const override { return fmt::format("line {}", count_text(origin)); }

  bool next(CoordinateLine& line) override {
    if (!table_.next(row_)) return false;
    line.origin = row_.line;
    line.problem = row_.problem;
    if (row_.problem) return true;
    const CellSyntax& syntax = table_.syntax();
    const auto cell = [&](Coordinate coordinate) -> const std::string& {
      return row_.cells[columns_.at(coordinate).value()];
    };
    for (const Coordinate each : {kEvent, kChannel, kRow, kColumn, kValue})
      line.numbers.at(each) = columns_.at(each) ? syntax.number(cell(each)) : 0;
    const auto name_in = [&](const std::string& text) { return syntax.is_missing(text) ? "" : syntax.name(text); };
    line.event = name_in(cell(kEvent));
    line.is_blank = std::ranges::all_of(std::array{kRow, kColumn, kValue},
                                        [&](Coordinate each) { return syntax.is_missing(cell(each)); });
    line.targets.clear();
    for (const size_t column : target_columns_) {
      const std::string& text = row_.cells[column];
      line.targets.push_back(targets_.kind != TargetKind::Numbers ? name_in(text)
                                                                  : fmt::format("{}", syntax.number(text)));
    }
    if (weight_column_) line.targets.push_back(fmt::format("{}", syntax.number(row_.cells[*weight_column_])));
    return true;
  }

 private:
  void choose_targets(const ShardOptions& options) {
    target_columns_ = table_.named_targets(options);
    targets_.kind = options.label.empty() ? TargetKind::Numbers : TargetKind::Class;
    if (!options.labels.empty()) {
      targets_.kind = TargetKind::Labels;
      target_columns_ = find_label_columns(table_, options);
    } else if (options.like && !options.names_targets()) {
      targets_.kind = options.like->targets.kind;
      if (table_.has_header()) target_columns_ = table_.like_targets(options);
    }
    for (const size_t column : target_columns_) {
      is_taken_[column] = true;
      targets_.names.push_back(table_.columns()[column]);
    }
    if (target_columns_.empty()) targets_.kind = TargetKind::None;
  }

  void take(Coordinate coordinate, size_t column) {
    columns_.at(coordinate) = column;
    is_taken_[column] = true;
  }

  /// Matches columns to coordinates by name, and the remaining columns by their order.
  void choose_coordinates(const std::vector<Coordinate>& needed) {
    std::vector<std::string> roles;
    for (const Coordinate coordinate : needed) {
      roles.push_back(names_of(coordinate)[0]);
      for (const std::string& name : names_of(coordinate)) {
        const std::optional<size_t> column = table_.find_column(name);
        if (column && !is_taken_[*column] && !columns_.at(coordinate)) take(coordinate, *column);
      }
    }
    const int64_t unnamed =
        std::ranges::count_if(needed, [&](Coordinate coordinate) { return !columns_.at(coordinate); });
    if (unnamed > 0 && unnamed != std::count(is_taken_.begin(), is_taken_.end(), false)) {
      throw Error(fmt::format("{} has the columns {}, and a coordinate list needs {}", table_.name(),
                              list_text(table_.columns()), list_text(roles)),
                  "name them so; or leave just those, in that order, with --label, --regress and --drop");
    }
    for (size_t i = 0; i < needed.size(); ++i) {
      if (!columns_.at(needed[i]))
        take(needed[i], std::find(is_taken_.begin(), is_taken_.end(), false) - is_taken_.begin());
      roles[i] += " from " + in_quotes(table_.columns()[*columns_.at(needed[i])]);
    }
    note(fmt::format("{}: {}", table_.name(), list_text(roles)));
  }

  /// Reports unused columns, since one of them may be what tells two images apart.
  void check_unused_columns() const {
    for (const std::string& name : names_of(kChannel)) {
      if (const std::optional<size_t> column = table_.find_column(name);
          column && !is_taken_[*column] && !columns_[kChannel])
        throw Error(
            fmt::format("{} has the column {}, but --coordinates has one channel", table_.name(), in_quotes(name)),
            "give their number, as in 3x3600x3600, or --drop the column");
    }
    std::vector<std::string> unused;
    for (size_t column = 0; column < is_taken_.size(); ++column) {
      if (!is_taken_[column]) unused.push_back(table_.columns()[column]);
    }
    if (!unused.empty()) warn(fmt::format("{}: these columns are ignored: {}", table_.name(), list_text(unused)));
  }

  TableFile table_;
  std::vector<bool> is_taken_;
  std::array<std::optional<size_t>, kCoordinateCount> columns_;
  std::vector<size_t> target_columns_;
  std::optional<size_t> weight_column_;
  Targets targets_;
  TableRow row_;
};

}  // namespace

std::unique_ptr<CoordinateSource> open_coordinate_table(Inputs& inputs, size_t input) {
  return std::make_unique<CoordinateTable>(open_table(inputs, input, inputs.options()), inputs.options());
}

}  // namespace convoy
