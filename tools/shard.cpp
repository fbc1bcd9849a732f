#include "ingest/shard.h"

#include <fmt/format.h>

#include <utility>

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

/// An array's name, which may be empty, and its layout.
using NamedLayout = std::pair<std::string, Layout>;

Syntax<NamedLayout> named_layout() {
  const Syntax<Layout> layout = choice(kLayoutNames);
  const auto parse = [layout](const std::string& value) {
    const size_t equals = value.rfind('=');
    return equals == std::string::npos ? NamedLayout("", layout.parse(value))
                                       : NamedLayout(value.substr(0, equals), layout.parse(value.substr(equals + 1)));
  };
  const auto to_toml = [](const NamedLayout& value) {
    return text("").to_toml((value.first.empty() ? "" : value.first + '=') + kLayoutNames.name(value.second));
  };
  return {"[NAME=]AXES", parse, to_toml, layout.choices};
}

void add_target_options(Command& command, ShardOptions& options) {
  command.group("What to predict");
  command.option("--label", options.label, text("NAME"), "Take the class from this column or array");
  command.option("--regress", options.regress, text("NAMES"),
                 "Take the numbers to predict from these columns or arrays");
  command.option("--label-file", options.label_files, path("FILE"),
                 "Read the classes from FILE. Give one file, or one for each input");
  command.option("--regress-file", options.regress_files, path("FILE"),
                 "Read the numbers to predict from FILE. Give one file, or one for each input");
  command.option("--labels", options.labels, text("NAMES"),
                 "Take several labels from these columns or arrays of 0 and 1, or from a column of names like a;b");
  command.option("--masks", options.masks, path("DIR"),
                 "Read a mask for each image from DIR, paired by name. One image may have a file");
  command.option("--ignore-label", options.ignore_label, whole_number(INT32_MIN, UINT32_MAX),
                 "Leave the pixels of masks that have this value out of losses and scores");
  command.option("--weight", options.weight, text("NAME"), "Take each sample's weight from this column or array");
  command.option("--weight-file", options.weight_files, path("FILE"),
                 "Read the weights from FILE. Give one file, or one for each input");
  command.option("--id", options.id, text("NAME"), "Name the samples in predictions by this column or array");
}

void add_text_options(Command& command, ShardOptions& options, std::optional<Path>& tokenizer) {
  command.group("Text");
  command.option("--tokenizer", tokenizer, path("DIR"),
                 "Tokenise text with the tokenizer of this Hugging Face folder, or of this convoy model");
  command.option("--text", options.text, text("COLUMN"), "Take the text from this column. Give it twice for pairs");
  command.option("--max-length", options.max_length, whole_number(1, kMaxChannels),
                 "Truncate each text to N tokens (default: the tokenizer's model_max_length, or 512)");
  command.option("--context", options.context, whole_number(2, kMaxChannels),
                 "Join the texts, and cut them into samples of N tokens for predicting the next token");
}

