#include <gtest/gtest.h>

#include <cmath>
#include <fstream>
#include <map>

#include "data/encoding/raw_input.h"
#include "data/loading/loader.h"
#include "support/datasets.h"
#include "support/errors.h"
#include "support/temp_folder.h"

namespace convoy {
namespace {

/// Each pixel of a sample's input holds its own index, and its mask holds that index modulo 3, times 100.
class Fields : public testing::Test {
 protected:
  Path write_masked(const std::vector<Extent>& extents, size_t axes) {
    Shape shape(axes + 1, 1);
    shape = with_extent(shape, std::ranges::count(extents, extents[0]) == std::ssize(extents) ? extents[0] : Extent{});
    const Schema schema{.inputs = {{InputKind::Raster, shape}},
                        .targets = {TargetKind::Class, {"0", "100", "200"}, true},
                        .sources = {{.rows = std::ssize(extents)}}};
    TileSpool spool(folder.path());
    Path path = folder / (std::to_string(++shards_) + ".shard");
    ShardWriter writer(path, schema, {.origin = shards_});
    for (int64_t row = 0; row < std::ssize(extents); ++row) {
      RasterWriter input(extents[row], 4, spool);
      RasterWriter mask(extents[row], 4, spool);
      std::vector<float> values(extents[row][2]);
      std::vector<int32_t> classes(values.size());
      for (int64_t first = 0; first < pixels_in(extents[row]); first += std::ssize(values)) {
        for (int64_t i = 0; i < std::ssize(values); ++i) {
          values[i] = static_cast<float>(first + i);
          classes[i] = static_cast<int32_t>((first + i) % 3 * 100);
        }
        input.append(std::as_bytes(std::span(values)));
        mask.append(std::as_bytes(std::span(classes)));
      }
      BlockBuilder block(schema);
      block.add({.source = row, .target = std::move(mask).finish(), .inputs = {std::move(input).finish()}});
      writer.add(pack_block(block, schema, &spool));
    }
    writer.finish();
    writer.commit();
    return path;
  }

  /// All the patches of one pass, with unscaled inputs.
  static Batch patches_of(const Dataset& data, const Extent& size, Cover cover, const std::string& augment = "none") {
    Preprocessing preprocessing = fit_preprocessing(data, Normalize::None);
    preprocessing.input().form.shape = with_extent(preprocessing.input().form.shape, size);
    const auto view = view_for_model(data, preprocessing, cover);
    Loader loader(*view, SampleEncoder(preprocessing, *view, parse_augmentation(augment)), view->samples());
    loader.start(
        SampleOrder(view->blocks()), 1,
        [&](int64_t) {
          return Range{0, view->samples()};
        },
        RandomKey(5));
    return loader.next();
  }

  TempFolder folder;

