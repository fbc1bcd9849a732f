#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "eval/answer_sink.h"
#include "eval/stitching.h"

namespace convoy {

/// The folder of `eval --predictions` for targets per pixel: a file for each sample, at the sample's full size. Only
/// rank 0 touches the folder. Each file appears whole, as soon as its last window has been gathered.
class PredictionsFolder final : public AnswerSink {
 public:
  /// `data` is the view whose samples are windows. It and `model` must outlive this object.
  PredictionsFolder(const Dataset& data, const Preprocessing& model, Path folder);

  /// Call it on rank 0, before the first gather(). Names the files and makes the folder. Throws Error if a file is one
  /// of `inputs`, or exists and `force` is not set.
  void prepare(const std::vector<Path>& inputs, bool force);

  void add(const Batch& batch, int64_t index, const Answer& answer) override;
  bool is_full() const override { return cores_.is_full(); }
  void gather(Communicator& ranks) override;
  void finish() override;

 private:
  void choose_mask_values();
  void name_files();
  void check_file(const Path& name, bool force) const;
  void write_file(const CoreHead& head, Range place);

  /// A PNG has the channels of a pixel together, and an array has a plane for each channel.
  int64_t planes() const { return is_png_ ? 1 : channels_; }

  const Dataset& data_;
  const Preprocessing& model_;
  Path folder_;
  DType dtype_ = DType::F32;
  int64_t channels_;
  bool is_png_ = false;
  std::vector<int32_t> mask_values_;  // [class][channel]
  CoreQueue cores_;

  // Only rank 0 has these.
  std::map<int64_t, std::string> names_;  // by CoreHead::sample
  std::set<int64_t> from_nifti_;          // likewise
  NewFolders made_;
  std::optional<Stitcher> stitcher_;
};

}  // namespace convoy
