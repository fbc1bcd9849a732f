#include "ingest/image/image_list.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/io/output_file.h"
#include "base/text.h"
#include "base/unicode.h"
#include "ingest/image/image_sources.h"
#include "ingest/image/list_features.h"
#include "ingest/table/open_table.h"
#include "ingest/targets/labels.h"
#include "ingest/targets/weights.h"

namespace convoy {
namespace {

bool is_entry(const Path& path, bool is_folder) {
  std::error_code absent;
  const std::filesystem::file_status status = std::filesystem::status(path, absent);
  return std::filesystem::exists(status) && std::filesystem::is_directory(status) == is_folder;
}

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
  if (!options.weight.empty()) others.push_back(table.column(options.weight, "--weight"));
  if (!options.labels.empty()) std::ranges::copy(find_label_columns(table, options), std::back_inserter(others));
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
  columns.targets = find_label_columns(table, options);
  if (!columns.targets.empty()) {
    columns.kind = TargetKind::Labels;
    return;
  }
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

ImageFinder::ImageFinder(const Path& table, const ShardOptions& options)
    : options_(options), roots_{options.image_dir} {
  if (options.image_dir.empty()) {
    if (!is_stream(table) && table.has_parent_path()) roots_.insert(roots_.begin(), table.parent_path());
  } else if (!is_entry(options.image_dir, true)) {
    throw Error(fmt::format("--image-dir {} is not a folder", options.image_dir.string()),
                "name the folder that holds the images, after unpacking if they are in an archive");
  }
}

std::vector<Path> ImageFinder::find(const std::string& name) {
  for (const Path& root : roots_) {
    if (is_entry(root / name, false)) return {root / name};
    if (std::vector<Path> found = find_below(root, name); !found.empty()) return found;
  }
  return {};
}

std::vector<Path> ImageFinder::find_below(Path folder, std::string name) {
  std::ranges::replace(name, '\\', '/');
  if (name.starts_with('/')) folder = "/";
  const std::vector<std::string_view> steps = split(name, '/');
  for (size_t i = 0; i + 1 < steps.size(); ++i) {
    if (steps[i].empty()) continue;
    const std::vector<Path> found = entries_named(folder, steps[i], true);
    if (found.size() != 1) return {};
    folder = found.front();
  }
  return entries_named(folder, steps.back(), false);
}

std::vector<Path> ImageFinder::entries_named(const Path& folder, std::string_view name, bool are_folders) {
  if (is_entry(folder / name, are_folders)) return {folder / name};
  const auto [listing, is_new] = listings_.try_emplace(folder);
  if (is_new) listing->second = list_folder(folder);
  std::vector<Path> same;
  std::vector<Path> but_for_case;
  for (auto [each, end] = listing->second.equal_range(fold_case(name)); each != end; ++each) {
    const Entry& entry = each->second;
    if (is_entry(folder / entry.file, are_folders))
      (entry.name == normalize_name(name) ? same : but_for_case).push_back(folder / entry.file);
  }
  std::vector<Path>& found = same.empty() ? but_for_case : same;
  std::ranges::sort(found);
  return found;
}

ImageFinder::Listing ImageFinder::list_folder(const Path& folder) const {
  Listing listing;
  std::error_code unreadable;
  for (const auto& entry : std::filesystem::directory_iterator(folder.empty() ? "." : folder, unreadable)) {
    const Path file = entry.path().filename();
    std::string name;
    try {
      name = decode_file_name(file.string(), folder.string(), options_);
    } catch (const Error&) {
      continue;  // no cell can spell this name
    }
    const auto add = [&](std::string_view as) { listing.emplace(fold_case(as), Entry{normalize_name(as), file}); };
    add(name);
    if (has_image_extension(name)) add(without_image_extension(name));
  }
  return listing;
}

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

std::vector<std::string> names_of_columns(const TableFile& table, const std::vector<size_t>& columns) {
  std::vector<std::string> names;
  for (const size_t column : columns) names.push_back(table.columns()[column]);
  return names;
}

ListColumns choose_list_columns(const TableFile& table, const ImageList& list) {
  const ShardOptions& options = list.options;
  ListColumns columns{.path = list.path.value()};
  if (options.like && !options.like->settings.id_name.empty())
    columns.id = table.find_column(options.like->settings.id_name);
  if (!options.id.empty()) columns.id = table.column(options.id, "--id");
  if (!options.group.empty()) columns.group = table.column(options.group, "--group");
  columns.weight = find_weight_column(table, options);
  if (!has_pixel_targets(options)) choose_list_targets(table, options, columns);

  if (columns.weight && std::ranges::count(columns.targets, *columns.weight) > 0) {
    throw usage_error(
        fmt::format("the column {} is both a target and the weight", in_quotes(table.columns()[*columns.weight])),
        "give it one role");
  }

  columns.unused = kept_columns(table, options);
  if (const InputForm* like = table_of_like(options)) {
    for (const Column& column : like->columns) std::erase(columns.unused, table.find_column(column.name));
  }
  std::erase_if(columns.unused, [&](size_t column) {
    return column == columns.path || column == columns.id || column == columns.group || column == columns.weight ||
           std::ranges::count(columns.targets, column) > 0 || (column == 0 && table.has_unnamed_index());
  });
  if (!columns.id && table.columns().size() == 2 && !columns.unused.empty() &&
      table.find_column("id") == columns.unused[0]) {
    columns.id = columns.unused[0];
    columns.unused.clear();
  }
  if (const std::optional<size_t> label = columns.targets.empty() && !has_pixel_targets(options)
                                              ? find_class_column(table, list, columns.unused)
                                              : std::nullopt) {
    columns.kind = TargetKind::Class;
    columns.targets = {*label};
    columns.is_class_assumed = table.has_header() && !options.like && !is_class_name(table.columns()[*label]);
    std::erase(columns.unused, *label);
  }
  return columns;
}

}  // namespace convoy
