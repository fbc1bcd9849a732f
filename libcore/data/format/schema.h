#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.h"
#include "base/dtype.h"
#include "base/names.h"
#include "base/shape.h"
#include "data/format/stored_tokenizer.h"

namespace convoy {

constexpr int64_t kMaxSampleBytes = int64_t{1} << 30;
constexpr size_t kMaxInputs = 16;
constexpr int64_t kMaxChannels = int64_t{1} << 20;
constexpr int64_t kMaxSparseWidth = int64_t{1} << 24;
/// The most classes or regression targets. Batches hold a class index as a float, which is exact far beyond this limit.
constexpr int64_t kMaxTargets = int64_t{1} << 20;
/// An image with fewer values is always treated as dense, by `shard` and by the planner.
constexpr int64_t kSmallestSparseImage = int64_t{1} << 14;

enum class TargetKind : uint8_t {
  None,
  Class,    ///< one of the names
  Numbers,  ///< a number for each name
  Labels,   ///< any of the names, or none
  /// For each token of a text, the token after it. A shard stores no targets for this.
  NextToken,
};
constexpr EnumNames<TargetKind, 5> kTargetKindNames{{"none", "classes", "numbers", "labels", "next_token"}};

/// What a model predicts.
struct Targets {
  TargetKind kind = TargetKind::None;
  std::vector<std::string> names;  ///< of the classes, numbers or labels
  /// Whether each pixel of the first input has a class or numbers of its own. A mask is a class for each pixel.
  bool per_pixel = false;
  /// The outputs for each token, if the kind is NextToken. A model may have more than its tokenizer has tokens.
  int64_t vocabulary = 0;

  bool is_mask() const { return per_pixel && kind == TargetKind::Class; }

  /// The outputs that a network needs for a sample, a pixel or a token.
  int64_t outputs() const { return kind == TargetKind::NextToken ? vocabulary : std::ssize(names); }

  /// The target values of a sample, a pixel or a token: one class, or a value for each name.
  int64_t values() const { return kind == TargetKind::Class || kind == TargetKind::NextToken ? 1 : outputs(); }

  /// "10 classes", "masks of 2 classes", "1 number to predict" or "no labels"
  std::string describe() const;

  bool operator==(const Targets&) const = default;
};

/// One file that samples came from.
struct Source {
  std::string name;  ///< empty if the data came from only one file
  int64_t rows = 0;
};

/// How a sample's input is stored. formats/shard.md has the bytes of each.
enum class InputKind : uint8_t {
  Array,   ///< values of one type, with the channel varying fastest
  Table,   ///< a float for each column: a number or a category's index, and NaN if it is missing
  Image,   ///< an ImageSummary, then a compressed image
  Sparse,  ///< rising uint32 indices, then as many floats
  Raster,  ///< a signal, image or volume that has its own extent, and may be stored in tiles; see raster.h
  Tokens,  ///< the tokens of a text or of a pair of texts; see token_row.h. It is a sample's only input.
};
constexpr EnumNames<InputKind, 6> kInputKindNames{{"array", "table", "image", "sparse", "raster", "tokens"}};

/// Dates and times are numbers: the seconds since 1970-01-01 00:00, or since midnight for a Time.
enum class TimeKind : uint8_t { None, Date, Time, DateTime };

constexpr EnumNames<TimeKind, 4> kTimeKindNames{{"none", "date", "time", "datetime"}};

struct Column {
  std::string name;
  std::vector<std::string> categories;  ///< empty for numbers
  TimeKind time = TimeKind::None;
  /// How the source file wrote the values, so that --like can read other files alike: the unit after numbers, such as
  /// "mm", or the strptime format of dates. Empty if there is neither.
  std::string spelling;

  bool is_categorical() const { return !categories.empty(); }
  bool has_dates() const { return time == TimeKind::Date || time == TimeKind::DateTime; }

