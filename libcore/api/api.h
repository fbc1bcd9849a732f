#pragma once

// convoy's public interface: read a data set, load a model, predict. It is installed as <convoy/api.h>, and described
// in convoy-library(7). Nothing here prints, starts MPI, or changes the calling thread's floating-point state.

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#pragma GCC visibility push(default)

namespace convoy::api {

/// The release, such as "0.1.0".
std::string version();

/// The exception that every call in this header throws. The message names the file and the place in it.
class Error : public std::runtime_error {
 public:
  Error(const std::string& message, std::string hint) : std::runtime_error(message), hint_(std::move(hint)) {}

  /// How to fix the error, or an empty string.
  const std::string& hint() const { return hint_; }

 private:
  std::string hint_;
};

/// A column of a table. A categorical value is stored as its index in `categories`.
struct Column {
  std::string name;
  std::vector<std::string> categories;  ///< empty for a numeric column
};

/// What a data set holds, or what a model takes and gives.
struct Description {
  /// [features] or [channels, height, width]. A data set's images of mixed sizes have a height and width of 0.
  std::vector<int64_t> shape;
  std::vector<Column> columns;       ///< empty unless the input is a table
  std::vector<std::string> classes;  ///< the class names, for classification
  std::vector<std::string> targets;  ///< the names of the numbers or labels to predict; empty if there are classes

  /// Indices into `columns`. A date, with or without a time, is the seconds since 1970-01-01 00:00 UTC, and a time of
  /// day is the seconds since midnight.
  std::vector<int64_t> date_columns;
  std::vector<int64_t> time_of_day_columns;

  /// Whether the inputs or targets would lose precision as floats, as Unix times do. If so, use the _float64 calls.
  bool needs_float64 = false;
};

struct Sample {
  std::string id;
  std::vector<int64_t> shape;
  /// Raw values, as they were sharded. An image is in CHW order, and a table's missing values are NaN.
  std::vector<float> input;
  std::optional<int64_t> label;  ///< an index into the data set's classes
  std::vector<float> targets;
};

/// A Sample whose values are not rounded to floats.
struct Float64Sample {
  std::string id;
  std::vector<int64_t> shape;
  std::vector<double> input;
  std::optional<int64_t> label;
  std::vector<double> targets;
};

/// A data set that `convoy shard` wrote. Use each object from one thread at a time.
class Dataset {
 public:
  /// `path` is a folder of shards, or one shard.
  explicit Dataset(const std::filesystem::path& path);
  Dataset(Dataset&& other) noexcept;
  Dataset& operator=(Dataset&& other) noexcept;
  ~Dataset();

  const Description& description() const;
  int64_t size() const;

  /// `index` counts from 0 in the stored order, which is also the fastest order to read in. Checksums are verified.
  Sample read(int64_t index);
  Float64Sample read_float64(int64_t index);

 private:
  friend class Model;
  struct State;
  std::unique_ptr<State> state_;
};

/// A model that convoy wrote, ready to run on the CPU with its own preprocessing. Use each object from one thread at a
/// time.
///
/// Predictions have a row for each sample: the probability of each class or label, or each target in its own units. For
/// targets per pixel, a row has those values for all the pixels, in CHW order.
class Model {
 public:
  /// `path` is a model file, or a run folder, whose best model is loaded. If `threads` is 0, the model uses all the
  /// cores that the process may use.
  explicit Model(const std::filesystem::path& path, int threads = 0);
  Model(Model&& other) noexcept;
  Model& operator=(Model&& other) noexcept;
  ~Model();

  const Description& description() const;

  /// The length of a row of predictions, for a sample of the description's shape.
  int64_t outputs() const;

  /// `inputs` holds any number of raw samples, end to end, laid out as this model's description says. A data set's
  /// layout may differ. Images are in CHW order, and already resized and cropped. Categories are indices into the
  /// model's own columns; an index out of range counts as an unseen category.
  std::vector<float> predict(std::span<const float> inputs);

  /// Predicts every sample of `data`, in the stored order. Like `convoy eval`, this matches columns and categories by
  /// name, resizes images, and converts or refuses data on another scale than the model's. A model with targets per
  /// pixel slides its window over a sample of another size, and that sample's row has the sample's own pixels.
  std::vector<float> predict(const Dataset& data);

  /// As predict(), without rounding the inputs or the predictions to floats.
  std::vector<double> predict_float64(std::span<const double> inputs);
  std::vector<double> predict_float64(const Dataset& data);

  /// Makes later calls accept, unchanged, a data set on another scale than the model's, like `convoy eval --any-scale`.
  void allow_any_scale();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace convoy::api

#pragma GCC visibility pop