void add_reading_options(Command& command, ShardOptions& options, std::vector<NamedLayout>& layouts) {
  constexpr int64_t kLargestResize = 16384;
  command.group("Overriding what is inferred");
  command.option("--format", options.format, choice(kFormatNames),
                 "Format of the inputs (default: decided by their content)");
  command.option("--encoding", options.encoding, text("NAME"), "Text encoding, as iconv -l names it (default: UTF-8)");
  command.option("--delimiter", options.delimiter, text("CHAR"),
                 "A table's field separator: one character, or the word tab or space");
  command.option("--quoting", options.quoting, choice(kQuotingNames),
                 "Whether quotes enclose a table's fields, or are only text");
  command.option("--decimal", options.decimal, text("CHAR"), "A table's decimal mark: a point or a comma");
  command.option("--date-format", options.date_formats, text("FORMAT"),
                 "How dates are written, such as %d/%m/%Y. COLUMN=FORMAT applies to one column");
  command.flag("--header", options.header, "A table's first row names its columns").excludes("--no-header");
  command.flag("--no-header", options.no_header, "A table's first row is data").excludes("--header");
  command.option("--missing", options.missing, text("LIST"), "Treat these words or numbers as missing values too");
  command.option("--drop", options.drop, text("COLS"), "Leave these columns out");
  command.option("--categorical", options.categorical, text("COLS"), "Read these columns as categories");
  command.option("--numeric", options.numeric, text("COLS"), "Read these columns as numbers");
  command.option("--array", options.arrays, text("NAME"),
                 "Take the samples from this array of an .npz or HDF5 file. Repeat it for several inputs");
  command.option("--layout", layouts, named_layout(),
                 "Axes of an array, such as nlc, nchw or ndhw. Without n, each file is one sample");
  command.option("--coordinates", options.coordinates, image_shape(),
                 "Read lists of pixels (event, row, column, value) as images of this size");
  command.option("--image-dir", options.image_dir, path("DIR"), "Look in DIR for the images that a table lists");
  command.option("--resize", options.resize, whole_number(1, kLargestResize),
                 "Scale each image so that its shorter side is N pixels");
}

}  // namespace

int main(int argc, char** argv) {
  constexpr int kMostThreads = 256;
  ShardOptions options;
  std::optional<Path> like;
  std::optional<Path> tokenizer;
  std::vector<NamedLayout> layouts;
  Command command("shard", "Turn tables, images, text, arrays and LIBSVM files into a data set of shards.",
                  "  convoy shard penguins.csv --label species --split train=0.8,val=0.2 -o data\n"
                  "  convoy shard photos/ --resize 256 -o data\n"
                  "  convoy shard reviews.csv --text review --label stars --tokenizer bert -o data\n"
                  "  convoy shard images.npy --label-file labels.npy -o data\n"
                  "  convoy shard new.csv --like run -o - | convoy eval run --data - --predictions -");
  command
      .option("INPUT", options.inputs, path("FILE"),
              "Files or folders to read. - is stdin, and @FILE reads a list of paths")
      .several()
      .required();
  command.option("-o,--output", options.output, path("DIR"), "Folder to write, or - for one shard on stdout")
      .required();
  command.option("--like", like, path("PATH"),
                 "Use the same columns, types, image size and tokenizer as this data set, model or run");
  command.option("--split", options.split, text("NAME=SHARE,..."),
                 "Write one data set, DIR/NAME, for each share, stratified by class");
  command.option("--group", options.group, text("NAME"),
                 "Keep samples with the same value of this column or array in one split");
  command.option("--shards", options.shards, whole_number(1, kMaxShards),
                 "Number of shards in each split (default: one per 256 MiB)");
  command.option("--seed", options.seed, seed(), "Seed of the shuffle and the split");
  command.flag("--no-shuffle", options.no_shuffle, "Keep the samples in the order of the inputs");
  command.flag("--skip-bad", options.skip_bad, "List and skip unreadable samples instead of failing");
  command.option("--threads", options.threads, small_number(1, kMostThreads),
                 "Number of threads (default: the available cores, up to 16)");
  command.flag("--force", options.force, "Replace the data set in DIR, and delete all its old splits");
  add_target_options(command, options);
  add_text_options(command, options, tokenizer);
  add_reading_options(command, options, layouts);
  command.writes_data_to(options.output);
  return run_tool(command, argc, argv, [&] {
    for (const auto& [name, layout] : layouts) {
      const bool is_new =
          name.empty() ? !std::exchange(options.layout, layout) : options.named_layouts.emplace(name, layout).second;
      if (!is_new) throw usage_error("--layout is given twice for one array", "with several arrays, write NAME=AXES");
    }
    if (like) {
      options.like = read_like(*like);
      options.like_files = files_of({*like});
    }
    if (tokenizer) {
      options.tokenizer = read_any_tokenizer(*tokenizer);
      options.tokenizer_name = tokenizer->string();
      std::ranges::copy(files_of({*tokenizer}), std::back_inserter(options.like_files));
    }
    return shard_files(options);
  });
}