  /// "numbers", "categories", "dates" or "times of day"
  const char* describe_values() const;
  bool is_like(const Column& other) const { return std::string_view(describe_values()) == other.describe_values(); }

  bool operator==(const Column&) const = default;
};

/// How `shard` made tokens of texts.
struct TextForm {
  std::shared_ptr<const StoredTokenizer> tokenizer;  ///< null unless the input's kind is Tokens
  int64_t max_length = 0;                            ///< --max-length or --context
  std::vector<std::string> columns;                  ///< --text; empty for plain text files

  bool has_tokenizer_of(const TextForm& other) const {
    return tokenizer && other.tokenizer && tokenizer->fingerprint == other.tokenizer->fingerprint &&
           tokenizer->vocabulary_size == other.tokenizer->vocabulary_size;
  }

  bool operator==(const TextForm& other) const {
    return (tokenizer == other.tokenizer || has_tokenizer_of(other)) && max_length == other.max_length &&
           columns == other.columns;
  }
};

/// The name of a sample's input, if it has only one.
constexpr const char* kOnlyInputName = "input";

/// Describes one field of a sample. A model records the forms of its training data's inputs, so that new files can be
/// read alike.
struct InputForm {
  InputKind kind = InputKind::Array;

  /// [features], [columns] or [width] for a row. Otherwise [channels], and then the sizes of a signal, an image or a
  /// volume, which are all 0 if they differ between samples. For text, [tokens] of the data set's longest sample.
  Shape shape;

  DType dtype = DType::F32;  ///< F32 or F64 for tables, F32 for sparse rows, U8 for image files
  std::string name = kOnlyInputName;
  std::vector<Column> columns;  ///< empty unless `kind` is Table
  int64_t resize = 0;           ///< the length that `shard` resized images' shorter side to, or 0
  int64_t first_index = 1;      ///< the stored index of the first column of sparse rows: 0 or 1
  bool has_lists = false;       ///< some arrays are stored as a ListedArray
  TextForm text;

  int64_t channels() const { return shape.front(); }
  bool is_text() const { return kind == InputKind::Tokens; }
  bool is_row() const { return shape.size() == 1; }
  bool is_image() const { return shape.size() == 3; }
  bool has_mixed_sizes() const { return shape.size() > 1 && shape[1] == 0; }

  /// The bytes of one sample's values, for a dense array or a table.
  int64_t bytes() const { return element_count(shape) * size_of(dtype); }

  /// Describes the form, as in "uint8 [1, 28, 28]".
  std::string describe() const;

  /// Throws Error unless the form is consistent, and within kMaxChannels, kMaxSparseWidth and kMaxSampleBytes.
  void check() const;

  bool operator==(const InputForm&) const = default;
};

/// How `shard` read the files of a data set, so that --like can read other files alike.
struct ReadSettings {
  std::string label_name;                ///< the column or array that the classes, masks or labels came from, if any
  std::string id_name;                   ///< the column or array that the ids came from, if any
  std::string weight_name;               ///< the column or array that the weights came from, if any
  std::vector<std::string> missing;      ///< the values of --missing that a table was read with
  std::string decimal;                   ///< "." or ",", if the numbers of a table showed its decimal mark
  std::optional<int64_t> ignored_label;  ///< --ignore-label

  bool operator==(const ReadSettings&) const = default;
};

/// The form of texts whose longest has `longest` tokens.
InputForm token_form(TextForm text, int64_t longest);

/// What the samples of a data set have in common: their fields, which are the inputs, the targets and a weight.
struct Schema {
  std::vector<InputForm> inputs{InputForm()};
  Targets targets;
  DType target_dtype = DType::F32;  ///< of numbers to predict; F32 or F64 unless they are per pixel
  bool has_weights = false;
  ReadSettings settings;
  std::vector<Source> sources;
  /// Whether the classes are the names of folders, which other frameworks number in text order.
  bool has_class_folders = false;

  /// The first input. Targets for each pixel have its extent.
  InputForm& input() { return inputs.front(); }
  const InputForm& input() const { return inputs.front(); }

