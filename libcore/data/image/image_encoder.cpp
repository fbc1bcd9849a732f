#include "data/image/image_encoder.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/io/console.h"
#include "data/format/listed_array.h"
#include "data/image/codecs.h"
#include "data/image/resample.h"

namespace convoy {
namespace {

/// Resizes and crops an image to the network's size, augments it, and then scales its values.
class ImageEncoder final : public InputEncoder {
 public:
  ImageEncoder(const Preprocessing& preprocessing, const Schema& schema, const Augmentation& augmentation)
      : storage_(schema),
        scaler_(preprocessing.inputs),
        augmentation_(augmentation),
        channels_(preprocessing.input.channels()),
        size_{preprocessing.input.shape[1], preprocessing.input.shape[2]},
        crop_fraction_(preprocessing.crop_fraction),
        is_file_(schema.kind == InputKind::Image),
        resamples_(augmentation.least_crop_area || needs_image_encoder(preprocessing, schema)),
        stored_size_{schema.shape[1], schema.shape[2]} {}

  void encode(ByteView stored, RandomKey draws, float* values) const override {
    Bytes spare;
    const ByteView input = storage_.whole(stored, spare);
    const std::span<float> result(values, channels_ * size_.pixels());
    if (is_file_) {
      frame_file(input, draws, values);
    } else if (resamples_) {
      frame_array(input, draws, values);
    } else {
      scaler_.decode(storage_.dtype, input.data(), result);
    }
    augmentation_.shift_and_flip(draws, size_, channels_, values);
    scaler_.apply(result);
  }

 private:
  Framing framing(ImageSize size, RandomKey draws) const {
    return augmentation_.least_crop_area ? augmentation_.resized_crop(draws, size, size_)
                                         : centre_framing(size, size_, crop_fraction_);
  }

  void frame_file(ByteView input, RandomKey draws, float* values) const {
    const Image image = decode_image(input.subspan(sizeof(ImageSummary)),
                                     [&](ImageSize size) { return framing(size, draws).whole_resized(size); });
    resample(image, framing(image.upright_size(), draws), channels_, values);
  }

  void frame_array(ByteView input, RandomKey draws, float* values) const {
    std::vector<float> pixels(storage_.values);
    scaler_.decode(storage_.dtype, input.data(), std::span(pixels));
    resample(pixels, stored_size_, framing(stored_size_, draws), channels_, values);
  }

  ArrayStorage storage_;
  Scaler scaler_;
  Augmentation augmentation_;
  int64_t channels_;
  ImageSize size_;
  double crop_fraction_;
  bool is_file_;
  bool resamples_;
  ImageSize stored_size_;  // of arrays
};

void check_padding(const Augmentation& augmentation, const Shape& shape) {
  if (augmentation.padding < std::min(shape[1], shape[2])) return;
  throw usage_error(
      fmt::format("--augment crop:{} could move a {}x{} image out of sight", augmentation.padding, shape[1], shape[2]),
      "the number is the padding, as in crop:4; --image-size sets the size");
}

}  // namespace

bool needs_image_encoder(const Preprocessing& preprocessing, const InputForm& data) {
  if (data.kind == InputKind::Image) return true;
  if (data.shape == preprocessing.input.shape && preprocessing.crop_fraction == 1) return false;
  return preprocessing.input.kind == InputKind::Image || preprocessing.resizes_arrays;
}

std::unique_ptr<InputEncoder> make_image_encoder(const Preprocessing& preprocessing, const Dataset& data,
                                                 const Augmentation& augmentation) {
  const InputForm& model = preprocessing.input;
  const Schema& schema = data.schema();
  const bool fits = needs_image_encoder(preprocessing, schema) ? can_match_channels(schema.channels(), model.channels())
                                                               : schema.shape == model.shape;
  if (!model.is_image() || !schema.is_image() || !fits) throw input_mismatch(preprocessing, data);
  ensure(!model.has_mixed_sizes(), "a model takes images of one size");
  if (schema.channels() > model.channels())
    note(fmt::format("{} has colour images, which are made grey for the model", data.name()));
  check_padding(augmentation, model.shape);
  return std::make_unique<ImageEncoder>(preprocessing, schema, augmentation);
}

}  // namespace convoy
