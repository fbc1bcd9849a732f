#include <fmt/format.h>

#include <algorithm>

#include "base/console.h"
#include "base/output_file.h"
#include "base/text.h"
#include "ingest/image/image_sources.h"
#include "ingest/table/csv_source.h"
#include "ingest/table/open_table.h"

namespace convoy {
namespace {

constexpr size_t kListSniffBytes = size_t{1} << 16;
constexpr int kProbedListRows = 100;

class TextSource final : public ByteSource {
 public:
  explicit TextSource(std::string_view text) : left_(text) {}

  size_t read_some(std::span<std::byte> buffer) override {
    const size_t count = left_.copy(reinterpret_cast<char*>(buffer.data()), buffer.size());
    left_.remove_prefix(count);
    return count;
  }

 private:
  std::string_view left_;
};

/// A relative path starts from the table's folder or, if it is not there, from the current one.
Path find_listed_file(const Path& table, std::string cell) {
  std::error_code absent;
  const Path folder = is_stream(table) ? Path() : table.parent_path();
  if (!std::filesystem::exists(folder / cell, absent)) std::ranges::replace(cell, '\\', '/');
  return std::filesystem::exists(folder / cell, absent) || !std::filesystem::exists(cell, absent) ? folder / cell
                                                                                                  : Path(cell);
}

/// A list often has no header, and text over text gives the table reader no sign of that. A path in the first row does.
ShardOptions list_options(std::string_view start, const ShardOptions& options) {
  ShardOptions adjusted = options;
  if (options.header || options.no_header) return adjusted;
  std::string first_line(start.substr(0, start.find_first_of("\r\n")));
  std::ranges::replace_if(
      first_line, [](char letter) { return std::string_view(",;\t|\" ").find(letter) != std::string_view::npos; }, ',');
  adjusted.no_header = std::ranges::any_of(split(first_line, ','), has_image_extension);
  adjusted.header = !adjusted.no_header && !first_line.starts_with('#');
  return adjusted;
}

/// What the first rows of a table show.
struct ListProbe {
  std::optional<size_t> path;  ///< the first column, but for those of --drop, that names an image
  bool found_a_file = false;
  bool path_is_id = false;
  size_t width = 0;
};

ListProbe probe_list(std::string_view start, const Inputs& inputs, size_t input) {
  const ShardOptions options = list_options(start, inputs.options());
  TableFile table(
      open_csv([&] { return InputStream(std::make_unique<TextSource>(start), inputs.name(input)); }, options), options);
  ListProbe probe{.width = table.columns().size()};
  std::vector<bool> is_dropped(probe.width);
  for (const size_t column : table.columns_in(options.drop, "--drop")) is_dropped[column] = true;
  TableRow row;
  for (int rows = 0; rows < kProbedListRows && !probe.found_a_file && table.next(row); ++rows) {
    for (size_t i = 0; i < row.cells.size() && !row.problem && !probe.path; ++i) {
      if (!is_dropped[i] && has_image_extension(row.cells[i])) probe.path = i;
    }
    if (!probe.path || row.problem) continue;
    std::error_code absent;
    probe.found_a_file =
        std::filesystem::is_regular_file(find_listed_file(inputs.path(input), row.cells[*probe.path]), absent);
  }
  probe.path_is_id = !options.id.empty() && table.find_column(options.id) == probe.path;
  return probe;
}

struct ListColumns {
  size_t path = 0;
  TargetKind kind = TargetKind::None;
  std::vector<size_t> targets;
  std::optional<size_t> id;
  std::optional<size_t> group;
};

void choose_list_targets(const TableFile& table, const ShardOptions& options, ListColumns& columns) {
  columns.targets = table.columns_in(options.regress, "--regress");
  if (!columns.targets.empty()) columns.kind = TargetKind::Numbers;
  if (!options.label.empty()) columns.targets = {table.column(options.label, "--label")};
  if (columns.targets.empty() && options.like) {
    const bool numbers = options.like->targets.kind == TargetKind::Numbers;
    for (const std::string& name : numbers ? options.like->targets.names : std::vector{options.like->label_name}) {
      if (const std::optional<size_t> column = name.empty() ? std::nullopt : table.find_column(name))
        columns.targets.push_back(*column);
    }
    if (numbers && !columns.targets.empty()) columns.kind = TargetKind::Numbers;
  }
  if (columns.kind == TargetKind::None && !columns.targets.empty()) columns.kind = TargetKind::Class;
}

/// Of two columns, the one beside the paths holds classes, unless its name or --like says otherwise.
void adopt_second_column(const TableFile& table, const TableRow& first, const ShardOptions& options,
                         ListColumns& columns) {
  const size_t other = 1 - columns.path;
  if (table.find_column("id") == other) {
    columns.id = other;
    return;
  }
  const bool is_known_class =
      options.like && options.like->targets.kind == TargetKind::Class && !first.problem &&
      std::ranges::count(options.like->targets.names, table.syntax().name(first.cells[other])) > 0;
  if (options.like && !is_known_class) return;
  columns.kind = TargetKind::Class;
  columns.targets = {other};
}

ListColumns choose_list_columns(const TableFile& table, size_t path, const TableRow& first,
                                const ShardOptions& options) {
  ListColumns columns{.path = path};
  if (options.like && !options.like->id_name.empty()) columns.id = table.find_column(options.like->id_name);
  if (!options.id.empty()) columns.id = table.column(options.id, "--id");
  if (!options.group.empty()) columns.group = table.column(options.group, "--group");
  choose_list_targets(table, options, columns);
  const bool other_is_free =
      columns.targets.empty() && columns.id.value_or(path) == path && !columns.group && options.drop.empty();
  if (table.columns().size() == 2 && other_is_free) adopt_second_column(table, first, options, columns);
  return columns;
}

ListedImage image_of_row(const TableFile& table, const Path& table_path, const TableRow& row,
                         const ListColumns& columns) {
  if (row.problem) return {.problem = row.problem};
  ListedImage image{.id = row.cells[columns.id.value_or(columns.path)],
                    .place = table.place(row.line),
                    .file = find_listed_file(table_path, row.cells[columns.path])};
  if (std::error_code absent; std::filesystem::is_regular_file(image.file, absent))
    image.place += ", " + image.file.string();
  for (const size_t column : columns.targets) {
    take_target(image, columns.kind, row.cells[column], table.syntax(),
                fmt::format("its {}", in_quotes(table.columns()[column])));
  }
  if (columns.group) image.group = table.syntax().name(row.cells[*columns.group]);
  if (columns.group && table.syntax().is_missing(row.cells[*columns.group]))
    image.problem = Error("its group is missing", "give every image a group");
  if (row.cells[columns.path].empty()) image.problem = Error("its path is empty", "give every row an image");
  return image;
}

}  // namespace

bool lists_images(std::string_view start, const Inputs& inputs) {
  if (const std::optional<Schema>& like = inputs.options().like; like && !like->is_image()) return false;
  ListProbe probe;
  try {
    probe = probe_list(start, inputs, 0);
  } catch (const Error&) {
    return false;  // the table reader will say what is wrong
  }
  if (!probe.path) return false;
  // A wider table may hold measurements of images.
  if (probe.width <= 2 || inputs.options().like || (probe.found_a_file && !probe.path_is_id)) return true;
  warn(fmt::format(
      "column {} of {} names images, but it is read as a table, because {}; to train on the images, pass --format "
      "images",
      *probe.path + 1, inputs.name(0), probe.found_a_file ? "that column is the --id" : "they are not where it says"));
  return false;
}

int64_t queue_image_table(Inputs& inputs, size_t input, int64_t first_source, ImageQueue& queue, InputForm& form) {
  const std::string start(inputs.peek(input, kListSniffBytes));
  const std::optional<size_t> path = probe_list(start, inputs, input).path;
  const ShardOptions options = list_options(start, inputs.options());
  TableFile table = open_table(inputs, input, options);
  TableRow row;
  if (!path || !table.next(row)) {
    throw Error(fmt::format("{} lists no images", table.name()),
                "list each image with its extension, as in cats/1.jpg");
  }
  const ListColumns columns = choose_list_columns(table, *path, row, options);
  std::vector<std::string> target_names;
  for (const size_t column : columns.targets) target_names.push_back(table.columns()[column]);
  note(fmt::format("{}: images from the column {}, {}; --format csv reads it as a table instead", table.name(),
                   in_quotes(table.columns()[columns.path]),
                   target_names.empty() ? "no targets" : "targets from " + list_text(target_names)));
  if (columns.kind == TargetKind::Class) form.label_name = target_names[0];
  if (columns.id) form.id_name = table.columns()[*columns.id];
  queue.expect(table.name(), columns.kind,
               columns.kind == TargetKind::Numbers ? target_names : std::vector<std::string>());

  int64_t rows = 0;
  do {
    ListedImage image = image_of_row(table, inputs.path(input), row, columns);
    image.source = first_source + rows++;
    queue.add(std::move(image));
  } while (table.next(row));
  return rows;
}

}  // namespace convoy
