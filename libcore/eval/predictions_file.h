#pragma once

#include <optional>
#include <string>

#include "data/encoding/scale_check.h"
#include "eval/answer_sink.h"
#include "eval/line_sorter.h"

namespace convoy {

/// Finds the samples of a data set whose inputs lie far outside the ranges that a model was trained on.
class FarSamples {
 public:
  /// `data` must outlive this object.
  FarSamples(const Preprocessing& model, const Dataset& data);

  /// Whether any sample is far out of range, judging by the data set's statistics.
  bool any() const { return !far_inputs_.empty(); }

  /// A sentence that names the first input that is out of range, and gives its range in both data sets. Requires any().
  std::string describe() const;

  /// The names of the first few inputs that are out of range in the sample at `position` of the stored order, joined by
  /// semicolons. Positions must rise from call to call.
  std::string names_at(int64_t position);

 private:
  const Dataset& data_;
  size_t field_;
  double factor_ = 1;
  std::vector<RangePair> far_inputs_;
  std::vector<int32_t> input_of_channel_;  // index into far_inputs_, or -1; empty if all channels share one range
  std::optional<Block> block_;
  Range block_positions_;
  int64_t next_block_ = 0;
};

/// The CSV of `eval --predictions`. Every rank makes the rows of its samples, and rank 0 puts them in source order.
class PredictionsFile final : public AnswerSink {
 public:
  /// The most memory that rank 0 needs: one of the LineSorter's runs, its index, and the rows being gathered.
  static constexpr int64_t kMemoryBytes = 3 * LineSorter::kRunBytes;

  /// `data` and `model` must outlive this object. Warns if some rows will be marked as out of range.
  PredictionsFile(const Dataset& data, const Preprocessing& model, int ranks);

  void add(const Batch& batch, int64_t index, const Answer& answer) override;
  bool is_full() const override { return std::ssize(rows_) >= most_waiting_bytes_; }
  void gather(Communicator& ranks) override;

  /// Call it on rank 0, once every row has been gathered. A file appears whole or not at all.
  void write(const Path& path);

 private:
  bool has_labels() const { return schema_.targets.kind != TargetKind::None; }
  std::string header() const;

  const Schema& schema_;
  const Targets& targets_;
  DType prediction_dtype_;
  FarSamples far_;
  int64_t most_waiting_bytes_;
  std::string line_;
  Bytes rows_;
  LineSorter sorter_;
};

}  // namespace convoy
