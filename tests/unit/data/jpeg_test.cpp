#include <gtest/gtest.h>

#include <array>
#include <cstdio>
#include <cstdlib>

#include "data/image/augmentation.h"
#include "data/image/codecs.h"
#include "data/image/resample.h"

// This needs <cstdio>.
#include <jpeglib.h>

namespace convoy {
namespace {

int draw_below(RandomKey key, std::string_view name, uint64_t limit) {
  return static_cast<int>(key.with(name).bits(0) % limit);
}

void choose_jpeg_kind(RandomKey key, jpeg_compress_struct& encoder) {
  constexpr std::array kSpaces{JCS_GRAYSCALE, JCS_RGB, JCS_RGB, JCS_RGB, JCS_CMYK};
  constexpr std::array kComponents{1, 3, 3, 3, 4};
  const int space = draw_below(key, "space", kSpaces.size());
  encoder.in_color_space = kSpaces[space];
  encoder.input_components = kComponents[space];
  jpeg_set_defaults(&encoder);
  encoder.comp_info[0].h_samp_factor = 1 + draw_below(key, "across", 2);
  encoder.comp_info[0].v_samp_factor = 1 + draw_below(key, "down", 2);
  encoder.restart_interval = draw_below(key, "restarts", 3);
  if (draw_below(key, "progressive", 3) == 0) jpeg_simple_progression(&encoder);
}

/// Noise of any size, colour space, subsampling, order of scans and orientation.
Bytes random_jpeg(RandomKey key) {
  jpeg_error_mgr errors{};
  jpeg_compress_struct encoder{.err = jpeg_std_error(&errors)};
  jpeg_create_compress(&encoder);
  uint8_t* memory = nullptr;
  unsigned long size = 0;  // NOLINT(google-runtime-int): libjpeg's type
  jpeg_mem_dest(&encoder, &memory, &size);
  encoder.image_height = 1 + draw_below(key, "height", 120);
  encoder.image_width = 1 + draw_below(key, "width", 120);
  choose_jpeg_kind(key, encoder);
  jpeg_start_compress(&encoder, TRUE);
  const auto turn = static_cast<uint8_t>(1 + draw_below(key, "orientation", 8));
  const std::array<uint8_t, 28> exif{'E', 'x', 'i', 'f',  0, 0, 'I', 'I', 42, 0, 8, 0,   0,
                                     0,   1,   0,   0x12, 1, 3, 0,   1,   0,  0, 0, turn};
  jpeg_write_marker(&encoder, JPEG_APP0 + 1, exif.data(), exif.size());
  std::vector<uint8_t> values(size_t{encoder.image_width} * encoder.input_components);
  for (uint64_t counter = 0; encoder.next_scanline < encoder.image_height;) {
    for (uint8_t& value : values) value = static_cast<uint8_t>(key.bits(counter++));
    JSAMPROW row = values.data();
    jpeg_write_scanlines(&encoder, &row, 1);
  }
  jpeg_finish_compress(&encoder);
  jpeg_destroy_compress(&encoder);
  const std::unique_ptr<uint8_t, void (*)(void*)> owned(memory, std::free);
  const ByteView file = std::as_bytes(std::span(memory, size));
  return {file.begin(), file.end()};
}

TEST(Jpeg, DecodingOnlyTheUsedPixelsChangesNoValue) {
  const Augmentation augmentation = parse_augmentation("resized-crop:0.02");
  int reduced = 0;
  int turned = 0;
  for (uint64_t seed = 0; seed < 1500; ++seed) {
    const RandomKey key(seed);
    const Bytes file = random_jpeg(key);
    const int64_t side = int64_t{2} << draw_below(key, "side", 5);
    const auto framing = [&](ImageSize size) {
      return seed % 4 == 0 ? centre_framing(size, {side, side}, 0.6)
                           : augmentation.resized_crop(key, size, {side, side});
    };
    const auto resized = [&](ImageSize size) { return framing(size).whole_resized(size); };
    const auto used = [&](const Image& blank) { return pixels_resampled(blank, framing(blank.upright_size())); };
    const auto values_of = [&](const Image& image) {
      reduced += image.reduction > 1 ? 1 : 0;
      turned += image.orientation.transposes() ? 1 : 0;
      std::vector<float> values(3 * side * side);
      resample(image, framing(image.upright_size()), 3, values.data());
      return values;
    };
    // The part first, so that its memory cannot hold the whole.
    const std::vector<float> from_part = values_of(decode_image(file, resized, used));
    ASSERT_EQ(from_part, values_of(decode_image(file, resized))) << seed;
  }
  EXPECT_GT(reduced, 100);
  EXPECT_GT(turned, 100);
}

}  // namespace
}  // namespace convoy
