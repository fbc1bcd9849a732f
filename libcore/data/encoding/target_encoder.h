#pragma once

#include "data/encoding/preprocessing.h"
#include "data/format/mask_classes.h"
#include "data/image/augmentation.h"
#include "data/patches.h"

namespace convoy {

/// Turns the stored targets of one data set into those of a model's loss. Thread-safe.
class TargetEncoder {
 public:
  /// Throws Error if the data has other targets than the model, or a class or label that the model does not know.
  TargetEncoder(const Preprocessing& preprocessing, const Dataset& data);

  /// The floats of one sample's targets in the model, even if the data has none.
  int64_t values() const { return values_; }

  /// For targets that are not per pixel: writes values() values to each of `plain` and `scaled`; see Batch. Data
  /// without labels gives zeros.
  void encode(const Sample& sample, double* plain, float* scaled) const;

  /// Writes the targets of the pixels of `crop`. Those outside `core` are ignored: their class is kIgnoredPixel, and
  /// their numbers are NaN.
  void encode_pixels(const Sample& sample, const Crop& crop, const Box& core, float* scaled) const;

 private:
  float scale(int64_t target, double value) const {
    return (static_cast<float>(value - numbers_.offset_of(target)) - numbers_.mean[target]) /
           numbers_.deviation[target];
  }
  void read_pixels(const Sample& sample, const Box& box, const Box& core, float* scaled) const;

  TargetKind kind_;  // the data's
  DType dtype_;
  bool is_mask_;
  int64_t pixel_values_;
  int64_t values_;
  Scaling numbers_;
  std::vector<int32_t> index_;  // the model's index for each of the data's classes, numbers or labels
  InputForm raster_;
  MaskClasses mask_classes_;
};

}  // namespace convoy
