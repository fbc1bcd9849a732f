#include "data/image/image_encoder.h"

#include <fmt/core.h>

#include "base/console.h"
#include "data/image/codecs.h"
#include "data/image/resample.h"
#include "data/image/stored_image.h"

namespace convoy {
namespace {

class ImageFileEncoder final : public InputEncoder {
 public:
  explicit ImageFileEncoder(const Preprocessing& preprocessing)
      : scaler_(preprocessing.inputs),
        channels_(preprocessing.input.channels()),
        size_{preprocessing.input.shape[1], preprocessing.input.shape[2]},
        crop_share_(preprocessing.crop_share) {}

  void encode(ByteView input, float* values) const override {
    const auto framing = [&](ImageSize size) { return centre_framing(size, size_, crop_share_); };
    const Image image =
        decode_image(input.subspan(sizeof(ImageSummary)), [&](ImageSize size) { return framing(size).resized; });
    resample(image, framing(image.upright_size()), channels_, values);
    scaler_.apply(std::span(values, channels_ * size_.pixels()));
  }

 private:
  Scaler scaler_;
  int64_t channels_;
  ImageSize size_;
  double crop_share_;
};

class ResizingArrayEncoder final : public InputEncoder {
 public:
  ResizingArrayEncoder(const Preprocessing& preprocessing, const Schema& schema)
      : scaler_(preprocessing.inputs),
        dtype_(schema.dtype),
        from_(schema.shape),
        to_(preprocessing.input.shape),
        crop_share_(preprocessing.crop_share) {}

  void encode(ByteView input, float* values) const override {
    std::vector<float> pixels(element_count(from_));
    decode_values(dtype_, input.data(), std::span(pixels));
    const std::span<float> result(values, element_count(to_));
    fit_image(pixels, from_, to_, crop_share_, result);
    scaler_.apply(result);
  }

 private:
  Scaler scaler_;
  DType dtype_;
  Shape from_;
  Shape to_;
  double crop_share_;
};

/// Arrays often hold images from 0 to 1, and files never do.
void warn_of_other_pixel_scale(const Preprocessing& preprocessing, const Dataset& data) {
  constexpr double kSuspectRatio = 30;
  if (preprocessing.input.kind == data.schema().kind || preprocessing.normalize != Normalize::Auto) return;
  const double found = data.statistics().inputs.front().deviation();
  const double trained = preprocessing.inputs.deviation.front();
  if (found == 0 || (found < kSuspectRatio * trained && trained < kSuspectRatio * found)) return;
  warn(
      fmt::format("the pixels of {} vary by {:.3g}, and the model's by {:.3g}; image files run from 0 to 255, so give "
                  "arrays that scale",
                  data.name(), found, trained));
}

}  // namespace

bool needs_image_encoder(const Preprocessing& preprocessing, const InputForm& data) {
  if (data.kind == InputKind::Image) return true;
  if (data.shape == preprocessing.input.shape && preprocessing.crop_share == 1) return false;
  return preprocessing.input.kind == InputKind::Image || preprocessing.resizes_arrays;
}

std::unique_ptr<InputEncoder> make_image_encoder(const Preprocessing& preprocessing, const Dataset& data) {
  const InputForm& model = preprocessing.input;
  const Schema& schema = data.schema();
  if (!model.is_image() || !schema.is_image() || !can_match_channels(schema.channels(), model.channels()))
    throw input_mismatch(preprocessing, data);
  ensure(!model.has_mixed_sizes(), "a model takes images of one size");
  if (schema.channels() > model.channels())
    note(fmt::format("{} has colour images, which are made grey for the model", data.name()));
  warn_of_other_pixel_scale(preprocessing, data);
  if (schema.kind == InputKind::Image) return std::make_unique<ImageFileEncoder>(preprocessing);
  return std::make_unique<ResizingArrayEncoder>(preprocessing, schema);
}

}  // namespace convoy
