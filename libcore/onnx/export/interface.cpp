#include "onnx/export/interface.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "onnx/export/text_inputs.h"

namespace convoy::onnx_export {
namespace {

const char* input_meaning(const InputForm& form, bool is_framed) {
  if (is_framed) return "Unscaled pixels, NCHW, of the size in the metadata's `image`.";
  if (form.kind == InputKind::Table)
    return "The metadata's `columns`, unscaled: a category is its index, an unseen one -1, and a missing value NaN.";
  if (form.kind == InputKind::Sparse) return "Unscaled dense rows, which start at the metadata's `first_index`.";
  return form.is_row() ? "Unscaled rows." : "Unscaled values, with the channels first.";
}

Json column_list(const InputForm& form) {
  Json columns = Json::array();
  for (const Column& column : form.columns) {
    columns.push_back(
        {{"name", column.name}, {"categories", column.is_categorical() ? Json(column.categories) : Json()}});
    if (column.time != TimeKind::None) columns.back()["time"] = kTimeKindNames.name(column.time);
  }
  return columns;
}

/// Describes how to prepare an image. Uses the keys of timm's data configuration, where timm has one.
Json image_recipe(const InputEncoding& encoding) {
  const InputForm& form = encoding.form;
  return {{"input_size", form.shape},
          {"interpolation", "bicubic"},
          {"crop_mode", "center"},
          {"crop_pct", encoding.crop_fraction},
          {"shard_resize", form.resize > 0 ? Json(form.resize) : Json()}};
}

/// Whether the input is an image that is resized and cropped to fit, and not cut into patches.
bool is_framed_image(const Preprocessing& preprocessing, const InputEncoding& encoding) {
  return encoding.form.is_image() && !preprocessing.takes_patches(encoding);
}

Json input_facts(const Preprocessing& preprocessing, const InputEncoding& encoding) {
  const InputForm& form = encoding.form;
  Json facts = Json::object();
  if (form.kind == InputKind::Table) facts["columns"] = column_list(form);
  if (form.is_text()) facts["max_length"] = form.text.max_length;
  if (form.kind == InputKind::Sparse) facts["first_index"] = form.first_index;
  if (is_framed_image(preprocessing, encoding)) facts["image"] = image_recipe(encoding);
  if (preprocessing.takes_patches(encoding)) facts["patch"] = Shape(form.shape.begin() + 1, form.shape.end());
  return facts;
}

}  // namespace

std::vector<Port> input_ports(const ModelInfo& info) {
  if (info.preprocessing.input().form.is_text()) return text_ports(info.graph);
  std::vector<Port> taken = output_ports(info);
  const auto outputs = std::ssize(taken);
  for (const InputEncoding& encoding : info.preprocessing.inputs) {
    const InputForm& form = encoding.form;
    Value name = form.name;
    while (name.empty() || std::ranges::count(taken, name, &Port::name) > 0) name += '_';
    taken.push_back({name, form.shape, input_meaning(form, is_framed_image(info.preprocessing, encoding)),
                     encoding.scaling.dtype()});
  }
  return {taken.begin() + outputs, taken.end()};
}

std::vector<Port> output_ports(const ModelInfo& info) {
  const Preprocessing& preprocessing = info.preprocessing;
  const Shape shape = preprocessing.output_shape();
  if (preprocessing.targets.kind == TargetKind::NextToken)
    return {{"logits", {port_length(info.graph), shape[0]}, "After each token, a score for each possible next one."}};
  if (preprocessing.targets.kind == TargetKind::Numbers)
    return {{"prediction", shape, "The metadata's `targets`, in their own units.", preprocessing.numbers.dtype()}};
  if (preprocessing.targets.kind == TargetKind::Labels) {
    return {{"logits", shape, "A score for each of the metadata's `labels`."},
            {"probabilities", shape, "The sigmoid of each logit."}};
  }
  return {{"logits", shape, "A score for each of the metadata's `classes`."},
          {"probabilities", shape,
           info.loss.is_one_vs_rest ? "The sigmoids of the logits, over their sum." : "The softmax of the logits."}};
}

Metadata metadata_of(const ModelInfo& info) {
  const Preprocessing& preprocessing = info.preprocessing;
  const Targets& targets = preprocessing.targets;
  Metadata metadata{{"provenance", json_text(provenance_json(info.provenance))}};
  if (targets.kind != TargetKind::NextToken)
    metadata[targets.kind == TargetKind::Numbers ? "targets" : kTargetKindNames.name(targets.kind)] =
        json_text(targets.names);
  if (preprocessing.inputs.size() == 1) {
    const Json facts = input_facts(preprocessing, preprocessing.input());
    for (const auto& fact : facts.items()) metadata[fact.key()] = json_text(fact.value());
    return metadata;
  }
  const std::vector<Port> ports = input_ports(info);
  Json inputs = Json::object();
  for (size_t i = 0; i < ports.size(); ++i) inputs[ports[i].name] = input_facts(preprocessing, preprocessing.inputs[i]);
  metadata["inputs"] = json_text(inputs);
  return metadata;
}

}  // namespace convoy::onnx_export
