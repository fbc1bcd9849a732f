#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/io/console.h"
#include "base/text.h"
#include "ingest/bad_sample.h"
#include "ingest/image/image_list.h"
#include "ingest/image/image_sources.h"
#include "ingest/table/open_table.h"
#include "ingest/targets/weights.h"

namespace convoy {
namespace {

bool is_web_address(std::string_view cell) { return cell.find("://") != std::string_view::npos; }

Error absent_image(const std::string& name, const ImageFinder& finder) {
  if (is_web_address(name))
    return Error(fmt::format("{} is an address, and not a file", in_quotes(name)),
                 "download the images, and list their files");
  if (!has_image_extension(name)) {
    return Error(fmt::format("{} is not the name of an image in {}", in_quotes(name),
                             printable(finder.expected(".").lexically_normal().string())),
                 "correct the row, or remove it if it is a title or a note");
  }
  return Error(fmt::format("there is no image {}", printable(finder.expected(name).string())),
               "correct the row, or give the images' folder with --image-dir");
}

/// Throws Error unless the table has a column of images, and some image in the first rows is found.
void check_images_are_there(TableFile& table, const ImageList& list, ImageFinder& finder) {
  const ShardOptions& options = list.options;
  if (list.rows.empty()) {
    TableRow row;
    if (table.next(row) && row.problem) throw Error(*row.problem);
    throw Error(fmt::format("{} has no rows of data", table.name()), "check that it is the file you meant");
  }
  if (!list.path && options.image_dir.empty()) {
    throw Error(fmt::format("{} has no column of images' file names", table.name()),
                "list each with its extension, as in cats/1.jpg, or give the folder of the images with --image-dir");
  }
  if (!list.path) {
    throw Error(fmt::format("no column of {} names an image in {}; its columns are {}", table.name(),
                            options.image_dir.string(), list_text(table.columns())),
                "give --image-dir the folder that holds the files themselves; an id is a file's name, with or without "
                "its extension");
  }
  const size_t path = *list.path;
  const auto is_found = [&](const TableRow& row) { return !finder.find(row.cells[path]).empty(); };
  if (options.skip_bad || std::ranges::any_of(list.rows, is_found)) return;
  const TableRow& first =
      *std::ranges::find_if(list.rows, [&](const TableRow& row) { return has_image_extension(row.cells[path]); });
  const Error absent = absent_image(first.cells[path], finder).at(table.place(first.line));
  if (is_web_address(first.cells[path])) throw Error(absent);
  throw Error(
      fmt::format("{}, and none of the first that the column {} names is there", absent.what(),
                  in_quotes(table.columns()[path])),
      "give their folder with --image-dir; or, to learn from the other columns, name this one in --id or --drop");
}

void take_row_targets(ListedImage& image, const TableFile& table, const TableRow& row, const ListColumns& columns,
                      const std::vector<std::string>& names) {
  const auto cell = [&](size_t target) { return std::string_view(row.cells[columns.targets[target]]); };
  if (columns.kind == TargetKind::Labels) {
    image.label = parse_labels(names, cell, table.syntax());
    return;
  }
  for (size_t i = 0; i < names.size(); ++i)
    take_target(image, columns.kind, cell(i), table.syntax(), fmt::format("its {}", in_quotes(names[i])));
}

ListedImage image_of_row(const TableFile& table, const TableRow& row, const ListColumns& columns,
                         const std::vector<std::string>& target_names, ImageFinder& finder) {
  if (row.problem) return {.problem = row.problem};
  const std::string& name = row.cells[columns.path];
  ListedImage image{.id = row.cells[columns.id.value_or(columns.path)], .place = table.place(row.line)};
  try {
    take_row_targets(image, table, row, columns, target_names);
    if (columns.weight) image.weight = parse_weight(row.cells[*columns.weight], table.syntax());
  } catch (const BadSample& problem) {
    image.problem = problem;
  }
  if (columns.group) image.group = table.syntax().name(row.cells[*columns.group]);
  if (columns.group && table.syntax().is_missing(row.cells[*columns.group]))
    image.problem = Error("its group is missing", "give every image a group");

  const std::vector<Path> files = finder.find(name);
  if (files.size() == 1) {
    image.file = files[0];
    image.place += ", " + image.file.string();
  } else if (files.empty()) {
    image.problem = name.empty() ? Error("its path is empty", "give every row an image") : absent_image(name, finder);
  } else {
    image.problem = Error(fmt::format("{} could be {} or {}", in_quotes(name), files[0].string(), files[1].string()),
                          "remove one of the files, or list the whole name");
  }
  return image;
}

/// The cure for the first of `columns` that names another image file in most rows, as a column of masks does.
std::optional<std::string> masks_hint(const TableFile& table, const ImageList& list,
                                      const std::vector<size_t>& columns) {
  for (const size_t column : columns) {
    std::set<std::string> files;
    for (const TableRow& row : list.rows) {
      if (has_image_extension(row.cells[column])) files.insert(row.cells[column]);
    }
    if (2 * files.size() <= list.rows.size()) continue;
    return fmt::format(
        "if the column {} lists masks, give their folder with --masks, which pairs them with the images by name, and "
        "add --drop {}",
        in_quotes(table.columns()[column]), printable(table.columns()[column]));
  }
  return std::nullopt;
}

void check_targets_are_not_files(const TableFile& table, const ImageList& list, const ListColumns& columns) {
  if (const std::optional<std::string> hint = masks_hint(table, list, columns.targets)) {
    throw usage_error(
        fmt::format("{}: the targets would be the names of image files, and not what the files hold", table.name()),
        *hint);
  }
}

void report_list_columns(const TableFile& table, const ListColumns& columns, const ImageList& list) {
  const ShardOptions& options = list.options;
  std::string roles = options.masks.empty() ? "no targets" : "masks from " + options.masks.string();
  if (!columns.targets.empty()) roles = "targets from " + list_text(names_of_columns(table, columns.targets));
  if (columns.weight) roles += ", weights from " + printable(table.columns()[*columns.weight]);
  note(fmt::format("{}: images from the column {}, {}", table.name(), in_quotes(table.columns()[columns.path]), roles));
  if (columns.is_class_assumed) {
    warn(fmt::format("{}: the column {} is taken as the class; --label confirms that, and --drop leaves it out",
                     table.name(), in_quotes(table.columns()[columns.targets[0]])));
  }
  if (!columns.unused.empty() && columns.targets.empty() && options.masks.empty() && !options.like) {
    warn(fmt::format("{}: no column is the target; {}", table.name(),
                     masks_hint(table, list, columns.unused).value_or("name it with --label, --labels or --regress")));
  }
}

}  // namespace

bool lists_images(Inputs& inputs) {
  const ShardOptions& options = inputs.options();
  if (options.coordinates) return false;
  if (!options.image_dir.empty()) return true;
  if (options.like) return options.like->input().shape.size() >= 3;
  if (!options.masks.empty()) return true;
  try {
    ImageFinder finder(inputs.path(0), options);
    const ImageList list = probe_image_list(inputs, 0, finder);
    if (!list.path) return false;
    const TableFile table = open_table(inputs, 0, list.options);
    // A wider table may hold measurements of images.
    const auto is_address = [&](const TableRow& row) { return is_web_address(row.cells[*list.path]); };
    const bool is_meant_as_table = (!options.id.empty() && table.find_column(options.id) == list.path) ||
                                   std::ranges::any_of(list.rows, is_address);
    if (table.columns().size() <= 2 || !is_meant_as_table) return true;
    warn(fmt::format("the column {} of {} names images, but they are not read; to train on them, pass --image-dir",
                     in_quotes(table.columns()[*list.path]), table.name()));
    return false;
  } catch (const Error&) {
    return false;  // the table reader will say what is wrong
  }
}

int64_t ImageTables::queue(size_t input, int64_t first_source) {
  ImageFinder finder(inputs_.path(input), inputs_.options());
  const ImageList list = probe_image_list(inputs_, input, finder);
  TableFile table = open_table(inputs_, input, list.options);
  check_images_are_there(table, list, finder);
  const ListColumns columns = choose_list_columns(table, list);
  check_targets_are_not_files(table, list, columns);
  report_list_columns(table, columns, list);
  const std::vector<std::string> target_names = names_of_columns(table, columns.targets);
  if (columns.kind == TargetKind::Class) {
    settings_.label_name = target_names[0];
    queue_.keep_case(
        std::ranges::count(table.columns_in(list.options.categorical, "--categorical"), columns.targets[0]) > 0);
  }
  if (columns.id) settings_.id_name = table.columns()[*columns.id];
  if (columns.weight) settings_.weight_name = table.columns()[*columns.weight];
  queue_.expect(table.name(), columns.kind,
                columns.kind == TargetKind::Class ? std::vector<std::string>() : target_names,
                columns.weight.has_value());

  const bool wants_features = list.options.like ? table_of_like(list.options) != nullptr : !columns.unused.empty();
  if (input == 0 && wants_features && are_all_lists_) features_.emplace(inputs_, table, list, columns, sink_);
  if (!features_ && !columns.unused.empty() && !list.options.like) {
    warn(fmt::format("{}: not all the inputs have these columns, so they are left out: {}", table.name(),
                     list_text(names_of_columns(table, columns.unused))));
  }

  int64_t rows = 0;
  for (TableRow row; table.next(row);) {
    ListedImage image = image_of_row(table, row, columns, target_names, finder);
    image.source = first_source + rows++;
    if (features_) features_->apply(image);
    queue_.add(std::move(image));
  }
  return rows;
}

void ImageTables::describe(Schema& schema) const {
  if (schema.targets.kind == TargetKind::Class) schema.settings.label_name = settings_.label_name;
  schema.settings.id_name = settings_.id_name;
  schema.settings.weight_name = settings_.weight_name;
  if (!features_ || !features_->form()) return;
  schema.input().name = "image";
  schema.inputs.emplace_back(*features_->form()).name = "table";
  schema.settings.decimal = features_->decimal();
  schema.settings.missing = inputs_.options().missing_lists();
}

}  // namespace convoy
