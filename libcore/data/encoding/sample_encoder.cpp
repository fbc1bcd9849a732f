#include "data/encoding/sample_encoder.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "data/encoding/scale_check.h"
#include "data/image/image_encoder.h"

namespace convoy {
namespace {

std::unique_ptr<InputEncoder> make_input_encoder(const Preprocessing& preprocessing, const Dataset& data,
                                                 const Augmentation& augmentation) {
  if (augmentation.any() && !data.schema().is_image()) {
    throw usage_error(fmt::format("--augment is for images, but {} has {}", data.name(), data.schema().describe()),
                      "leave it out");
  }
  const auto either_is = [&](InputKind kind) { return preprocessing.input.kind == kind || data.schema().kind == kind; };
  if (either_is(InputKind::Sparse)) return make_sparse_encoder(preprocessing, data);
  if (either_is(InputKind::Table)) return make_table_encoder(preprocessing, data);
  if (augmentation.any() || needs_image_encoder(preprocessing, data.schema()))
    return make_image_encoder(preprocessing, data, augmentation);
  return make_array_encoder(preprocessing, data);
}

/// Adapts `preprocessing` to data whose pixel values are `factor` times smaller than the model's.
Preprocessing for_pixels(Preprocessing preprocessing, double factor, const Schema& schema) {
  Scaling& scaling = preprocessing.inputs;
  scaling = convert_scaling(scaling, factor);
  if (schema.kind != InputKind::Image) return preprocessing;
  // Image files are decoded straight to floats, with no step that subtracts an offset, so fold it into the mean.
  for (size_t i = 0; i < scaling.mean.size(); ++i) scaling.mean[i] += static_cast<float>(scaling.offset_of(i));
  scaling.offset.clear();
  return preprocessing;
}

std::vector<int32_t> match_targets(const Targets& model, const Dataset& data) {
  const Targets& found = data.schema().targets;
  if (found.kind == TargetKind::None) return {};
  if (found.kind != model.kind || (found.kind == TargetKind::Numbers && found.outputs() != model.outputs())) {
    throw Error(fmt::format("{} has {}, but the model has {}", data.name(), found.describe(), model.describe()),
                "shard it as the training data was sharded");
  }
  const bool is_class = found.kind == TargetKind::Class;
  std::vector<int32_t> indices = (is_class ? match_typed_names : match_distinct_names)(found.names, model.names);
  for (size_t i = 0; i < indices.size(); ++i) {
    if (indices[i] >= 0 || (is_class && data.statistics().class_counts[i] == 0)) continue;
    throw Error(fmt::format("{} has the {} {}, which the model does not know", data.name(),
                            is_class ? "class" : "target", in_quotes(found.names[i])),
                fmt::format("the model has: {}", list_text(model.names)));
  }
  return indices;
}

}  // namespace

SampleEncoder::SampleEncoder(const Preprocessing& preprocessing, const Dataset& data, const Augmentation& augmentation)
    : is_costly_(augmentation.least_crop_area || needs_image_encoder(preprocessing, data.schema())),
      kind_(data.schema().targets.kind),
      target_dtype_(data.schema().target_dtype),
      input_values_(element_count(preprocessing.network_shape())),
      target_values_(preprocessing.targets.values()),
      numbers_(preprocessing.numbers) {
  const ScaleComparison scales = compare_scales(preprocessing, data);
  inputs_ = preprocessing.input.is_image()
                ? make_input_encoder(for_pixels(preprocessing, scales.factor, data.schema()), data, augmentation)
                : make_input_encoder(preprocessing, data, augmentation);
  target_index_ = match_targets(preprocessing.targets, data);
  require_same_scale(scales, preprocessing, data);
}

void SampleEncoder::encode_target(const Sample& sample, double* plain, float* scaled) const {
  if (kind_ == TargetKind::None) {
    std::fill_n(plain, target_values_, 0.0);
    std::fill_n(scaled, target_values_, 0.0F);
    return;
  }
  if (kind_ == TargetKind::Class) {
    const int32_t label = target_index_[sample.label()];
    if (label < 0) throw Error("a shard holds a class that its trailer does not count", "make the data set again");
    *plain = *scaled = static_cast<float>(label);
    return;
  }
  for (int64_t i = 0; i < target_values_; ++i) {
    const int32_t at = target_index_[i];
    plain[at] = load_number(sample.target, target_dtype_, i);
    scaled[at] = (static_cast<float>(plain[at] - numbers_.offset_of(at)) - numbers_.mean[at]) / numbers_.deviation[at];
  }
}

}  // namespace convoy
