#include <gtest/gtest.h>

#include <cmath>

#include "base/console.h"
#include "merge/merge_weights.h"
#include "model/model_file.h"
#include "model/model_recipe.h"
#include "model/run_files.h"
#include "support/datasets.h"
#include "support/errors.h"
#include "support/temp_folder.h"

namespace convoy {
namespace {

class Merging : public testing::Test {
 protected:
  /// Inputs are named as a run's epochs.
  Path next_path() { return folder / epoch_file_name(++inputs); }

  Path save(const std::vector<TensorData>& tensors) {
    Path path = next_path();
    write_safetensors(path, tensors, {});
    return path;
  }

  /// A file with one tensor, "w".
  Path save_values(DType dtype, const std::vector<double>& values) {
    return save({{{"w", dtype, {std::ssize(values)}}, stored_values(values, dtype)}});
  }

  Path save_model(const Model& model) {
    Path path = next_path();
    write_model(path, model.info, model.weights);
    return path;
  }

  Model new_model(const char* network, uint64_t seed = 0) const {
    const Schema schema = class_schema({3}, 2);
    const Dataset data({write_dataset(folder / "data", schema, random_samples(schema, 4))});
    return build_model({.network = network, .seed = seed}, data, HeadMismatch::Refuse);
  }

  SafetensorsFile merge(const std::vector<Path>& paths, std::optional<int64_t> last = {}) const {
    merge_weights({.inputs = paths, .last = last, .output = out, .force = true});
    return SafetensorsFile(out);
  }

  TempFolder folder;
  Path out = folder / "merged.safetensors";
  int inputs = 0;
};

TEST_F(Merging, FloatsAreAveragedInTheirOwnType) {
  for (const DType dtype : {DType::F16, DType::BF16, DType::F32, DType::F64}) {
    const SafetensorsFile mean =
        merge({save_values(dtype, {1, -8}), save_values(dtype, {2, 0.5}), save_values(dtype, {6, 0})});
    EXPECT_EQ(mean.find("w")->dtype, dtype);
    EXPECT_EQ(mean.read("w"), stored_values({3, -2.5}, dtype));
  }
}

TEST_F(Merging, SumsNeitherOverflowNorVanish) {
  const Path half = save_values(DType::F16, {60000, 6e-8});
  EXPECT_EQ(text_of(merge({half, half, half}).read("w")), std::string_view("\x53\x7b\1\0", 4));
  // A mask may hold infinity.
  const std::vector<double> extremes{3e38, 1e-45, 0.1, -HUGE_VAL};
  const Path single = save_values(DType::F32, extremes);
  EXPECT_EQ(merge({single, single, single}).read("w"), stored_values(extremes, DType::F32));
}

TEST_F(Merging, IntegersAreTheLastInputsExactly) {
  const auto counter = [&](int64_t value) { return save({{{"n", DType::I64, {}}, bytes_of_value(value)}}); };
  EXPECT_EQ(load<int64_t>(merge({counter(5), counter(9007199254740993)}).read("n").data()), 9007199254740993);
}

TEST_F(Merging, TensorsMatchByNameNotByPlace) {
  const auto tensor = [](const char* name, const float& value) {
    return TensorData{{name, DType::F32, {}}, bytes_of_value(value)};
  };
  const SafetensorsFile mean =
      merge({save({tensor("a", 1), tensor("b", 10)}), save({tensor("b", 30), tensor("a", 3)})});
  EXPECT_EQ(load<float>(mean.read("a").data()), 2);
  EXPECT_EQ(load<float>(mean.read("b").data()), 20);
}

TEST_F(Merging, InputsThatDoNotMatchAreRefusedAndTheOldOutputStays) {
  put_file(out, "old");
  const Path first = save_values(DType::F32, {1, HUGE_VAL});
  const std::vector<std::pair<Path, std::string>> cases{
      {save_values(DType::F32, {1, 2, 3}), "\"w\" is [3]"},
      {save_values(DType::F16, {1, 2}), "\"w\" is float16"},
      {save_values(DType::F32, {1, NAN}), "holds NaN"},
      {save_values(DType::F32, {1, -HUGE_VAL}), "infinities of both signs"},
      {save({}), "\"w\" is in"},
      {save({{{"w", DType::F32, {2}}, Bytes(8)}, {{"extra", DType::U8, {}}, Bytes(1)}}), "\"extra\" is in"}};
  for (const auto& each : cases) EXPECT_TRUE(fails_with(each.second, [&] { merge({first, each.first}); }));
  EXPECT_TRUE(fails_with("--force", [&] { merge_weights({.inputs = {first}, .output = out}); }));
  EXPECT_EQ(content_of(out), "old");
}

TEST_F(Merging, LastTakesARunsNewestEpochs) {
  for (const double value : {100, 1, 2}) save_values(DType::F32, {value});
  EXPECT_EQ(merge({folder.path()}, 2).read("w"), stored_values({1.5}, DType::F32));
  EXPECT_TRUE(fails_with("3 epoch files", [&] { merge({folder.path()}, 4); }));
  EXPECT_TRUE(fails_with("--last", [&] { merge({folder.path()}); }));
}

TEST_F(Merging, TheMeanOfModelsIsAModel) {
  const Model early = new_model("mlp:4");
  Model late = early;
  late.info.provenance.step = 9;
  for (float& weight : late.weights) weight = -weight;
  const Model mean = read_model(merge({save_model(early), save_model(late)}));
  EXPECT_EQ(mean.weights, std::vector<float>(early.weights.size()));
  EXPECT_EQ(mean.info.preprocessing, early.info.preprocessing);
  EXPECT_EQ(mean.info.provenance.step, 9);
  EXPECT_EQ(mean.info.provenance.merged, 2);
}

TEST_F(Merging, ModelsWithEqualTensorsMustAlsoMeanTheSame) {
  Model model = new_model("mlp:4:relu");
  const Path first = save_model(model);
  EXPECT_TRUE(fails_with("different networks", [&] { merge({first, save_model(new_model("mlp:4:tanh"))}); }));
  model.info.preprocessing.inputs.mean[0] += 1;
  EXPECT_TRUE(fails_with("different preprocessing", [&] { merge({first, save_model(model)}); }));
  model.info.preprocessing.targets.names[1] = "other";
  EXPECT_TRUE(fails_with("different classes", [&] { merge({first, save_model(model)}); }));
}

TEST_F(Merging, ModelsFromDifferentStartsDrawAWarning) {
  const auto said_for = [&](uint64_t seed) {
    const std::vector<Path> paths{save_model(new_model("linear", 0)), save_model(new_model("linear", seed))};
    configure_console("merge-weights", Verbosity::Quiet);
    testing::internal::CaptureStderr();
    EXPECT_NO_THROW(merge(paths));
    configure_console("merge-weights", Verbosity::Silent);
    return testing::internal::GetCapturedStderr();
  };
  EXPECT_EQ(said_for(0), "");
  EXPECT_TRUE(mentions(said_for(1), "began from different weights"));
}

}  // namespace
}  // namespace convoy
