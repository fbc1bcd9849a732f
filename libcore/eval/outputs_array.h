#pragma once

#include <optional>

#include "eval/answer_sink.h"
#include "eval/line_sorter.h"
#include "eval/stitching.h"

namespace convoy {

/// The file of `eval --npy`: the network's raw outputs in source order, as float32 with PyTorch's order of axes. Rank 0
/// keeps them in a temporary file until finish().
class OutputsArray final : public AnswerSink {
 public:
  /// `data` is the view whose samples are windows, and must outlive this object. `output` is the shape that the network
  /// gives. Throws Error if windows would be stitched into samples of mixed sizes.
  OutputsArray(const Dataset& data, const Shape& output, Path path);

  /// The shape of the whole array.
  const Shape& shape() const { return shape_; }

  void add(const Batch& batch, int64_t index, const Answer& answer) override;
  bool is_full() const override { return cores_.is_full(); }
  void gather(Communicator& ranks) override;
  void finish() override;

 private:
  bool has_windows_;
  bool has_tokens_ = false;  // whether the last axis is that of a text's tokens
  Shape shape_;
  Path path_;
  CoreQueue cores_;
  std::optional<Stitcher> stitcher_;
  LineSorter places_;  // each line is a sample's Range in the stitcher's file
};

}  // namespace convoy
