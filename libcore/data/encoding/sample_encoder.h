#pragma once

#include <memory>
#include <vector>

#include "data/encoding/input_encoder.h"
#include "data/image/augmentation.h"

namespace convoy {

/// Applies a model's preprocessing to the samples of one data set. Thread-safe, and cheap to copy.
class SampleEncoder {
 public:
  /// Throws Error if the data has other inputs, other targets, or samples of a class that the model does not know;
  /// and a usage Error if it cannot be augmented so.
  SampleEncoder(const Preprocessing& preprocessing, const Dataset& data, const Augmentation& augmentation = {});

  /// 0 if it gives entries.
  int64_t input_values() const { return gives_entries_ ? 0 : input_values_; }

  /// Whether the inputs can be had as Entries, which a network with a SparsePrefix takes.
  bool has_entries() const { return inputs_->makes_entries(); }
  void give_entries() { gives_entries_ = true; }
  bool gives_entries() const { return gives_entries_; }

  void encode_entries(const Sample& sample, Entries& entries) const {
    entries.clear();
    inputs_->encode_entries(sample.input, entries);
  }

  /// Whether an input takes long enough to be worth handing to another thread.
  bool is_costly() const { return is_costly_; }

  /// The model's, even if the data has no labels.
  int64_t target_values() const { return target_values_; }

  /// Writes input_values() floats, with the channel varying fastest. `draws` decides the augmentation.
  void encode_input(const Sample& sample, float* input, RandomKey draws = {}) const {
    inputs_->encode(sample.input, draws, input);
  }

  /// Writes target_values() values to each: the model's class number twice, or the numbers as stored and as scaled.
  /// Data without labels gives zeros.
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
  std::vector<int32_t> target_index_;  // the data's classes or numbers in the model's numbering
};

}  // namespace convoy
