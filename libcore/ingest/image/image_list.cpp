#include "ingest/image/image_list.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "ingest/image/image_sources.h"
#include "ingest/table/open_table.h"

namespace convoy {
namespace {

constexpr int kProbedListRows = 100;

/// The columns that --drop does not name.
std::vector<size_t> kept_columns(const TableFile& table, const ShardOptions& options) {
  const std::vector<size_t> dropped = table.columns_in(options.drop, "--drop");
  std::vector<size_t> kept;
  for (size_t column = 0; column < table.columns().size(); ++column) {
    if (std::ranges::count(dropped, column) == 0) kept.push_back(column);
  }
  return kept;
}

/// The first column in which most values have an image's extension.
std::optional<size_t> find_path_column(const TableFile& table, const ImageList& list) {
  for (const size_t column : kept_columns(table, list.options)) {
    int64_t lead = 0;
    for (const TableRow& row : list.rows) {
      if (!table.syntax().is_missing(row.cells[column])) lead += has_image_extension(row.cells[column]) ? 1 : -1;
    }
    if (lead > 0) return column;
  }
  return std::nullopt;
}

/// The column of --id, or else the only column whose values are distinct and name images. Without the test for distinct
/// values, numbered files would match any column of small numbers.
std::optional<size_t> find_id_column(const TableFile& table, const ImageList& list, ImageFinder& finder) {
  const ShardOptions& options = list.options;
  std::vector<size_t> others = table.named_targets(options);
  if (!options.group.empty()) others.push_back(table.column(options.group, "--group"));
  if (table.has_unnamed_index() && table.columns().size() > 2) others.push_back(0);
  std::vector<size_t> naming;
  for (const size_t column : kept_columns(table, options)) {
    const auto is_found = [&](const TableRow& row) { return !finder.find(row.cells[column]).empty(); };
    if (std::ranges::count(others, column) == 0 && std::ranges::any_of(list.rows, is_found)) naming.push_back(column);
  }
  if (const std::optional<size_t> id = options.id.empty() ? std::nullopt : table.find_column(options.id);
      id && std::ranges::count(naming, *id) > 0)
    return id;
  if (naming.size() > 1) {
    const auto repeats = [&](size_t column) {
      std::set<std::string_view> distinct;
      for (const TableRow& row : list.rows) distinct.insert(row.cells[column]);
      return 2 * distinct.size() <= list.rows.size();
    };
    if (!std::ranges::all_of(naming, repeats)) std::erase_if(naming, repeats);
  }
  if (naming.size() <= 1) return naming.empty() ? std::nullopt : std::optional(naming[0]);
  throw usage_error(fmt::format("{}: the columns {} and {} could both name the images in {}", table.name(),
                                in_quotes(table.columns()[naming[0]]), in_quotes(table.columns()[naming[1]]),
                                options.image_dir.string()),
                    "say which does with --id");
}

/// Returns the names of the columns, or nothing if the table has no header.
std::vector<std::string> read_list_head(Inputs& inputs, size_t input, ImageFinder& finder, ImageList& list) {
  TableFile table = open_table(inputs, input, list.options);
  list.rows.clear();
  TableRow row;
  for (int rows = 0; rows < kProbedListRows && table.next(row); ++rows) {
    if (!row.problem) list.rows.push_back(row);
  }
  list.path = find_path_column(table, list);
  if (!list.path && !list.options.image_dir.empty()) list.path = find_id_column(table, list, finder);
  return table.has_header() ? table.columns() : std::vector<std::string>();
}

void choose_list_targets(const TableFile& table, const ShardOptions& options, ListColumns& columns) {
  columns.targets = table.named_targets(options);
  bool are_numbers = options.label.empty();
  if (columns.targets.empty() && options.like) {
    columns.targets = table.like_targets(options);
    are_numbers = options.like->targets.kind == TargetKind::Numbers;
  }
  if (!columns.targets.empty()) columns.kind = are_numbers ? TargetKind::Numbers : TargetKind::Class;
}

bool is_class_name(const std::string& column) {
  const std::string name = loose_column_name(column);
  return name == "label" || name == "class";
}

/// The unused column that is called label or class. Failing that, the only column beside the paths, unless --like has
/// none of its values as a class.
std::optional<size_t> find_class_column(const TableFile& table, const ImageList& list,
                                        const std::vector<size_t>& unused) {
  const std::optional<Schema>& like = list.options.like;
  if (like && like->targets.kind != TargetKind::Class) return std::nullopt;
  for (const size_t column : unused) {
    if (is_class_name(table.columns()[column])) return column;
  }
  if (unused.size() != 1 || table.columns().size() != (table.has_unnamed_index() ? 3 : 2)) return std::nullopt;
  if (!like) return unused[0];
  std::vector<std::string> names;
  for (const TableRow& row : list.rows) names.push_back(table.syntax().name(row.cells[unused[0]]));
  const bool has_known = std::ranges::count(match_typed_names(names, like->targets.names), -1) < std::ssize(names);
  return has_known ? std::optional(unused[0]) : std::nullopt;
}

}  // namespace

ImageList probe_image_list(Inputs& inputs, size_t input, ImageFinder& finder) {
  ImageList list{inputs.options()};
  const std::vector<std::string> header = read_list_head(inputs, input, finder, list);
  if (list.options.header || list.options.no_header) return list;
  // The table reader takes text above text for a header, but an image's name is data.
  const auto names_image = [&](const std::string& cell) {
    return has_image_extension(cell) || !finder.find(cell).empty();
  };
  list.options.no_header =
      list.path && !header.empty() ? names_image(header[*list.path]) : std::ranges::any_of(header, has_image_extension);
  if (list.options.no_header) read_list_head(inputs, input, finder, list);
  return list;
}

ListColumns choose_list_columns(const TableFile& table, const ImageList& list) {
  const ShardOptions& options = list.options;
  ListColumns columns{.path = list.path.value()};
  if (options.like && !options.like->id_name.empty()) columns.id = table.find_column(options.like->id_name);
  if (!options.id.empty()) columns.id = table.column(options.id, "--id");
  if (!options.group.empty()) columns.group = table.column(options.group, "--group");
  choose_list_targets(table, options, columns);

  columns.unused = kept_columns(table, options);
  std::erase_if(columns.unused, [&](size_t column) {
    return column == columns.path || column == columns.id || column == columns.group ||
           std::ranges::count(columns.targets, column) > 0 || (column == 0 && table.has_unnamed_index());
  });
  if (!columns.id && table.columns().size() == 2 && !columns.unused.empty() &&
      table.find_column("id") == columns.unused[0]) {
    columns.id = columns.unused[0];
    columns.unused.clear();
  }
  if (const std::optional<size_t> label =
          columns.targets.empty() ? find_class_column(table, list, columns.unused) : std::nullopt) {
    columns.kind = TargetKind::Class;
    columns.targets = {*label};
    columns.is_class_assumed = table.has_header() && !options.like && !is_class_name(table.columns()[*label]);
    std::erase(columns.unused, *label);
  }
  return columns;
}

}  // namespace convoy
