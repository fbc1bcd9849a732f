#include "data/encoding/target_encoder.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"

namespace convoy {
namespace {

std::vector<int32_t> match_targets(const Targets& model, const Dataset& data) {
  const Targets& found = data.schema().targets;
  if (found.kind != model.kind || found.per_pixel != model.per_pixel ||
      (found.kind == TargetKind::Numbers && found.outputs() != model.outputs())) {
    throw Error(fmt::format("{} has {}, but the model has {}", data.name(), found.describe(), model.describe()),
                "shard it as the training data was sharded");
  }
  const bool is_class = found.kind == TargetKind::Class;
  std::vector<int32_t> indices = (is_class ? match_typed_names : match_distinct_names)(found.names, model.names);
  for (size_t i = 0; i < indices.size(); ++i) {
    if (indices[i] >= 0 || (found.kind != TargetKind::Numbers && data.statistics().class_counts[i] == 0)) continue;
    const char* noun = is_class ? "class" : found.kind == TargetKind::Labels ? "label" : "target";
    throw Error(
        fmt::format("{} has the {} {}, which the model does not know", data.name(), noun, in_quotes(found.names[i])),
        fmt::format("the model has: {}", list_text(model.names)));
  }
  return indices;
}

int32_t known_label(int32_t index) {
  if (index < 0) throw Error("a shard holds a class that its trailer does not count", "make the data set again");
  return index;
}

}  // namespace

TargetEncoder::TargetEncoder(const Preprocessing& preprocessing, const Dataset& data)
    : kind_(preprocessing.reconstructs_input ? TargetKind::None : data.schema().targets.kind),
      dtype_(data.schema().target_dtype),
      is_mask_(preprocessing.targets.is_mask()),
      pixel_values_(preprocessing.targets.values()),
      values_(pixels_in(extent_of(preprocessing.output_shape())) * pixel_values_),
      numbers_(preprocessing.numbers) {
  if (kind_ == TargetKind::None) return;
  index_ = match_targets(preprocessing.targets, data);
  if (!preprocessing.targets.per_pixel) return;
  raster_ = data.schema().target_raster();
  mask_classes_ = MaskClasses(data.schema().targets.names);
}

void TargetEncoder::encode(const Sample& sample, double* plain, float* scaled) const {
  if (kind_ == TargetKind::Class) {
    *plain = *scaled = static_cast<float>(known_label(index_[sample.label()]));
    return;
  }
  if (kind_ == TargetKind::Numbers) {
    for (int64_t i = 0; i < values_; ++i) {
      const int32_t at = index_[i];
      plain[at] = load_number(sample.target, dtype_, i);
      scaled[at] = scale(at, plain[at]);
    }
    return;
  }
  std::fill_n(plain, values_, 0.0);
  std::fill_n(scaled, values_, 0.0F);
  for (int64_t i = 0; kind_ == TargetKind::Labels && i < sample.label_count(); ++i) {
    const int32_t at = known_label(index_[sample.label(i)]);
    plain[at] = scaled[at] = 1;
  }
}

void TargetEncoder::encode_pixels(const Sample& sample, const Crop& crop, const Box& core, float* scaled) const {
  std::vector<float> region(crop.resizes() ? crop.box.pixels() * pixel_values_ : 0);
  read_pixels(sample, crop.box, core, crop.resizes() ? region.data() : scaled);
  if (crop.resizes()) crop.take_nearest(region.data(), pixel_values_, scaled);
  crop.flip(scaled, pixel_values_);
}

void TargetEncoder::read_pixels(const Sample& sample, const Box& box, const Box& core, float* scaled) const {
  std::fill_n(scaled, box.pixels() * pixel_values_, is_mask_ ? float{kIgnoredPixel} : NAN);
  if (kind_ == TargetKind::None) return;
  const int64_t pixel_bytes = pixel_values_ * size_of(raster_.dtype);
  std::vector<double> numbers;
  const auto read_row = [&](ByteView row, float* targets) {
    if (is_mask_) {
      return mask_classes_.for_each_run(row, [&](int64_t first, int64_t count, int32_t label) {
        if (label != kIgnoredPixel) std::fill_n(targets + first, count, static_cast<float>(known_label(index_[label])));
      });
    }
    numbers.resize(row.size() / size_of(dtype_));
    decode_values(dtype_, row.data(), numbers);
    for (int64_t first = 0; first < std::ssize(numbers); first += pixel_values_) {
      for (int64_t i = 0; i < pixel_values_; ++i) targets[first + index_[i]] = scale(index_[i], numbers[first + i]);
    }
  };
  const Box wanted = box.within(core);
  Raster(sample.target, raster_, sample.tiles).for_each_part(wanted, [&](const Box& part, ByteView stored) {
    for_each_row(wanted.within(part), part, box, [&](int64_t from, int64_t to, int64_t count) {
      read_row(stored.subspan(from * pixel_bytes, count * pixel_bytes), scaled + to * pixel_values_);
    });
  });
}

}  // namespace convoy
