#include "ingest/image/image_sources.h"

#include <fmt/format.h>
#include <strings.h>

#include <algorithm>
#include <cmath>

#include "base/io/encoding.h"
#include "base/io/output_file.h"
#include "base/text.h"
#include "ingest/image/image_sample.h"
#include "ingest/records/parquet_table.h"

namespace convoy {
namespace {

constexpr size_t kSniffedStartBytes = 1024;

bool ends_in_any_case(std::string_view name, std::string_view end) {
  return name.size() >= end.size() && strncasecmp(&name[name.size() - end.size()], end.data(), end.size()) == 0;
}

void refuse_table_options(const Inputs& inputs, size_t input) {
  const ShardOptions& options = inputs.options();
  if (!options.image_dir.empty()) {
    throw usage_error(
        fmt::format("--image-dir is for a table that lists images, and {} is not a table", inputs.name(input)),
        "give the table as the input, or leave the option out");
  }
  for (const auto& [flag, is_absent] : {std::pair("--id", options.id.empty()),
                                        {"--group", options.group.empty()},
                                        {"--weight", options.weight.empty()},
                                        {"--labels", options.labels.empty()},
                                        {"--numeric", options.numeric.empty()},
                                        {"--date-format", options.date_formats.empty()}}) {
    if (is_absent) continue;
    throw usage_error(fmt::format("{} names a column, and {} has none", flag, inputs.name(input)),
                      "list the images in a CSV file, with a column for it");
  }
  if (const InputForm* table = table_of_like(options)) {
    throw Error(fmt::format("{} has only images, but --like also takes the input {}, with columns such as {}",
                            inputs.name(input), in_quotes(table->name), in_quotes(table->columns.front().name)),
                "list the images in a CSV file that has those columns, and give that as the input");
  }
}

void refuse_target_files(const ShardOptions& options) {
  const bool are_classes = !options.label_files.empty();
  if (!are_classes && options.regress_files.empty()) return;
  const Path& file = are_classes ? options.label_files[0] : options.regress_files[0];
  if (std::error_code absent; !has_image_extension(file.native()) && !std::filesystem::is_directory(file, absent)) {
    throw usage_error("images have no order that a file of targets could follow",
                      "if the file names the images, give it as the input: convoy shard FILE --image-dir FOLDER");
  }
  if (are_classes) {
    throw usage_error("--label-file does not read image files",
                      fmt::format("for a class at each pixel, pass --masks {}", file.string()));
  }
  throw usage_error("--regress-file does not read image files: numbers to predict at each pixel need arrays",
                    "save the images and their targets as arrays, and run convoy shard x.npy --regress-file y.npy; "
                    "for a class at each pixel, use --masks");
}

int64_t queue_single_image(Inputs& inputs, size_t input, int64_t source, ImageQueue& queue) {
  const ShardOptions& options = inputs.options();
  InputStream stream = inputs.open(input);
  if (!options.label.empty() || !options.regress.empty()) {
    throw usage_error(fmt::format("{} is an image, and holds no targets", stream.name()),
                      "put images in class folders, or list them in a CSV file");
  }
  queue.expect(stream.name(), TargetKind::None);
  ListedImage image{
      .source = source, .id = decode_file_name(stream.name(), "the command line", options), .place = stream.name()};
  if (!is_stream(inputs.path(input)) &&
      (!stream.is_decompressed() || starts_like_nifti(stream.peek(kNiftiHeaderBytes)))) {
    image.file = inputs.path(input);
    queue.add(std::move(image));
    return 1;
  }
  Bytes content;
  if (stream.read_exactly(content, kMaxImageFileBytes + 1))
    image.problem = Error("it is over the limit of 512 MiB", "scale it down");
  content.resize(image.problem ? 0 : stream.position());
  content.shrink_to_fit();
  queue.add(std::move(image), std::move(content));
  return 1;
}

bool is_archive_start(std::string_view start) { return starts_like_tar(start) || starts_like_zip(start); }

bool is_image_list(Inputs& inputs, size_t input) {
  if (std::filesystem::is_directory(inputs.path(input))) return is_parquet_folder(inputs.path(input));
  const std::string_view start = inputs.peek(input, kSniffedStartBytes);
  return !is_archive_start(start) && !starts_like_image(start) && !has_image_extension(inputs.name(input));
}

/// A pipe can be looked at only when its turn comes, and is taken to be a list if the first input is one.
bool are_all_image_lists(Inputs& inputs) {
  if (!is_image_list(inputs, 0)) return false;
  inputs.keep(0);
  for (size_t input = 1; input < inputs.size(); ++input) {
    if (!is_stream(inputs.path(input)) && !is_image_list(inputs, input)) return false;
  }
  return true;
}

int64_t queue_input(Inputs& inputs, size_t input, int64_t first_source, ImageQueue& queue, ImageTables& tables) {
  if (is_image_list(inputs, input)) return tables.queue(input, first_source);
  refuse_table_options(inputs, input);
  if (std::filesystem::is_directory(inputs.path(input)))
    return queue_tree(*open_folder_tree(inputs.path(input)), inputs, input, first_source, queue);
  if (is_archive_start(inputs.peek(input, kSniffedStartBytes)))
    return queue_tree(*open_archive_tree(inputs.open_seekable(input)), inputs, input, first_source, queue);
  return queue_single_image(inputs, input, first_source, queue);
}

}  // namespace

Schema read_image_samples(Inputs& inputs, SampleSink& sink) {
  refuse_target_files(inputs.options());
  const Path& masks = inputs.options().masks;
  if (std::error_code absent; !masks.empty() && !std::filesystem::is_directory(masks, absent) &&
                              !std::filesystem::is_regular_file(masks, absent)) {
    throw Error(fmt::format("--masks {} is not a folder or a file", masks.string()),
                "put the masks in a folder, each under its image's name");
  }
  if (!inputs.options().weight_files.empty()) {
    throw usage_error("images have no order that a file of weights could follow",
                      "list the images in a CSV file, and name its column of weights with --weight");
  }
  ImageQueue queue(inputs, sink);
  ImageTables tables(inputs, sink, queue, are_all_image_lists(inputs));
  std::vector<Source> sources;
  int64_t total = 0;
  for (size_t input = 0; input < inputs.size(); ++input) {
    sources.push_back({inputs.name(input), queue_input(inputs, input, total, queue, tables)});
    total += sources.back().rows;
  }
  Schema schema = queue.finish();
  schema.sources = std::move(sources);
  tables.describe(schema);
  return schema;
}

bool has_nifti_extension(std::string_view name) {
  return ends_in_any_case(name, ".nii") || ends_in_any_case(name, ".nii.gz");
}

std::string_view without_image_extension(std::string_view name) {
  // Those that convoy cannot decode are here too, so that they are reported and not passed over.
  for (const std::string_view known :
       {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".ome.tif", ".ome.tiff", ".tif", ".tiff", ".bmp", ".nii",
        ".nii.gz", ".gif", ".heic", ".avif", ".ppm", ".pgm"}) {
    if (ends_in_any_case(name, known)) return name.substr(0, name.size() - known.size());
  }
  return name;
}

bool has_image_extension(std::string_view name) { return without_image_extension(name).size() < name.size(); }

std::string decode_file_name(const std::string& name, const std::string& place, const ShardOptions& options) {
  try {
    return is_utf8(name) ? name : decode_text(name, options.encoding);
  } catch (const Error& error) {
    throw error.at(fmt::format("a file's name in {}", place));
  }
}

void take_target(ListedImage& image, TargetKind kind, std::string_view text, const CellSyntax& syntax,
                 const std::string& what) {
  text = trim(text);
  const double number = syntax.number(text);
  if (syntax.is_missing(text)) {
    image.problem = Error(fmt::format("{} is missing or empty", what), "give every image a target");
  } else if (kind == TargetKind::Class && number > std::floor(number)) {
    image.problem =
        Error(fmt::format("{} is {}, which is not a whole number, so it is no class", what, in_quotes(text)),
              "to predict a number, use --regress");
  } else if (kind == TargetKind::Class) {
    image.label = syntax.name(text);
  } else if (!std::isnan(number)) {
    image.numbers.push_back(number);
  } else {
    image.problem = Error(fmt::format("{} is {}, which is not a number", what, in_quotes(text)),
                          "correct it, or use --label to predict a class");
  }
}

}  // namespace convoy
