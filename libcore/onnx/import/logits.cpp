#include "onnx/import/logits.h"

#include <fmt/format.h>

namespace convoy::onnx_import {
namespace {

ValueId before_reshapes(DraftGraph& draft, ValueId value) {
  while (!draft.is_input(value) && (draft[value].as<Flatten>() != nullptr || draft[value].as<Reshape>() != nullptr))
    value = draft[value].sources[0];
  return value;
}

bool applies(DraftLayer& layer, ActivationKind kind) {
  const auto* activation = layer.as<Activation>();
  return activation != nullptr && activation->kind == kind;
}

/// The sigmoid of a layer that holds [1 - sigmoid(z), sigmoid(z)]. Any other layer is returned as it is.
ValueId before_complement(DraftGraph& draft, ValueId pair) {
  DraftLayer& layer = draft[pair];
  if (layer.as<Concat>() == nullptr || layer.sources.size() != 2 || element_count(layer.output) != 2) return pair;
  ValueId first = before_reshapes(draft, layer.sources[0]);
  double slope = 1;
  double offset = 0;
  for (; applies(draft[first], ActivationKind::Scale); first = before_reshapes(draft, draft[first].sources[0])) {
    offset += slope * draft[first].as<Activation>()->offset;
    slope *= draft[first].as<Activation>()->slope;
  }
  const bool is_complement = first == before_reshapes(draft, layer.sources[1]) && slope == -1 && offset == 1;
  return is_complement && applies(draft[first], ActivationKind::Sigmoid) ? first : pair;
}

}  // namespace

ValueId logits_of(DraftGraph& draft, ValueId output, TargetKind targets, bool picks_class,
                  std::vector<std::string>& notices) {
  Shape shape = draft[output].output;
  const ValueId last = before_reshapes(draft, output);
  DraftLayer& layer = draft[shape.size() == 1 ? before_complement(draft, last) : last];
  const bool is_sigmoid = applies(layer, ActivationKind::Sigmoid);
  const bool is_log = layer.stub && layer.stub->kind == Stub::Kind::LogSoftmax;
  if (!is_sigmoid && !is_log && layer.as<Softmax>() == nullptr) return output;
  if (pixel_count(layer.output) != pixel_count(shape)) return output;

  const int64_t outputs = shape[0] = layer.output[0];
  // scikit-learn's converter writes two classes as sigmoid([-z, z]), which is the softmax of half of that.
  const bool is_opposed_pair = is_sigmoid && picks_class && outputs == 2 && shape.size() == 1;
  notices.push_back(fmt::format("its last {} is dropped, as the loss takes logits{}",
                                is_sigmoid ? "Sigmoid"
                                : is_log   ? "LogSoftmax"
                                           : "Softmax",
                                is_sigmoid && outputs > 1 && !is_opposed_pair && targets != TargetKind::Labels
                                    ? "; the probabilities will be those of a softmax"
                                    : ""));
  const ValueId logits = draft.reshape(layer.sources[0], shape);
  return is_opposed_pair ? draft.add(Activation{.kind = ActivationKind::Scale, .slope = 0.5}, {logits}) : logits;
}

}  // namespace convoy::onnx_import
