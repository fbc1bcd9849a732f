#include <algorithm>

#include "base/hash.h"
#include "data/encoding/input_encoder.h"
#include "data/format/listed_array.h"
#include "data/image/image_encoder.h"
#include "data/image/resample.h"
#include "data/image/stored_image.h"

namespace convoy {
namespace {

/// Decodes an image file, or returns this thread's last one again, since a sliding window takes many patches of each.
const Image& decode_again(ByteView input) {
  thread_local std::optional<uint64_t> last_hash;
  thread_local Image last;
  const uint64_t hash = hash_bytes(input);
  if (last_hash == hash) return last;
  last_hash.reset();
  last = decode_stored_file(input);
  last.share.reset();
  last_hash = hash;
  return last;
}

/// Cuts a box from a signal, an image or a volume, augments it, and then scales its values. Outside the sample, the
/// scaled values are 0.
class WindowEncoder final : public InputEncoder {
 public:
  WindowEncoder(const InputEncoding& encoding, InputForm stored, const Augmentation& augmentation)
      : stored_(std::move(stored)),
        scaler_(encoding.scaling),
        background_(encoding.scaling.mean),
        augmentation_(augmentation),
        shape_(encoding.form.shape) {}

  void encode(ByteView input, const SampleView& view, float* values) const override {
    const int64_t channels = shape_[0];
    const Crop crop = augmentation_.crop(view.draws, view.box.value_or(Box::of(extent_of(shape_))), shape_.size() - 1);
    std::vector<float> region(crop.resizes() ? crop.box.pixels() * channels : 0);
    read(input, view, crop.box, crop.resizes() ? region.data() : values);
    if (crop.resizes()) {
      resample(region, {crop.box.axes[1].size(), crop.box.axes[2].size()}, Framing::whole({crop.size[1], crop.size[2]}),
               channels, values);
    }
    crop.flip(values, channels);
    scaler_.apply(std::span(values, element_count(shape_)));
  }

 private:
  void read(ByteView input, const SampleView& view, const Box& box, float* values) const {
    const int64_t channels = shape_[0];
    const Box whole = Box::of(extent_of(stored_, input));
    const Box inside = box.within(whole);
    for (int64_t pixel = 0; inside != box && pixel < box.pixels(); ++pixel)
      std::ranges::copy(background_, values + pixel * channels);
    if (inside.pixels() == 0) return;
    if (stored_.kind == InputKind::Image) return read_file(input, inside, box, values);
    const auto read_part = [&](const Box& part, ByteView stored) {
      for_each_row(box.within(part), part, box, [&](int64_t from, int64_t to, int64_t count) {
        float* row = values + to * channels;
        scaler_.decode(stored_.dtype, &stored[from * stored_.channels() * size_of(stored_.dtype)],
                       std::span(row, count * stored_.channels()));
        // A grey row becomes red, green and blue.
        for (int64_t i = count * channels; stored_.channels() < channels && i-- > 0;) row[i] = row[i / channels];
      });
    };
    if (stored_.kind == InputKind::Raster) return Raster(input, stored_, view.tiles).for_each_part(box, read_part);
    Bytes spare;
    read_part(whole, ArrayStorage(stored_).whole(input, spare));
  }

  void read_file(ByteView input, const Box& inside, const Box& box, float* values) const {
    const int64_t channels = shape_[0];
    const Image& image = decode_again(input);
    std::vector<float> pixels(inside.pixels() * channels);
    const auto [slices, rows, columns] = inside.axes;
    resample(image, {image.upright_size(), {rows.size(), columns.size()}, rows.begin, columns.begin}, channels,
             pixels.data());
    for_each_row(inside, inside, box, [&](int64_t from, int64_t to, int64_t count) {
      std::copy_n(&pixels[from * channels], count * channels, values + to * channels);
    });
  }

  InputForm stored_;
  Scaler scaler_;
  std::vector<float> background_;
  Augmentation augmentation_;
  Shape shape_;
};

}  // namespace

std::unique_ptr<InputEncoder> make_window_encoder(const InputEncoding& encoding, const DatasetInput& data,
                                                  const Augmentation& augmentation, bool takes_patches) {
  const InputForm& model = encoding.form;
  const InputForm& stored = data.form();
  const bool has_channels = stored.channels() == model.channels() ||
                            (model.is_image() && can_match_channels(stored.channels(), model.channels()) &&
                             (stored.kind == InputKind::Image || stored.channels() == 1));
  if (model.is_row() || stored.shape.size() != model.shape.size() || !has_channels ||
      (!takes_patches && extent_of(stored.shape) != extent_of(model.shape)))
    throw input_mismatch(encoding, data);
  augmentation.check_suits(model.shape);
  return std::make_unique<WindowEncoder>(encoding, stored, augmentation);
}

}  // namespace convoy
