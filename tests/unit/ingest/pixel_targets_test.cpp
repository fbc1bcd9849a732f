#include <gtest/gtest.h>

#include <numeric>

#include "data/encoding/raw_input.h"
#include "ingest/shard.h"
#include "support/arrays.h"
#include "support/datasets.h"
#include "support/temp_folder.h"

namespace convoy {
namespace {

/// The first sample's targets for each pixel, with the channel varying fastest.
std::vector<float> first_pixel_targets(const TempFolder& folder, ShardOptions options) {
  options.output = folder / "out";
  options.no_shuffle = options.force = true;
  shard_files(options);
  const Dataset data({options.output});
  const Block block = data.read_block(0);
  std::vector<float> values;
  decode_input(data.schema().target_raster(), block[0].target, block[0].tiles, values);
  return values;
}

TEST(PixelTargetArrays, AMaskKeepsItsPlacesAndIgnoresOneValue) {
  const TempFolder folder;
  const Path image = put_file(folder / "x.npy", npy("|u1", "(1, 2, 3)", "abcdef"));
  const Path mask = put_file(folder / "y.npy", npy("|u1", "(1, 2, 3)", "\1\4\2\5\3\6", true));
  EXPECT_EQ(first_pixel_targets(folder, {.inputs = {image}, .label_files = {mask}, .ignore_label = 5}),
            (std::vector<float>{1, 2, 3, 4, kIgnoredPixel, 6}));
}

TEST(PixelTargetArrays, LargePlanesAreInterleaved) {
  constexpr int64_t kPixels = int64_t{3} * 700 * 601;  // more than one piece, and more than one tile
  const TempFolder folder;
  std::vector<float> planes(2 * kPixels);
  std::iota(planes.begin(), planes.end(), 0.0F);
  std::vector<float> expected;
  for (int64_t pixel = 0; pixel < kPixels; ++pixel)
    expected.insert(expected.end(), {planes[pixel], planes[kPixels + pixel]});
  const Path volume = put_file(folder / "x.npy", npy("|u1", "(3, 700, 601)", std::string(kPixels, 'a')));
  const Path numbers = put_file(folder / "y.npy", npy("<f4", "(2, 3, 700, 601)", raw(planes)));
  EXPECT_TRUE(first_pixel_targets(folder, {.inputs = {volume}, .regress_files = {numbers}, .layout = Layout::Dhw}) ==
              expected);
}

}  // namespace
}  // namespace convoy
