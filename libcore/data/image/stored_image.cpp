#include "data/image/stored_image.h"

#include <algorithm>

#include "data/format/schema.h"
#include "data/image/codecs.h"
#include "data/image/resample.h"

namespace convoy {

Image decode_stored_file(ByteView input) {
  Image image = decode_image(input.subspan(sizeof(ImageSummary)), [](ImageSize size) { return size; });
  const auto summary = load<ImageSummary>(input.data());
  if (image.upright_size() != ImageSize{summary.height, summary.width})
    throw Error("the image has another size than its shard records", "make the data set again");
  return image;
}

Shape decode_stored_image(ByteView input, int64_t channels, std::vector<float>& pixels) {
  const Image image = decode_stored_file(input);
  const ImageSize size = image.upright_size();
  pixels.resize(size.pixels() * channels);
  resample(image, Framing::whole(size), channels, pixels.data());
  return {channels, size.height, size.width};
}

void fit_image(std::span<const float> pixels, const Shape& from, const Shape& to, double crop_fraction,
               std::span<float> result) {
  ensure(std::ssize(pixels) == element_count(from) && std::ssize(result) == element_count(to),
         "images fit their shapes");
  const ImageSize size{from[1], from[2]};
  resample(pixels, size, centre_framing(size, {to[1], to[2]}, crop_fraction), to[0], result.data());
}

Bytes encode_png(std::span<const uint8_t> pixels, const Shape& shape) {
  ensure(std::ssize(pixels) == element_count(shape), "an image fits its shape");
  Image image{.size = {shape[1], shape[2]}, .channels = shape[0]};
  check_image_size(image.size);
  image.allocate();
  std::ranges::copy(pixels, image.row(0));
  Bytes file;
  append_png(image, file);
  return file;
}

}  // namespace convoy
