#pragma once

#include <map>
#include <string>

#include "eval/answer_sink.h"
#include "eval/far_samples.h"
#include "eval/line_sorter.h"
#include "eval/stitching.h"

namespace convoy {

/// The CSV of `eval --predictions`. Every rank makes the rows of its samples, and rank 0 puts them in source order.
class PredictionsFile final : public AnswerSink {
 public:
  /// The most memory that rank 0 needs: one of the LineSorter's runs, its index, and the rows being gathered.
  static constexpr int64_t kMemoryBytes = 3 * LineSorter::kRunBytes;

  /// `data` is the view whose samples are windows. It and `model` must outlive this object. Warns if some rows will be
  /// marked as out of range.
  PredictionsFile(const Dataset& data, const Preprocessing& model, Path path, int ranks);

  void add(const Batch& batch, int64_t index, const Answer& answer) override;
  bool wants_probabilities() const override { return true; }
  bool is_full() const override { return std::ssize(rows_) >= most_waiting_bytes_ || windows_.is_full(); }
  void gather(Communicator& ranks) override;

  /// The file appears whole or not at all.
  void finish() override;

 private:
  /// An autoencoder's squared errors in one window. The sample's row follows it, if the window is the first.
  struct WindowError {
    double squares = 0;
    int64_t values = 0;
    size_t column_start = 0;  // where in the row the error belongs
  };

  /// A sample whose windows have not all reached rank 0.
  struct OpenRow {
    std::string line;
    std::map<int64_t, WindowError> windows;  // by position, so that they are summed in one order
    int64_t pixels = 0;
  };

  bool has_labels() const;
  std::string header() const;
  void add_predictions(const Batch& batch, int64_t index, const Answer& answer);
  WindowError error_of(const Batch& batch, int64_t index, const Answer& answer) const;
  void take_window(const CoreHead& head, ByteView values);

  const Schema& schema_;
  const Preprocessing& model_;
  const Targets& targets_;
  Path path_;
  bool has_windows_;
  FarSamples far_;
  StoredSamples stored_;
  int64_t most_waiting_bytes_;
  std::string line_;
  Bytes rows_;
  CoreQueue windows_;
  std::map<int64_t, OpenRow> open_rows_;  // by CoreHead::sample
  LineSorter sorter_;
};

}  // namespace convoy
