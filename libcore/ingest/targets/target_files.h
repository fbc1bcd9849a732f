#pragma once

#include <memory>
#include <vector>

#include "ingest/array/array_values.h"
#include "ingest/bad_sample.h"
#include "ingest/shard_options.h"
#include "ingest/targets/labels.h"
#include "ingest/targets/names.h"
#include "ingest/targets/side_files.h"
#include "ingest/targets/weight_files.h"

namespace convoy {

/// Reads the targets of --label-file or --regress-file, and the weights of --weight-file, in step with the samples.
class TargetFiles {
 public:
  /// `options` must outlive this object. Throws a usage Error if there are several files, but not one for each input.
  TargetFiles(const ShardOptions& options, Path scratch);

  /// None if there are no files of targets. Class may turn into Labels when the first input starts.
  TargetKind kind() const { return kind_; }

  /// Starts the next input. Throws Error if its number of samples cannot match the number of targets or weights.
  void start_input(const std::string& name, int64_t samples);

  /// Replaces start_input() for an input whose number of samples follows from its targets. Returns that number, or
  /// nothing if there are no files of targets.
  std::optional<int64_t> start_counted_input(const std::string& name);

  /// The array of the next input's own targets, if there is one, before that input starts. `samples` is a guess.
  ArrayReader* peek_array(int64_t samples);

  /// Replaces start_input() for a caller that reads the array of peek_array() itself. read() then gives only weights.
  ArrayReader take_array(const std::string& name, int64_t samples);

  /// Throws Error if the ids of an input table differ from those of its files. Call it after start_input().
  void check_same_ids(FunctionRef<TableFile()> open_input) const;

  /// Throws a usage Error if the targets or the weights are this array of samples. Call it after start_input().
  void check_is_not(const ArrayReader& input) const {
    files_.check_is_not(input.name());
    weights_.check_is_not(input.name());
  }

  /// Gives the next sample its target and its weight, where there are files of them. The target is valid until the
  /// next call. Call it for bad samples too.
  void read(Sample& sample, FirstSampleError& faults) {
    if (has_rows_) faults.attempt([&] { sample.target = next_target(); });
    if (!weights_.empty()) faults.attempt([&] { sample.weight = weights_.next(); });
  }

  /// Sets the schema's targets, if there are files of them. Classes are in the order first seen. Classes that differ
  /// only in case have the same name.
  void describe(Schema& schema) const;

 private:
  void open_next(std::optional<int64_t> samples);
  void open_rows(std::optional<int64_t> samples);
  void open_array(ArrayReader array);
  void open_table(std::optional<int64_t> samples);
  std::vector<std::string> settle_columns(std::vector<std::string> names, int64_t width, bool shows_labels);
  std::vector<std::string> unnamed_columns(int64_t width) const;
  ByteView next_target();

  const ShardOptions& options_;
  SideFiles files_;
  WeightFiles weights_;
  TargetKind kind_;

  bool is_peeked_ = false;  // the next input's file is open already
  std::optional<ArrayReader> peeked_;
  bool has_rows_ = false;  // one of the next four reads the open file
  std::unique_ptr<TargetTable> text_;
  std::unique_ptr<NameRows> class_rows_;
  std::unique_ptr<LabelRows> label_rows_;
  std::unique_ptr<NumberRows> number_rows_;
  int64_t available_ = 0;

  bool is_first_file_ = true;
  std::vector<std::string> columns_;  // of the numbers or the labels
  NameIndex classes_;
  std::optional<LabelIndex> labels_;
  int32_t label_ = 0;
};

/// Adds the class `name` if it is new, and returns its index. Throws Error, naming `file`, past the limit on classes.
int32_t add_class(NameIndex& classes, std::string_view name, const std::string& file);

}  // namespace convoy
