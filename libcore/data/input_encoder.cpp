#include "data/input_encoder.h"

#include <fmt/core.h>

#include <algorithm>

namespace convoy {
namespace {

constexpr size_t kShortestScalingLoop = 64;

class ArrayEncoder final : public InputEncoder {
 public:
  ArrayEncoder(const Scaling& scaling, const Schema& schema)
      : scaler_(scaling), dtype_(schema.dtype), count_(element_count(schema.shape)) {}

  void encode(ByteView input, RandomKey /*draws*/, float* values) const override {
    decode_values(dtype_, input.data(), std::span(values, count_));
    scaler_.apply({values, count_});
  }

 private:
  Scaler scaler_;
  DType dtype_;
  size_t count_;
};

}  // namespace

Scaler::Scaler(const Scaling& scaling) {
  while (repeated_.mean.size() < kShortestScalingLoop) {
    repeated_.mean.insert(repeated_.mean.end(), scaling.mean.begin(), scaling.mean.end());
    repeated_.deviation.insert(repeated_.deviation.end(), scaling.deviation.begin(), scaling.deviation.end());
  }
}

void Scaler::apply(std::span<float> values) const {
  const size_t period = repeated_.mean.size();
  for (size_t first = 0; first < values.size(); first += period) {
    const size_t length = std::min(period, values.size() - first);
    for (size_t i = 0; i < length; ++i)
      values[first + i] = (values[first + i] - repeated_.mean[i]) / repeated_.deviation[i];
  }
}

std::unique_ptr<InputEncoder> make_array_encoder(const Preprocessing& preprocessing, const Dataset& data) {
  if (data.schema().kind != InputKind::Array || data.schema().shape != preprocessing.input.shape)
    throw input_mismatch(preprocessing, data);
  return std::make_unique<ArrayEncoder>(preprocessing.inputs, data.schema());
}

Error input_mismatch(const Preprocessing& preprocessing, const Dataset& data) {
  const auto form_text = [](const InputForm& form) {
    return shape_text(form.shape) +
           (form.kind == InputKind::Array ? "" : fmt::format(" ({})", kInputKindNames.name(form.kind)));
  };
  return Error(fmt::format("{} has samples of shape {}, but the model takes {}", data.name(), form_text(data.schema()),
                           form_text(preprocessing.input)),
               "use data of the kind that the model was trained on; `convoy inspect` describes both");
}

}  // namespace convoy
