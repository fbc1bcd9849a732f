#include <fmt/format.h>
#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "base/io/json.h"
#include "data/format/npy_header.h"
#include "data/image/codecs.h"
#include "eval/eval.h"
#include "graph/graph_text.h"
#include "graph/parameters.h"
#include "model/model_file.h"
#include "support/datasets.h"
#include "support/errors.h"
#include "support/ranks.h"
#include "support/temp_folder.h"

namespace convoy {
namespace {

constexpr int64_t kClasses = 3;

/// The input of a pixel, and also the class that the model gives it.
int class_of(int64_t row, int64_t pixel) { return static_cast<int>(RandomKey(row).bits(pixel) % kClasses); }

float logit_of(int64_t of_class, int64_t input) { return static_cast<float>(of_class * (2 * input - of_class)); }

/// A model that looks at one pixel at a time, on data in which it is always right.
class Stitching : public testing::Test {
 protected:
  void make(const std::vector<Extent>& extents, const Shape& window, const std::vector<std::string>& classes) {
    const bool is_mixed = std::ranges::count(extents, extents[0]) < std::ssize(extents);
    const Schema schema{.inputs = {{InputKind::Raster, with_extent(window, is_mixed ? Extent{} : extents[0])}},
                        .targets = {TargetKind::Class, classes, true},
                        .sources = {{.rows = std::ssize(extents)}}};
    TileSpool spool(folder.path());
    ShardWriter writer(options.data[0], schema, {});
    for (int64_t row = std::ssize(extents); row-- > 0;) {
      RasterWriter input(extents[row], 4, spool);
      RasterWriter mask(extents[row], 4, spool);
      for (int64_t pixel = 0; pixel < pixels_in(extents[row]); ++pixel) {
        input.append(bytes_of_value(static_cast<float>(class_of(row, pixel))));
        mask.append(bytes_of_value(mask_value_of(classes[class_of(row, pixel)]).value()));
      }
      BlockBuilder block(schema);
      block.add({.source = row, .target = std::move(mask).finish(), .inputs = {std::move(input).finish()}});
      writer.add(pack_block(block, schema, &spool));
    }
    writer.finish();
    writer.commit();
    write_pixel_model(window);
  }

  Json evaluate(int rank_count) {
    Json found;
    on_ranks(rank_count, [&](Communicator& ranks) {
      const Outcome outcome = evaluate_model(options, ranks);
      if (ranks.is_root()) found = Json::parse(outcome.json);
    });
    return found;
  }

  TempFolder folder;
  EvalOptions options{.model = folder / "model.safetensors",
                      .data = {folder / "data.shard"},
                      .predictions = folder / "masks",
                      .force = true,
                      .compute = {.device = DeviceKind::Cpu, .threads = 1, .micro_batch = 2}};

 private:
  void write_pixel_model(const Shape& window) {
    ModelInfo info{.preprocessing = fit_preprocessing(Dataset(options.data), Normalize::None)};
    info.preprocessing.input().form.shape = window;
    const Graph network =
        parse_graph(fmt::format("layer {{ {} {{ kernel: 1 }} }}", window.size() == 3 ? "conv" : "conv3d"));
    info.graph = fit_graph(network, info.preprocessing.network_inputs(), info.preprocessing.output_shape());
    const ParameterLayout layout(info.graph);
    std::vector<float> weights(layout.size);
    for (int64_t i = 0; i < kClasses; ++i) {
      weights[layout.parameters[0].place.begin + i] = logit_of(i, 1) - logit_of(i, 0);
      weights[layout.parameters[1].place.begin + i] = logit_of(i, 0);
    }
    write_model(options.model, info, weights);
  }
};

TEST_F(Stitching, ImagesOfMixedSizesBecomePngsOfTheirClassesValues) {
  const std::vector<Extent> extents{{1, 31, 23}, {1, 3, 5}, {1, 8, 6}, {1, 4, 40}};
  const std::vector<std::pair<std::vector<std::string>, std::vector<std::string>>> cases{
      {{"0", "7", "255"}, {{'\0'}, "\x07", "\xff"}},
      {{"1", "256", "65535"}, {{'\1', '\0'}, {'\0', '\1'}, "\xff\xff"}},
      {{"#010203", "#404040", "#ff8001"}, {"\1\2\3", "@@@", "\xff\x80\1"}}};
  for (const auto& [classes, pixels] : cases) {
    make(extents, {1, 8, 6}, classes);
    for (const int ranks : {1, 3}) {
      std::filesystem::remove_all(options.predictions);
      const Json scores = evaluate(ranks);
      EXPECT_EQ(scores["samples"], 4);
      EXPECT_EQ(scores["miou"], 1);
      int64_t support = 0;
      for (const Json& row : scores["per_class"]) support += row["support"].get<int64_t>();
      EXPECT_EQ(support, 31 * 23 + 3 * 5 + 8 * 6 + 4 * 40);
      ASSERT_EQ(names_in(options.predictions).size(), extents.size());
      for (int64_t row = 0; row < std::ssize(extents); ++row) {
        const Image image =
            decode_png(bytes_of(content_of(options.predictions / fmt::format("{}.png", row + 1))), Alpha::Keep);
        ASSERT_EQ(image.size, (ImageSize{extents[row][1], extents[row][2]}));
        std::string expected;
        for (int64_t pixel = 0; pixel < image.size.pixels(); ++pixel) expected += pixels[class_of(row, pixel)];
        EXPECT_EQ(std::string(image.row(0), image.row(image.size.height)), expected);
      }
    }
  }
  options.npy = folder / "logits.npy";
  EXPECT_TRUE(fails_with("mixed sizes", [&] { evaluate_model(options, *make_solo_communicator()); }));
}

TEST_F(Stitching, VolumesAndTheirLogitsBecomeArrays) {
  // Their logits take several rounds to gather.
  make({{70, 81, 95}, {70, 81, 95}}, {1, 16, 24, 20}, {"0", "1", "70000"});
  std::vector<std::string> masks(2, npy_header(DType::I32, {70, 81, 95}));
  std::string logits = npy_header(DType::F32, {2, kClasses, 70, 81, 95});
  for (const int64_t row : {0, 1}) {
    for (int64_t i = 0; i < kClasses; ++i) {
      for (int64_t pixel = 0; pixel < int64_t{70} * 81 * 95; ++pixel) {
        const int input = class_of(row, pixel);
        logits += text_of(bytes_of_value(logit_of(i, input)));
        if (i == 0) masks[row] += text_of(bytes_of_value(input == 2 ? 70000 : input));
      }
    }
  }
  options.npy = folder / "logits.npy";
  for (const int ranks : {1, 3}) {
    std::filesystem::remove_all(options.predictions);
    EXPECT_EQ(evaluate(ranks)["dice"], 1);
    EXPECT_TRUE(content_of(options.npy) == logits);
    EXPECT_TRUE(content_of(options.predictions / "1.npy") == masks[0]);
    EXPECT_TRUE(content_of(options.predictions / "2.npy") == masks[1]);
  }
}

}  // namespace
}  // namespace convoy
