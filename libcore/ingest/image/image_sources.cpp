#include "ingest/image/image_sources.h"

#include <fmt/format.h>
#include <strings.h>

#include <algorithm>
#include <cmath>

#include "base/io/encoding.h"
#include "base/text.h"
#include "ingest/image/image_sample.h"
#include "ingest/records/parquet_table.h"

namespace convoy {
namespace {

constexpr size_t kSniffedStartBytes = 512;

void refuse_table_options(const Inputs& inputs, size_t input) {
  const ShardOptions& options = inputs.options();
  if (!options.image_dir.empty()) {
    throw usage_error(
        fmt::format("--image-dir is for a table that lists images, and {} is not a table", inputs.name(input)),
        "give the table as the input, or leave the option out");
  }
  if (options.id.empty() && options.group.empty()) return;
  throw usage_error(
      fmt::format("{} names a column, and {} has none", options.id.empty() ? "--group" : "--id", inputs.name(input)),
      "list the images in a CSV file, with a column for it");
}

int64_t queue_single_image(InputStream stream, int64_t source, ImageQueue& queue, const ShardOptions& options) {
  if (!options.label.empty() || !options.regress.empty()) {
    throw usage_error(fmt::format("{} is an image, and holds no targets", stream.name()),
                      "put images in class folders, or list them in a CSV file");
  }
  queue.expect(stream.name(), TargetKind::None);
  ListedImage image{
      .source = source, .id = decode_file_name(stream.name(), "the command line", options), .place = stream.name()};
  Bytes content;
  if (stream.read_exactly(content, kMaxImageFileBytes + 1))
    image.problem = Error("it is over the limit of 512 MiB", "scale it down");
  content.resize(image.problem ? 0 : stream.position());
  content.shrink_to_fit();
  queue.add(std::move(image), std::move(content));
  return 1;
}

int64_t queue_input(Inputs& inputs, size_t input, int64_t first_source, ImageQueue& queue, ReadSettings& form) {
  if (std::filesystem::is_directory(inputs.path(input))) {
    if (is_parquet_folder(inputs.path(input))) return queue_image_table(inputs, input, first_source, queue, form);
    refuse_table_options(inputs, input);
    return queue_tree(*open_folder_tree(inputs.path(input)), inputs, input, first_source, queue);
  }
  const std::string start(inputs.peek(input, kSniffedStartBytes));
  const bool is_archive = starts_like_tar(start) || starts_like_zip(start);
  if (!is_archive && !starts_like_image(start) && !has_image_extension(inputs.name(input))) {
    return queue_image_table(inputs, input, first_source, queue, form);
  }
  refuse_table_options(inputs, input);
  if (is_archive)
    return queue_tree(*open_archive_tree(inputs.open_seekable(input)), inputs, input, first_source, queue);
  return queue_single_image(inputs.open(input), first_source, queue, inputs.options());
}

}  // namespace

Schema read_image_samples(Inputs& inputs, SampleSink& sink) {
  if (!inputs.options().label_files.empty() || !inputs.options().regress_files.empty()) {
    throw usage_error("images have no order that a file of targets could follow",
                      "if the file names the images, give it as the input: convoy shard FILE --image-dir FOLDER");
  }
  ImageQueue queue(inputs, sink);
  ReadSettings form;
  std::vector<Source> sources;
  int64_t total = 0;
  for (size_t input = 0; input < inputs.size(); ++input) {
    sources.push_back({inputs.name(input), queue_input(inputs, input, total, queue, form)});
    total += sources.back().rows;
  }
  Schema schema = queue.finish();
  schema.sources = std::move(sources);
  schema.settings.label_name = form.label_name;
  schema.settings.id_name = form.id_name;
  return schema;
}

bool has_image_extension(std::string_view name) {
  const std::string extension(name.substr(std::min(name.rfind('.'), name.size())));
  // Those that convoy cannot decode are here too, so that they are reported and not passed over.
  for (const char* known : {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".tif", ".tiff", ".bmp", ".gif", ".heic",
                            ".avif", ".ppm", ".pgm"}) {
    if (strcasecmp(extension.c_str(), known) == 0) return true;
  }
  return false;
}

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
