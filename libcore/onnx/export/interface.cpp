#include "onnx/export/interface.h"

#include <nlohmann/json.hpp>

namespace convoy::onnx_export {
namespace {

const char* input_meaning(const InputForm& form) {
  if (form.is_image()) return "Unscaled pixels, NCHW, of the size in the metadata's `image`.";
  if (form.kind == InputKind::Table)
    return "The metadata's `columns`, unscaled: a category is its index, an unseen one -1, and a missing value NaN.";
  if (form.kind == InputKind::Sparse) return "Unscaled dense rows, which start at the metadata's `first_index`.";
  return "Unscaled rows.";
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
Json image_recipe(const Preprocessing& preprocessing) {
  const InputForm& form = preprocessing.input().form;
  return {{"input_size", form.shape},
          {"interpolation", "bicubic"},
          {"crop_mode", "center"},
          {"crop_pct", preprocessing.input().crop_fraction},
          {"shard_resize", form.resize > 0 ? Json(form.resize) : Json()}};
}

}  // namespace

Port input_port(const Preprocessing& preprocessing) {
  return {"input", preprocessing.input().form.shape, input_meaning(preprocessing.input().form),
          preprocessing.input().scaling.dtype()};
}

std::vector<Port> output_ports(const Preprocessing& preprocessing) {
  const Targets& targets = preprocessing.targets;
  const Shape row{targets.outputs()};
  if (targets.kind == TargetKind::Numbers)
    return {{"prediction", row, "The metadata's `targets`, in their own units.", preprocessing.numbers.dtype()}};
  return {{"logits", row, "A score for each of the metadata's `classes`."},
          {"probabilities", row, "The softmax of the logits."}};
}

Metadata metadata_of(const ModelInfo& info) {
  const Preprocessing& preprocessing = info.preprocessing;
  const InputForm& form = preprocessing.input().form;
  const Targets& targets = preprocessing.targets;
  Metadata metadata{{targets.kind == TargetKind::Class ? "classes" : "targets", json_text(targets.names)},
                    {"provenance", json_text(provenance_json(info.provenance))}};
  if (form.kind == InputKind::Table) metadata["columns"] = json_text(column_list(form));
  if (form.kind == InputKind::Sparse) metadata["first_index"] = json_text(form.first_index);
  if (form.is_image()) metadata["image"] = json_text(image_recipe(preprocessing));
  return metadata;
}

}  // namespace convoy::onnx_export
