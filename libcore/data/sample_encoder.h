#pragma once

#include <memory>
#include <vector>

#include "data/image/augmentation.h"
#include "data/input_encoder.h"

namespace convoy {

/// Applies a model's preprocessing to the samples of one data set. Thread-safe, and cheap to copy.
class SampleEncoder {
 public:
  /// Throws Error if the data has other inputs, other targets, or samples of a class that the model does not know;
  /// and a usage Error if it cannot be augmented so.
  SampleEncoder(const Preprocessing& preprocessing, const Dataset& data, const Augmentation& augmentation = {});

  int64_t input_values() const { return input_values_; }

  /// Whether an input takes long enough to be worth handing to another thread.
  bool is_costly() const { return is_costly_; }

  /// The model's, even if the data has no labels.
  int64_t target_values() const { return target_values_; }

  /// Writes input_values() floats, with the channel varying fastest. `draws` decides the augmentation.
  void encode_input(const Sample& sample, float* input, RandomKey draws = {}) const {
    inputs_->encode(sample.input, draws, input);
  }

  /// Writes target_values() floats to each: the model's class number twice, or the numbers as stored and as scaled.
  /// Data without labels gives zeros.
  void encode_target(const Sample& sample, float* plain, float* scaled) const;

 private:
  std::shared_ptr<const InputEncoder> inputs_;
  bool is_costly_;
  TargetKind kind_;
  int64_t input_values_;
  int64_t target_values_;
  Scaling numbers_;
  std::vector<int32_t> target_index_;  // the data's classes or numbers in the model's numbering
};

}  // namespace convoy
