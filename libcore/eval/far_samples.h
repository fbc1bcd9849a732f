#pragma once

#include <string>
#include <vector>

#include "data/encoding/scale_check.h"

namespace convoy {

/// Finds the samples of a data set whose inputs lie far outside the ranges that a model was trained on.
class FarSamples {
 public:
  /// `data` must outlive this object.
  FarSamples(const Preprocessing& model, const Dataset& data);

  /// Whether any sample is far out of range, judging by the data set's statistics.
  bool any() const { return !fields_.empty(); }

  /// A sentence that names the first input that is out of range, and gives its range in both data sets. Requires any().
  std::string describe() const;

  /// The names of the first few inputs that are out of range in a sample, joined by semicolons.
  std::string names_in(const Sample& sample) const;

 private:
  /// One of the data's inputs that has values out of range.
  struct Field {
    DatasetInput data;
    double factor = 1;
    std::vector<RangePair> far_inputs;
    std::vector<int32_t> input_of_channel;  // index into far_inputs, or -1; empty if all channels share one range
  };

  std::vector<Field> fields_;
};

}  // namespace convoy
