#include "ingest/targets/weight_files.h"

namespace convoy {
namespace {

/// A column of weights is found as a column of numbers to predict is.
ShardOptions naming_of_weights(const ShardOptions& options) {
  ShardOptions naming{.weight_files = options.weight_files};
  if (!options.weight_file_column.empty()) naming.regress = {options.weight_file_column};
  return naming;
}

}  // namespace

WeightFiles::WeightFiles(const ShardOptions& options, Path scratch)
    : files_(options, options.weight_files, "--weight-file", naming_of_weights(options), std::move(scratch)) {}

void WeightFiles::start_input(const std::string& name, int64_t samples) {
  if (files_.empty()) return;
  if (files_.has_next_file()) {
    table_.reset();
    array_.reset();
    if (std::optional<ArrayReader> array = files_.open_next(samples)) {
      rows_ = array->shape().empty() ? 1 : array->shape()[0];
      array_.emplace(std::move(*array));
    } else {
      table_ = files_.open_as_table(TargetKind::Numbers, samples);
      rows_ = table_->rows();
    }
  }
  files_.start_input(name, samples, rows_, "weight");
}

void WeightFiles::check_same_ids(FunctionRef<TableFile()> open_input) const {
  if (table_ && table_->has_ids() && files_.is_one_for_each()) table_->check_same_ids(open_input());
}

}  // namespace convoy
