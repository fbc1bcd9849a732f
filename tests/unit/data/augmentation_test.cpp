#include "data/image/augmentation.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>

#include "data/image/resample.h"

namespace convoy {
namespace {

ImageSize random_size(RandomKey key, uint64_t longest) {
  return {static_cast<int64_t>(1 + key.bits(0) % longest), static_cast<int64_t>(1 + key.bits(1) % longest)};
}

std::vector<float> counting_pixels(ImageSize size, int64_t channels) {
  std::vector<float> pixels(size.pixels() * channels);
  std::iota(pixels.begin(), pixels.end(), 1.0F);
  return pixels;
}

TEST(Augmentation, AResizedCropLiesInAnImageOfAnySize) {
  const Augmentation augmentation = parse_augmentation("resized-crop");
  for (uint64_t seed = 0; seed < 5000; ++seed) {
    const ImageSize size = random_size(RandomKey(seed).with("size"), seed % 2 == 0 ? 4 : kMaxImageSide);
    const auto [rows, columns] = augmentation.resized_crop(RandomKey(seed), size, {8, 8}).region.value();
    ASSERT_TRUE(rows.begin >= 0 && !rows.empty() && rows.end <= size.height) << seed;
    ASSERT_TRUE(columns.begin >= 0 && !columns.empty() && columns.end <= size.width) << seed;
  }
}

TEST(Augmentation, AResizedCropSeesNothingOutsideItsRegion) {
  const Augmentation augmentation = parse_augmentation("resized-crop");
  for (uint64_t seed = 0; seed < 300; ++seed) {
    const RandomKey key(seed);
    const ImageSize size = random_size(key.with("from"), 12);
    const Framing framing = augmentation.resized_crop(key, size, random_size(key.with("to"), 12));
    const auto [rows, columns] = framing.region.value();
    std::vector<float> pixels(size.pixels(), 255);
    for (int64_t y = rows.begin; y < rows.end; ++y)
      std::fill_n(&pixels[y * size.width + columns.begin], columns.size(), 100.0F);
    std::vector<float> result(framing.size.pixels());
    resample(pixels, size, framing, 1, result.data());
    for (const float value : result) ASSERT_NEAR(value, 100, 1e-3) << seed;
  }
}

TEST(Augmentation, FlipsUndoThemselves) {
  const Augmentation augmentation = parse_augmentation("hflip,vflip");
  int changed = 0;
  for (uint64_t seed = 0; seed < 200; ++seed) {
    const ImageSize size = random_size(RandomKey(seed).with("size"), 6);
    const auto channels = static_cast<int64_t>(1 + seed % 4);
    std::vector<float> pixels = counting_pixels(size, channels);
    augmentation.shift_and_flip(RandomKey(seed), size, channels, pixels.data());
    changed += pixels != counting_pixels(size, channels) ? 1 : 0;
    augmentation.shift_and_flip(RandomKey(seed), size, channels, pixels.data());
    ASSERT_EQ(pixels, counting_pixels(size, channels)) << seed;
  }
  EXPECT_GT(changed, 100);
}

}  // namespace
}  // namespace convoy
