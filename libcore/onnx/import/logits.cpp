#include "onnx/import/logits.h"

#include <fmt/format.h>

namespace convoy::onnx_import {
namespace {

ValueId before_reshapes(DraftGraph& draft, ValueId value) {
  while (value != 0 && (draft[value].as<Flatten>() != nullptr || draft[value].as<Reshape>() != nullptr))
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

ValueId logits_of(DraftGraph& draft, ValueId output, bool picks_class, std::vector<std::string>& notices) {
  DraftLayer& layer = draft[before_complement(draft, before_reshapes(draft, output))];
  const bool is_sigmoid = applies(layer, ActivationKind::Sigmoid);
  const bool is_log = layer.stub && layer.stub->kind == Stub::Kind::LogSoftmax;
  if ((!is_sigmoid && !is_log && layer.as<Softmax>() == nullptr) || pixel_count(layer.output) != 1) return output;

  const int64_t outputs = layer.output[0];
  // scikit-learn's converter writes two classes as sigmoid([-z, z]), which is the softmax of half of that.
  const bool is_opposed_pair = is_sigmoid && picks_class && outputs == 2;
  notices.push_back(fmt::format(
      "its last {} is dropped, as the loss takes logits{}",
      is_sigmoid ? "Sigmoid"
      : is_log   ? "LogSoftmax"
                 : "Softmax",
      is_sigmoid && outputs > 1 && !is_opposed_pair ? "; the probabilities will be those of a softmax" : ""));
  const ValueId logits = draft.reshape(layer.sources[0], {outputs});
  return is_opposed_pair ? draft.add(Activation{.kind = ActivationKind::Scale, .slope = 0.5}, {logits}) : logits;
}

}  // namespace convoy::onnx_import
