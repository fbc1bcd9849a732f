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

/// What every call here throws. The message names the file and the place.
class Error : public std::runtime_error {
 public:
  Error(const std::string& message, std::string hint) : std::runtime_error(message), hint_(std::move(hint)) {}

  /// The cure, or nothing.
  const std::string& hint() const { return hint_; }

 private:
  std::string hint_;
};

/// A column of a table. A category's value is its index here.
struct Column {
  std::string name;
  std::vector<std::string> categories;  ///< empty for numbers
};

/// What a data set holds, or what a model takes and gives.
struct Description {
  /// [features] or [channels, height, width]. A data set's images of mixed sizes have a height and width of 0.
  std::vector<int64_t> shape;
  std::vector<Column> columns;       ///< of a table
  std::vector<std::string> classes;  ///< these, or
  std::vector<std::string> targets;  ///< the names of the numbers to predict, or neither

  /// Indices into `columns`. A date, with or without a time, is the seconds since 1970-01-01 00:00 UTC, and a time of
  /// day is the seconds since midnight.
  std::vector<int64_t> date_columns;
  std::vector<int64_t> time_of_day_columns;

  /// Whether floats would blur the inputs or the targets, as they do Unix times. Use the _float64 calls then.
  bool needs_float64 = false;
};

struct Sample {
  std::string id;
  std::vector<int64_t> shape;
  /// Raw values, as they were sharded. An image is in CHW order, and what a table is missing is NaN.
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

/// What `convoy shard` wrote. Use one from one thread at a time.
class Dataset {
 public:
  /// A folder of shards, or a shard.
  explicit Dataset(const std::filesystem::path& path);
  Dataset(Dataset&& other) noexcept;
  Dataset& operator=(Dataset&& other) noexcept;
  ~Dataset();

  const Description& description() const;
  int64_t size() const;

  /// `index` counts from 0 in the stored order, which is also the quick order to read in. Checksums are checked.
  Sample read(int64_t index);
  Float64Sample read_float64(int64_t index);

 private:
  friend class Model;
  struct State;
  std::unique_ptr<State> state_;
};

/// A model that convoy wrote, ready to run on the CPU with its own preprocessing. Use one from one thread at a time.
///
/// Predictions have a row for each sample: the probability of each class, or each target in its own units.
class Model {
 public:
  /// A model file, or a run folder for its best model. With 0 `threads` it takes the cores that the process may use.
  explicit Model(const std::filesystem::path& path, int threads = 0);
  Model(Model&& other) noexcept;
  Model& operator=(Model&& other) noexcept;
  ~Model();

  const Description& description() const;

  /// The length of a row of predictions.
  int64_t outputs() const;

  /// `inputs` are any number of samples, end to end, raw, and laid out as this model's description says,
  /// which a data set's need not be. Images are in CHW order, and already resized and cropped.
  /// Categories are indices into the model's own columns; an index that is not there counts as an unseen category.
  std::vector<float> predict(std::span<const float> inputs);

  /// In the stored order. As `convoy eval` does, this matches columns and categories by name, and resizes images.
  /// It converts or refuses data on another scale than the model's, as `convoy eval` does.
  std::vector<float> predict(const Dataset& data);

  /// The same two, without rounding the inputs or the predictions to floats.
  std::vector<double> predict_float64(std::span<const double> inputs);
  std::vector<double> predict_float64(const Dataset& data);

  /// From now on, takes a data set on another scale than the model's as it is, like `convoy eval --any-scale`.
  void allow_any_scale();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace convoy::api

#pragma GCC visibility pop
