#pragma once

#include <string>

#include "comm/communicator.h"
#include "data/loader.h"
#include "run/answer.h"
#include "run/line_sorter.h"

namespace convoy {

/// The CSV of `eval --predictions`. Every rank makes the rows of its samples, and rank 0 puts them in source order.
class PredictionsFile {
 public:
  /// The most that rank 0 holds: a run of rows, its index, and the rows on their way there.
  static constexpr int64_t kMemoryBytes = 3 * LineSorter::kRunBytes;

  /// `schema` is the data's, and `targets` are the model's. Both must outlive it.
  PredictionsFile(const Schema& schema, const Targets& targets, int ranks);

  /// Adds the row of sample `index` of `batch`.
  void add(const Batch& batch, int64_t index, const Answer& answer);

  /// Whether this rank should wait for gather() before it adds more.
  bool is_full() const { return std::ssize(rows_) >= most_waiting_bytes_; }

  /// Collective, and fails on all ranks together. Hands the rows so far to rank 0.
  void gather(Communicator& ranks);

  /// On rank 0, once every row is gathered. A file appears whole or not at all.
  void write(const Path& path);

 private:
  bool has_labels() const { return schema_.targets.kind != TargetKind::None; }
  std::string header() const;

  const Schema& schema_;
  const Targets& targets_;
  int64_t most_waiting_bytes_;
  std::string line_;
  Bytes rows_;
  LineSorter sorter_;
};

}  // namespace convoy