  /// The bytes of a sample's target, or nothing if they differ between samples.
  std::optional<int64_t> target_bytes() const;

  /// The form of targets for each pixel.
  InputForm target_raster() const;

  /// Describes the schema, as in "uint8 [1, 28, 28], 10 classes".
  std::string describe() const;

  /// Throws Error unless each InputForm::check() passes, and the schema is within kMaxInputs and kMaxTargets.
  void check() const;

  /// The name of a sample that has no id: "ROW", counted from 1, or "FILE:ROW" if there were several sources.
  std::string row_name(int64_t source) const;
};

/// Value `index` of a row of a table, or of a sample's numbers to predict. `dtype` is F32 or F64.
inline double load_number(ByteView values, DType dtype, int64_t index) {
  return dtype == DType::F64 ? load<double>(&values[8 * index]) : load<float>(&values[4 * index]);
}

/// The header of an image's stored input. With it, a data set's statistics need no image to be decoded.
struct ImageSummary {
  /// One channel's statistics, on a scale of 0 to 255 whatever the bit depth. A grey image has three equal channels.
  struct Channel {
    float mean;
    float variance;
    float min;
    float max;
  };

  uint32_t height;
  uint32_t width;
  std::array<Channel, 3> channels;
};

/// The input of a sparse row.
struct SparseRow {
  ByteView input;

  int64_t size() const { return std::ssize(input) / 8; }
  uint32_t index(int64_t entry) const { return load<uint32_t>(input.data() + 4 * entry); }
  float value(int64_t entry) const { return load<float>(input.data() + 4 * (size() + entry)); }
};

class TileSource;

/// A view of one sample. It does not own the memory.
struct Sample {
  int64_t source = 0;   ///< the sample's row among all the sources' rows, from 0; skipped rows keep their numbers
  std::string_view id;  ///< empty if the sample is named by Schema::row_name()
  /// An int32 class, a number for each name, an int32 for each label that applies, or a Raster if it is per pixel.
  ByteView target;
  std::array<ByteView, kMaxInputs> inputs;  ///< in the order of Schema::inputs
  double weight = 1;
  const TileSource* tiles = nullptr;  ///< where the tiles of the sample's rasters are
  uint32_t group = 0;                 ///< the sample's --group, used only while sharding; a shard does not store it

  /// The inputs up to the last that is not empty.
  size_t input_count() const {
    size_t count = kMaxInputs;
    while (count > 0 && inputs[count - 1].empty()) --count;
    return count;
  }

  int32_t label(int64_t index = 0) const { return load<int32_t>(target.data() + 4 * index); }
  int64_t label_count() const { return std::ssize(target) / 4; }
};

/// Throws Error unless two forms of text have the same tokenizer. The names are those of their data sets or models.
void require_same_tokenizer(const TextForm& found, const std::string& found_name, const TextForm& expected,
                            const std::string& expected_name);

/// Puts class names in their standard order: by value if all are numbers, else by code point as torchvision does.
void sort_class_names(std::vector<std::string>& names);

/// For each of `names`, its index in `known`, or -1.
std::vector<int32_t> match_names(const std::vector<std::string>& names, const std::vector<std::string>& known);

/// Like match_names(), but tolerant of how people type. Without an exact match, a name matches the one known name that
/// it equals after normalize_name(), or else after fold_case().
std::vector<int32_t> match_typed_names(const std::vector<std::string>& names, const std::vector<std::string>& known);

/// Like match_typed_names(), for names that must stay distinct, such as those of columns. If several names match one
/// known name, only an exact match keeps it, and the others get -1.
std::vector<int32_t> match_distinct_names(const std::vector<std::string>& names, const std::vector<std::string>& known);

/// Whether float32 would blur the differences between values that run from `least` to `most`, as it does those between
/// Unix times or long codes.
bool needs_float64(double least, double most);

}  // namespace convoy
