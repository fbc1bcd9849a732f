#include "ingest/shard.h"

#include <fmt/format.h>

#include "base/text.h"
#include "cli/run_tool.h"
#include "model_source/like.h"
#include "workdir/input_files.h"

namespace {

using namespace convoy;
using namespace convoy::cli;

Syntax<Shape> image_shape() {
  const auto parse = [](const std::string& value) {
    constexpr int64_t kLongestSide = 1 << 16;
    Shape shape;
    for (const std::string_view side : split(value, 'x')) shape.push_back(parse_integer(trim(side)).value_or(0));
    if (shape.size() > 3 || std::ranges::min(shape) < 1 || std::ranges::max(shape) > kLongestSide)
      throw usage_error("is not a size",
                        "write it as 3600x3600, or with channels as 3x3600x3600; each can be up to 65,536");
    if (shape.size() == 1) shape.push_back(shape[0]);
    if (shape.size() == 2) shape.insert(shape.begin(), 1);
    return shape;
  };
  return {"HxW", parse, [](const Shape& shape) { return fmt::format("\"{}x{}x{}\"", shape[0], shape[1], shape[2]); }};
}

void add_target_options(Command& command, ShardOptions& options) {
  command.group("What to predict");
  command.option("--label", options.label, text("NAME"), "The column or array that holds the class");
  command.option("--regress", options.regress, text("NAMES"), "The columns or arrays that hold numbers to predict");
  command.option("--label-file", options.label_files, path("FILE"), "Classes from a file: one, or one for each input");
  command.option("--regress-file", options.regress_files, path("FILE"), "Numbers to predict, likewise");
  command.option("--id", options.id, text("NAME"), "The column or array that names the samples");
}

void add_reading_options(Command& command, ShardOptions& options) {
  constexpr int64_t kLargestResize = 16384;
  command.group("Overruling what is inferred");
  command.option("--format", options.format, choice(kFormatNames), "What the inputs are");
  command.option("--encoding", options.encoding, text("NAME"), "Of text, as iconv names it (default: UTF-8)");
  command.option("--delimiter", options.delimiter, text("CHAR"), "Between a table's fields; also tab or space");
  command.option("--decimal", options.decimal, text("CHAR"), "A table's decimal mark: . or ,");
  command.option("--date-format", options.date_formats, text("FORMAT"), "How dates are written, as in %d/%m/%Y");
  command.flag("--header", options.header, "A table's first row names its columns").excludes("--no-header");
  command.flag("--no-header", options.no_header, "A table's first row is data").excludes("--header");
  command.option("--missing", options.missing, text("LIST"), "More words that stand for a missing value");
  command.option("--drop", options.drop, text("COLS"), "Columns to leave out");
  command.option("--categorical", options.categorical, text("COLS"), "Columns of categories");
  command.option("--numeric", options.numeric, text("COLS"), "Columns of numbers");
  command.option("--array", options.array, text("NAME"), "The array of samples in an .npz or HDF5 file");
  command.option("--layout", options.layout, choice(kLayoutNames),
                 "Axes of an array of images; without n, a file is one sample");
  command.option("--coordinates", options.coordinates, image_shape(),
                 "The inputs list event, row, column and value, of images of this size");
  command.option("--image-dir", options.image_dir, path("DIR"), "The folder of the images that a table lists");
  command.option("--resize", options.resize, whole_number(1, kLargestResize),
                 "Scale images so that their shorter side is N");
}

}  // namespace

int main(int argc, char** argv) {
  constexpr int kMostThreads = 256;
  ShardOptions options;
  std::optional<Path> like;
  Command command("shard", "Turn tables, images, arrays and LIBSVM files into a data set of shards.",
                  "  convoy shard penguins.csv --label species --split train=0.8,val=0.2 -o data\n"
                  "  convoy shard photos/ --resize 256 -o data\n"
                  "  convoy shard images.npy --label-file labels.npy -o data\n"
                  "  convoy shard new.csv --like run -o - | convoy eval run --data - --predictions -");
  command.option("INPUT", options.inputs, path("FILE"), "Files or folders, or - for stdin; @FILE lists them")
      .several()
      .required();
  command.option("-o,--output", options.output, path("DIR"), "Folder to write, or - for one shard on stdout")
      .required();
  command.option("--like", like, path("PATH"), "Read the inputs as those of this data set, model or run were read");
  command.option("--split", options.split, text("NAME=SHARE,..."),
                 "Write a data set DIR/NAME for each, stratified by class");
  command.option("--group", options.group, text("NAME"), "Keep samples that share this column or array in one split");
  command.option("--shards", options.shards, whole_number(1, kMaxShards),
                 "Shards in each split (default: one per 256 MiB)");
  command.option("--seed", options.seed, seed(), "Seed of the shuffle and the split");
  command.flag("--no-shuffle", options.no_shuffle, "Keep the samples in their order");
  command.flag("--skip-bad", options.skip_bad, "List and count unreadable samples instead of failing");
  command.option("--threads", options.threads, small_number(1, kMostThreads),
                 "Threads to use (default: the cores, up to 16)");
  command.flag("--force", options.force, "Replace a data set that is there");
  add_target_options(command, options);
  add_reading_options(command, options);
  command.writes_data_to(options.output);
  return run_tool(command, argc, argv, [&] {
    if (like) {
      options.like = read_like(*like);
      options.like_files = files_of({*like});
    }
    return shard_files(options);
  });
}
