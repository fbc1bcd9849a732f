#pragma once

#include <memory>
#include <vector>

#include "data/encoding/input_encoder.h"
#include "data/encoding/target_encoder.h"
#include "data/loading/batch.h"

namespace convoy {

/// `data` as the model takes it: cut into patches if the model slides a window, and otherwise `data` itself, which must
/// outlive the result.
std::shared_ptr<const Dataset> view_for_model(const Dataset& data, const Preprocessing& preprocessing, Cover cover);

/// Applies a model's preprocessing to the samples of one data set. Thread-safe, and cheap to copy.
class SampleEncoder {
 public:
  /// `data` must come from view_for_model(). Throws Error if the data has other inputs or targets than the model, or a
  /// class that the model does not know. Throws a usage Error if `augmentation` does not suit the data.
  SampleEncoder(const Preprocessing& preprocessing, const Dataset& data, const Augmentation& augmentation = {});

  /// The floats in all of one sample's dense inputs, or 0 after give_entries().
  int64_t input_values() const;

  /// Whether the inputs are available in sparse form, as the Entries that a network with a SparsePrefix takes.
  bool has_entries() const { return inputs_.size() == 1 && !reconstructs_ && inputs_[0].encoder->makes_entries(); }
  void give_entries() { gives_entries_ = true; }
  bool gives_entries() const { return gives_entries_; }

  void encode_entries(const Sample& sample, Entries& entries) const {
    entries.clear();
    inputs_[0].encoder->encode_entries(sample.inputs[inputs_[0].field], entries);
  }

  /// Whether encoding an input, as by decoding an image, is slow enough to be worth handing to another thread.
  bool is_costly() const { return is_costly_; }

  /// The floats of a sample in Batch::targets, even if the data has no labels.
  int64_t target_values() const { return targets_->values() + (has_weights() ? 1 : 0); }
  bool has_weights() const { return mean_weight_ > 0; }

  /// Allocates a batch with room for `samples` samples.
  Batch make_batch(int64_t samples) const;
  int64_t batch_bytes(int64_t samples) const;

  /// Writes the inputs, the targets and the weight of a sample, or of one of its patches, at `place` in `batch`.
  /// `draws` decides the augmentation.
  void encode(const Sample& sample, int64_t patch, RandomKey draws, Batch& batch, int64_t place) const;

 private:
  /// How one of the network's inputs is made.
  struct Input {
    size_t field;  ///< an index into Sample::inputs
    std::shared_ptr<const InputEncoder> encoder;
    int64_t values;
    bool takes_patches = false;
  };

  void add_input(const Preprocessing& preprocessing, const InputEncoding& encoding, const DatasetInput& data);
  bool has_plain_targets() const { return !is_per_pixel_ && !reconstructs_ && !next_tokens_; }
  void copy_input_as_target(const float* input, const Patch& patch, float* target) const;

  std::vector<Input> inputs_;
  std::shared_ptr<const TargetEncoder> targets_;
  std::shared_ptr<const InputEncoder> next_tokens_;  // null unless they are the targets
  Augmentation augmentation_;
  std::optional<PatchGrid> grid_;
  std::shared_ptr<const InputForm> first_field_;
  Shape output_shape_;
  bool is_per_pixel_;
  bool reconstructs_;
  bool is_costly_ = false;
  bool gives_entries_ = false;
  double mean_weight_;  // 0 without weights
};

}  // namespace convoy
