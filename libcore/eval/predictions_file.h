#pragma once

#include <string>

#include "eval/answer_sink.h"
#include "eval/far_samples.h"
#include "eval/line_sorter.h"

namespace convoy {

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
