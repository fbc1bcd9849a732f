#pragma once

#include "ingest/array/array_values.h"
#include "ingest/targets/side_files.h"

namespace convoy {

/// Reads the weights of --weight-file in step with the samples.
class WeightFiles {
 public:
  /// `options` must outlive this object.
  WeightFiles(const ShardOptions& options, Path scratch);

  /// Starts the next input. Throws Error if its number of samples cannot match the number of weights.
  void start_input(const std::string& name, int64_t samples);

  /// Throws Error if the ids of an input table differ from those of its weights. Call it after start_input().
  void check_same_ids(FunctionRef<TableFile()> open_input) const;

  void check_is_not(const std::string& input_array) const { files_.check_is_not(input_array); }

  bool empty() const { return files_.empty(); }

  /// The next sample's weight. Call it for bad samples too. Throws BadSample if the weight is bad.
  double next() { return table_ ? table_->next_weight() : array_.value().next(); }

 private:
  SideFiles files_;
  std::unique_ptr<TargetTable> table_;
  std::optional<WeightRows> array_;
  int64_t rows_ = 0;
};

}  // namespace convoy
