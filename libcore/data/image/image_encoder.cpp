#include "data/image/image_encoder.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "base/io/console.h"
#include "data/format/listed_array.h"
#include "data/image/byte_resample.h"
#include "data/image/codecs.h"
#include "data/image/resample.h"

namespace convoy {
namespace {

/// Resizes and crops an image to the network's size, augments it, and then scales its values.
class ImageEncoder final : public InputEncoder {
 public:
  ImageEncoder(const InputEncoding& encoding, const InputForm& form, const Augmentation& augmentation)
      : storage_(form),
        scaler_(encoding.scaling),
        augmentation_(augmentation),
        channels_(encoding.form.channels()),
        size_{encoding.form.shape[1], encoding.form.shape[2]},
        crop_fraction_(encoding.crop_fraction),
        resize_rule_(encoding.resize_rule),
        is_file_(form.kind == InputKind::Image),
        resamples_(augmentation.least_crop_area || needs_image_encoder(encoding, form)),
        stored_size_{form.shape[1], form.shape[2]} {}

  void encode(ByteView stored, const SampleView& view, float* values) const override {
    const RandomKey draws = view.draws;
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
  /// A random crop has no pixels to agree with, so it takes the faster way.
  bool rounds() const { return resize_rule_.arithmetic != ResizeArithmetic::Float && !augmentation_.least_crop_area; }

  Framing framing(ImageSize size, RandomKey draws) const {
    Framing chosen = augmentation_.least_crop_area ? augmentation_.resized_crop(draws, size, size_)
                                                   : centre_framing(size, size_, crop_fraction_, resize_rule_);
    chosen.filter = resize_rule_.filter;
    return chosen;
  }

  void frame_file(ByteView input, RandomKey draws, float* values) const {
    const Image image = decode_image(input.subspan(sizeof(ImageSummary)), [&](ImageSize size) {
      return rounds() ? size : framing(size, draws).whole_resized(size);
    });
    frame_image(image, draws, values);
  }

  void frame_image(const Image& image, RandomKey draws, float* values) const {
    const Framing chosen = framing(image.upright_size(), draws);
    if (!rounds() || image.is_16_bit || !is_one_of(image.channels, 1, 3))
      return resample(image, chosen, channels_, values);
    resample(resample_bytes(image, chosen, resize_rule_.arithmetic), Framing::whole(size_), channels_, values);
  }

  void frame_array(ByteView input, RandomKey draws, float* values) const {
    if (rounds() && storage_.dtype == DType::U8) {
      const Image image = blank_bytes(stored_size_, storage_.values / stored_size_.pixels());
      std::memcpy(image.row(0), input.data(), storage_.values);
      return frame_image(image, draws, values);
    }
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
  ResizeRule resize_rule_;
  bool is_file_;
  bool resamples_;
  ImageSize stored_size_;  // of arrays
};

}  // namespace

bool needs_image_encoder(const InputEncoding& encoding, const InputForm& data) {
  if (data.kind == InputKind::Image) return true;
  if (data.shape == encoding.form.shape && encoding.crop_fraction == 1) return false;
  return data.is_image() && (encoding.form.kind == InputKind::Image || encoding.resizes_arrays);
}

std::unique_ptr<InputEncoder> make_image_encoder(const InputEncoding& encoding, const DatasetInput& data,
                                                 const Augmentation& augmentation) {
  const InputForm& model = encoding.form;
  const InputForm& form = data.form();
  const bool fits = needs_image_encoder(encoding, form) ? can_match_channels(form.channels(), model.channels())
                                                        : form.shape == model.shape;
  if (!model.is_image() || !form.is_image() || !fits) throw input_mismatch(encoding, data);
  ensure(!model.has_mixed_sizes(), "a model takes images of one size");
  if (form.channels() > model.channels())
    note(fmt::format("{} has colour images, which are made grey for the model", data.name()));
  augmentation.check_suits(model.shape);
  return std::make_unique<ImageEncoder>(encoding, form, augmentation);
}

}  // namespace convoy
