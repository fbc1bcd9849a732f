#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/io/file.h"
#include "base/names.h"
#include "data/format/schema.h"
#include "data/text/tokenizer.h"

namespace convoy {

/// The axes of an array: n samples, c channels, and then a signal's length l, or the depth d, the rows h and the
/// columns w of an image or a volume. Without n, a file is one sample.
enum class Layout : uint8_t {
  Nhw,
  Nchw,
  Nhwc,
  Nl,
  Ncl,
  Nlc,
  Ndhw,
  Ncdhw,
  Ndhwc,
  Hw,
  Chw,
  Hwc,
  L,
  Cl,
  Lc,
  Dhw,
  Cdhw,
  Dhwc
};
constexpr EnumNames<Layout, 18> kLayoutNames{{"nhw", "nchw", "nhwc", "nl", "ncl", "nlc", "ndhw", "ncdhw", "ndhwc", "hw",
                                              "chw", "hwc", "l", "cl", "lc", "dhw", "cdhw", "dhwc"}};

enum class Quoting : uint8_t { Csv, None };
constexpr EnumNames<Quoting, 2> kQuotingNames{{"csv", "none"}};

/// Tsv is Csv with a tab for its delimiter. Images are folders, archives, image files, or a table that lists them.
/// Text is plain text for a tokenizer, in files or folders.
enum class Format : uint8_t { Csv, Tsv, Parquet, Jsonl, Libsvm, Npy, Npz, Idx, Hdf5, Cifar, Images, Text };
constexpr EnumNames<Format, 12> kFormatNames{
    {"csv", "tsv", "parquet", "jsonl", "libsvm", "npy", "npz", "idx", "hdf5", "cifar", "images", "text"}};

constexpr int64_t kMaxShards = 1024;

/// The options of `shard`. An option that names a column or an array may give a column's number instead. Lists have
/// commas between their items, and an option that takes a list may be repeated.
struct ShardOptions {
  std::vector<Path> inputs;
  std::optional<Format> format;
  bool skip_bad = false;
  std::string encoding;  ///< of text files, as iconv names it; empty for UTF-8

  std::string label;
  std::vector<std::string> regress;
  std::vector<Path> label_files;
  std::vector<Path> regress_files;
  /// The columns or arrays to take from `label_files` or `regress_files`, as --label, --labels or --regress named them.
  std::vector<std::string> target_names;
  bool files_have_labels = false;  ///< `target_names` came from --labels
  std::vector<std::string> labels;
  Path masks;
  std::optional<int64_t> ignore_label;
  std::string weight;
  std::vector<Path> weight_files;
  std::string weight_file_column;  ///< the column or array to take from `weight_files`, as --weight named it
  std::string id;
  std::string group;

  /// The schema of --like, without its sources.
  std::optional<Schema> like;
  std::vector<Path> like_files;  ///< the files that --like and --tokenizer stand for

  // Tables
  std::string delimiter;
  std::optional<Quoting> quoting;
  std::string decimal;
  std::string earlier_decimal;  ///< not an option: an earlier input's decimal mark, as in ReadSettings::decimal
  std::vector<std::string> date_formats;
  bool header = false;
  bool no_header = false;
  std::vector<std::string> missing;
  std::vector<std::string> drop;
  std::vector<std::string> categorical;
  std::vector<std::string> numeric;
  /// Not an option: the columns of a table of images that are not its features. No feature need then be left.
  std::vector<std::string> read_elsewhere;

  // Text. settle_text_options() fills in what --like implies.
  std::optional<TokenizerFiles> tokenizer;
  std::string tokenizer_name;  ///< for messages
  std::vector<std::string> text;
  std::optional<int64_t> max_length;
  std::optional<int64_t> context;

  // Arrays
  std::vector<std::string> arrays;
  std::optional<Layout> layout;  ///< of each input that has as many axes, and no entry in `named_layouts`
  std::map<std::string, Layout> named_layouts;

  // Coordinate lists
  std::optional<Shape> coordinates;  ///< the shape of the images

  // Images
  std::optional<int64_t> resize;
  Path image_dir;

  std::optional<int> threads;
  Path output;
  std::string split;  ///< "train=0.8,val=0.2", or empty
  std::optional<int64_t> shards;
  uint64_t seed = 0;
  bool no_shuffle = false;
  bool force = false;

  bool has_layouts() const { return layout || !named_layouts.empty(); }

  /// Whether an option says where the targets are, so that --like does not.
  bool names_targets() const {
    return !label.empty() || !regress.empty() || !labels.empty() || !masks.empty() || !label_files.empty() ||
           !regress_files.empty();
  }

  /// The lists given to --missing, or else those that --like recorded.
  const std::vector<std::string>& missing_lists() const {
    return missing.empty() && like ? like->settings.missing : missing;
  }
};

}  // namespace convoy
