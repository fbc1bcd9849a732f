#pragma once

#include <memory>
#include <vector>

#include "data/encoding/input_encoder.h"
#include "data/image/augmentation.h"

namespace convoy {

/// Applies a model's preprocessing to the samples of one data set. Thread-safe, and cheap to copy.
class SampleEncoder {
 public:
  /// Throws Error if the data has other inputs or targets than the model, or a class that the model does not know.
  /// Throws a usage Error if `augmentation` does not suit the data.
  SampleEncoder(const Preprocessing& preprocessing, const Dataset& data, const Augmentation& augmentation = {});

  /// The floats in one sample's dense input, or 0 after give_entries().
  int64_t input_values() const { return gives_entries_ ? 0 : input_values_; }

  /// Whether the inputs are available in sparse form, as the Entries that a network with a SparsePrefix takes.
  bool has_entries() const { return inputs_->makes_entries(); }
  void give_entries() { gives_entries_ = true; }
  bool gives_entries() const { return gives_entries_; }

  void encode_entries(const Sample& sample, Entries& entries) const {
    entries.clear();
    inputs_->encode_entries(sample.input, entries);
  }

  /// Whether encoding an input, as by decoding an image, is slow enough to be worth handing to another thread.
  bool is_costly() const { return is_costly_; }

  /// The target values per sample that the model has, even if the data has no labels.
  int64_t target_values() const { return target_values_; }

  /// Writes input_values() floats, with the channel varying fastest. `draws` decides the augmentation.
  void encode_input(const Sample& sample, float* input, RandomKey draws = {}) const {
    inputs_->encode(sample.input, draws, input);
  }

  /// Writes target_values() values to each of `plain` and `scaled`. For a class, both get the model's class index. For
  /// regression, `plain` gets the stored numbers and `scaled` the scaled ones. Data without labels gives zeros.
  void encode_target(const Sample& sample, double* plain, float* scaled) const;

 private:
  std::shared_ptr<const InputEncoder> inputs_;
  bool is_costly_;
  bool gives_entries_ = false;
  TargetKind kind_;
  DType target_dtype_;
  int64_t input_values_;
  int64_t target_values_;
  Scaling numbers_;
  std::vector<int32_t> target_index_;  // the model's index for each of the data's classes or targets
};

}  // namespace convoy