 private:
  uint64_t shards_ = 0;
};

TEST_F(Fields, ARasterComesBackWholeWithOrWithoutTiles) {
  for (const auto& [extent, axes] : std::map<Extent, size_t>{
           {{1, 1, 600'001}, 1}, {{1, 701, 803}, 2}, {{67, 93, 101}, 3}, {{1, 900, 700}, 3}, {{3, 4, 5}, 3}}) {
    const Dataset data({write_masked({extent}, axes)});
    EXPECT_EQ(data.blocks()[0].tile_bytes > 0, 4 * pixels_in(extent) > kLargestWholeRaster);
    const Block block = data.read_block(0);
    std::vector<float> values;
    EXPECT_EQ(extent_of(decode_input(data.schema().input(), block[0].inputs[0], block[0].tiles, values)), extent);
    int64_t wrong = 0;
    for (size_t i = 0; i < values.size(); ++i) wrong += values[i] == static_cast<float>(i) ? 0 : 1;
    EXPECT_EQ(wrong, 0);
    EXPECT_EQ(data.input().statistics().moments[0].max, pixels_in(extent) - 1);
    EXPECT_EQ(data.statistics().class_counts[2], pixels_in(extent) / 3);
  }
}

TEST_F(Fields, ADamagedTileIsAnErrorThatNamesItsShard) {
  const Path path = write_masked({{67, 93, 101}}, 3);
  std::fstream(path, std::ios::in | std::ios::out | std::ios::binary).seekp(1000).write("damage", 6);
  EXPECT_TRUE(fails_with("1.shard is damaged: a tile", [&] {
    patches_of(Dataset({path}), {67, 93, 101}, Cover::Sliding);
  }));
}

TEST_F(Fields, SlidingWindowsGiveEachPixelsTargetExactlyOnce) {
  const std::vector<Extent> extents{{67, 93, 101}, {5, 40, 9}, {24, 24, 24}, {25, 43, 42}};
  const Batch batch = patches_of(Dataset({write_masked(extents, 3)}), {24, 24, 24}, Cover::Sliding);
  std::vector<std::vector<int>> uses;
  for (const Extent& extent : extents) uses.emplace_back(pixels_in(extent));
  for (size_t i = 0; i < batch.targets.size(); ++i) {
    if (batch.targets[i] < 0) continue;
    const auto pixel = static_cast<size_t>(batch.inputs[0][i]);
    ASSERT_EQ(batch.targets[i], pixel % 3);
    ++uses[batch.sources[i / (size_t{24} * 24 * 24)]].at(pixel);
  }
  for (const std::vector<int>& of_sample : uses) EXPECT_EQ(std::ranges::count(of_sample, 1), of_sample.size());
}

TEST_F(Fields, AugmentationMovesAMaskWithItsInput) {
  for (const auto& [extent, size, augment] :
       {std::tuple<Extent, Extent, std::string>{{40, 41, 43}, {8, 9, 10}, "hflip,vflip,dflip,crop:3"},
        {{1, 50, 31}, {1, 16, 40}, "hflip,vflip,crop:5"},
        {{1, 1, 500}, {1, 1, 20}, "hflip,crop:4"}}) {
    const Dataset data({write_masked({extent}, 3 - std::ranges::count(extent, 1))});
    const Batch batch = patches_of(data, size, Cover::Random, augment);
    EXPECT_NE(batch.inputs, patches_of(data, size, Cover::Random).inputs);
    for (size_t i = 0; i < batch.targets.size(); ++i)
      ASSERT_TRUE(batch.targets[i] < 0 ? batch.inputs[0][i] == 0
                                       : batch.targets[i] == std::fmod(batch.inputs[0][i], 3));
    EXPECT_LT(2 * std::ranges::count(batch.targets, -1), batch.targets.size());
  }
}

TEST(Crop, AResizedMaskTakesTheNearestPixel) {
  const Crop crop{Box::of({1, 2, 3}), {1, 4, 2}};
  std::vector<float> pixels(8);
  crop.take_nearest(std::vector<float>{0, 7, 9, 1, 8, 5}.data(), 1, pixels.data());
  EXPECT_EQ(pixels, (std::vector<float>{0, 9, 0, 9, 1, 5, 1, 5}));
}

TEST_F(Fields, LabelsWeightsAndInputsAreMatchedByName) {
  const auto write = [&](const char* name, std::vector<std::string> inputs, std::vector<std::string> labels) {
    const Schema schema{.inputs = {{.shape = {1}, .name = inputs[0]}, {.shape = {1}, .name = inputs[1]}},
                        .targets = {TargetKind::Labels, std::move(labels)},
                        .has_weights = true};
    BlockBuilder block(schema);
    block.add({.target = bytes_of_value(1), .inputs = {bytes_of_value(1.0F), bytes_of_value(2.0F)}, .weight = 1e-40});
    block.add({.source = 1, .inputs = {bytes_of_value(3.0F), bytes_of_value(4.0F)}, .weight = 3e-40});
    ShardWriter writer(folder / name, schema, {});
    writer.add(pack_block(block, schema));
    writer.finish();
    writer.commit();
    return Dataset({folder / name});
  };
  const Preprocessing model = fit_preprocessing(write("train", {"a", "b"}, {"x", "y", "z"}), Normalize::None);
  const Dataset test = write("test", {"b", "a"}, {"y", "z"});
  const Batch batch = encoded_samples(model, test);
  EXPECT_EQ(batch.inputs, (std::vector<std::vector<float>>{{2, 4}, {1, 3}}));
  EXPECT_EQ(batch.targets, (std::vector<float>{0, 0, 1, 0.5, 0, 0, 0, 1.5}));
  EXPECT_TRUE(fails_with("lacks the input \"b\"", [&] {
    encoded_samples(model, write("other", {"a", "c"}, {"x", "y"}));
  }));
}

}  // namespace
}  // namespace convoy
