#include "data/encoding/sample_encoder.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "data/encoding/scale_check.h"
#include "data/image/image_encoder.h"

namespace convoy {
namespace {

std::unique_ptr<InputEncoder> make_input_encoder(const InputEncoding& encoding, const DatasetInput& data,
                                                 const Augmentation& augmentation, bool takes_patches) {
  const InputForm& stored = data.form();
  const auto either_is = [&](InputKind kind) { return encoding.form.kind == kind || stored.kind == kind; };
  if (either_is(InputKind::Sparse)) return make_sparse_encoder(encoding, data);
  if (either_is(InputKind::Table)) return make_table_encoder(encoding, data);
  if (stored.is_row()) return make_array_encoder(encoding, data);
  if (takes_patches || stored.kind == InputKind::Raster || (augmentation.any() && !stored.is_image()))
    return make_window_encoder(encoding, data, augmentation, takes_patches);
  if (augmentation.any() || needs_image_encoder(encoding, stored))
    return make_image_encoder(encoding, data, augmentation);
  return make_array_encoder(encoding, data);
}

/// Adapts `encoding` to data whose pixel values are `factor` times smaller than the model's.
InputEncoding for_pixels(InputEncoding encoding, double factor, const InputForm& stored) {
  Scaling& scaling = encoding.scaling;
  scaling = convert_scaling(scaling, factor);
  if (stored.kind != InputKind::Image) return encoding;
  // Image files are decoded straight to floats, with no step that subtracts an offset, so fold it into the mean.
  for (size_t i = 0; i < scaling.mean.size(); ++i) scaling.mean[i] += static_cast<float>(scaling.offset_of(i));
  scaling.offset.clear();
  return encoding;
}

}  // namespace

std::shared_ptr<const Dataset> view_for_model(const Dataset& data, const Preprocessing& preprocessing, Cover cover) {
  const Shape& taken = preprocessing.input().form.shape;
  const Shape& stored = data.schema().input().shape;
  // With another number of axes, the SampleEncoder reports the mismatch.
  if (!preprocessing.slides_window || stored.size() != taken.size() || extent_of(stored) == extent_of(taken))
    return {std::shared_ptr<void>(), &data};
  return std::make_shared<Dataset>(data.in_patches({extent_of(taken), cover}));
}

SampleEncoder::SampleEncoder(const Preprocessing& preprocessing, const Dataset& data, const Augmentation& augmentation)
    : augmentation_(augmentation),
      grid_(data.patch_grid()),
      first_field_(std::make_shared<InputForm>(data.schema().input())),
      output_shape_(preprocessing.output_shape()),
      is_per_pixel_(preprocessing.targets.per_pixel),
      reconstructs_(preprocessing.reconstructs_input),
      mean_weight_(data.statistics().weights.mean) {
  if (augmentation.any() && std::ranges::all_of(data.schema().inputs, &InputForm::is_row)) {
    throw usage_error(fmt::format("--augment is for images, signals and volumes, but {} has {}", data.name(),
                                  data.schema().describe()),
                      "leave it out");
  }
  if (data.schema().has_weights && !has_weights())
    throw Error(fmt::format("all the samples of {} have a weight of 0", data.name()), "check what --weight named");
  const std::vector<size_t> fields = match_inputs(preprocessing, data);
  for (size_t i = 0; i < fields.size(); ++i) add_input(preprocessing, preprocessing.inputs[i], data.input(fields[i]));
  targets_ = std::make_shared<TargetEncoder>(preprocessing, data);
  if (preprocessing.targets.kind == TargetKind::NextToken)
    next_tokens_ = make_token_encoder(preprocessing.input(), data.input(), TokenValues::NextIds);
  require_same_scale(compare_target_scales(preprocessing, data), preprocessing.any_scale, data);
}

void SampleEncoder::add_input(const Preprocessing& preprocessing, const InputEncoding& encoding,
                              const DatasetInput& data) {
  if (encoding.form.is_text() || data.form().is_text()) {
    for (const TokenValues values : {TokenValues::Ids, TokenValues::Mask, TokenValues::Types})
      inputs_.push_back({data.index, make_token_encoder(encoding, data, values), encoding.form.shape[0]});
    return;
  }
  const bool takes_patches = preprocessing.takes_patches(encoding);
  const ScaleComparison scales = compare_scales(encoding, data, preprocessing.any_scale);
  const std::shared_ptr<const InputEncoder> encoder =
      encoding.form.is_image()
          ? make_input_encoder(for_pixels(encoding, scales.factor, data.form()), data, augmentation_, takes_patches)
          : make_input_encoder(encoding, data, augmentation_, takes_patches);
  require_same_scale(scales, preprocessing.any_scale, data.dataset);
  if (const int64_t values = element_count(encoding.network_shape()); values > 0)
    inputs_.push_back({data.index, encoder, values, takes_patches});
  for (const size_t column : encoding.embedded)
    inputs_.push_back({data.index, make_index_encoder(encoding, data, column), 1});
  is_costly_ |=
      takes_patches || data.form().kind == InputKind::Raster ||
      (data.form().is_image() && (augmentation_.least_crop_area || needs_image_encoder(encoding, data.form())));
}

int64_t SampleEncoder::input_values() const {
  int64_t values = 0;
  for (const Input& input : inputs_) values += input.values;
  return gives_entries_ ? 0 : values;
}

Batch SampleEncoder::make_batch(int64_t samples) const {
  Batch batch;
  for (const Input& input : inputs_) batch.inputs.emplace_back(gives_entries_ ? 0 : samples * input.values);
  if (gives_entries_) batch.entries.resize(samples);
  batch.targets.resize(samples * target_values());
  if (has_plain_targets()) batch.plain_targets.resize(samples * targets_->values());
  if (has_weights()) batch.weights.resize(samples);
  if (is_per_pixel_) batch.patches.resize(samples);
  batch.sources.resize(samples);
  batch.ids.resize(samples);
  return batch;
}

int64_t SampleEncoder::batch_bytes(int64_t samples) const {
  return samples * (4 * input_values() + (has_plain_targets() ? 12 : 4) * target_values() +
                    int64_t{sizeof(int64_t) + sizeof(std::string)});
}

void SampleEncoder::encode(const Sample& sample, int64_t patch, RandomKey draws, Batch& batch, int64_t place) const {
  if (is_per_pixel_) {
    batch.patches[place] = grid_ ? grid_->patch(extent_of(*first_field_, sample.inputs[0]), patch, draws)
                                 : Patch::of(extent_of(output_shape_));
  }
  if (gives_entries_) encode_entries(sample, batch.entries[place]);
  for (size_t i = 0; i < inputs_.size() && !gives_entries_; ++i) {
    const Input& input = inputs_[i];
    const SampleView view{draws, sample.tiles,
                          input.takes_patches ? std::optional(batch.patches[place].box) : std::nullopt};
    input.encoder->encode(sample.inputs[input.field], view, &batch.inputs[i][place * input.values]);
  }

  float* target = batch.targets.data() + place * target_values();
  if (reconstructs_) {
    copy_input_as_target(&batch.inputs[0][place * inputs_[0].values], is_per_pixel_ ? batch.patches[place] : Patch(),
                         target);
  } else if (next_tokens_) {
    next_tokens_->encode(sample.inputs[0], {}, target);
  } else if (is_per_pixel_) {
    const Patch& cut = batch.patches[place];
    targets_->encode_pixels(sample, augmentation_.crop(draws, cut.box, output_shape_.size() - 1), cut.core, target);
  } else {
    targets_->encode(sample, batch.plain_targets.data() + place * targets_->values(), target);
  }
  if (!has_weights()) return;
  batch.weights[place] = sample.weight;
  // A weighted mean does not depend on the weights' unit, and near 1 they neither underflow nor overflow.
  target[targets_->values()] = static_cast<float>(sample.weight / mean_weight_);
}

void SampleEncoder::copy_input_as_target(const float* input, const Patch& patch, float* target) const {
  if (!grid_ || augmentation_.any()) {
    std::copy_n(input, targets_->values(), target);
    return;
  }
  const int64_t channels = output_shape_[0];
  std::fill_n(target, targets_->values(), NAN);
  for_each_row(patch.box.within(patch.core), patch.box, patch.box, [&](int64_t first, int64_t /*to*/, int64_t count) {
    std::copy_n(input + first * channels, count * channels, target + first * channels);
  });
}

}  // namespace convoy
