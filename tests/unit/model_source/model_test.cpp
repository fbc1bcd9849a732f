#include <gtest/gtest.h>

#include <array>
#include <cmath>

#include "graph/graph_text.h"
#include "model/model_file.h"
#include "model/model_recipe.h"
#include "model_source/build_model.h"
#include "support/datasets.h"
#include "support/errors.h"
#include "support/temp_folder.h"
#include "workdir/run_files.h"

namespace convoy {
namespace {

constexpr const char* kSmallNetwork = "mlp:5:tanh";  // its layers with weights are 0 and 2

std::vector<float> tensor_of(const Model& model, const std::string& name) {
  const ParameterLayout layout(model.info.graph);
  for (const Parameter& parameter : layout.parameters) {
    const std::span<const float> values = parameter.in(std::span(model.weights));
    if (parameter.name() == name) return {values.begin(), values.end()};
  }
  throw Error("there is no tensor " + name);
}

class Models : public testing::Test {
 protected:
  /// Each data set has other values, and so another scaling.
  Dataset data_of(const Schema& schema) {
    ++made;
    return Dataset({write_dataset(folder / std::to_string(made), schema, random_samples(schema, 12, made))});
  }

  Dataset data_of_classes(const std::vector<std::string>& names) {
    return data_of({{{.shape = {4}}}, {TargetKind::Class, names}});
  }

  static Model build(const ModelRecipe& recipe, const Dataset& data) {
    return build_model(recipe, data, HeadMismatch::Reinitialize);
  }

  Path save(const Model& model) {
    Path path = folder / (std::to_string(++made) + ".safetensors");
    write_model(path, model.info, model.weights);
    return path;
  }

  /// The tensors of `base` under other metadata.
  Path save_with(const Metadata& metadata) {
    std::vector<TensorData> tensors;
    const ParameterLayout layout(base.info.graph);
    for (const Parameter& parameter : layout.parameters) {
      tensors.push_back(
          {{parameter.name(), DType::F32, parameter.spec.shape}, std::as_bytes(parameter.in(std::span(base.weights)))});
    }
    write_safetensors(folder / "other.safetensors", tensors, metadata);
    return folder / "other.safetensors";
  }

  TempFolder folder;
  uint64_t made = 0;
  Dataset animals = data_of_classes({"ant", "cat", "owl"});
  Model base = build({.network = kSmallNetwork, .seed = 1}, animals);
};

TEST_F(Models, AFileGivesBackTheWholeModel) {
  for (Model model : {base, build({.network = "cnn", .seed = INT64_MAX}, data_of(number_schema({3, 4, 4}, 2)))}) {
    model.info.provenance.step = int64_t{1} << 40;
    const Path path = save(model);
    const Model read = read_model(SafetensorsFile(path));
    EXPECT_EQ(read.weights, model.weights);
    EXPECT_EQ(graph_text(read.info.graph), graph_text(model.info.graph));
    EXPECT_EQ(read.info.preprocessing, model.info.preprocessing);
    EXPECT_EQ(read.info.loss.kind, model.info.loss.kind);
    EXPECT_EQ(read.info.provenance.seed, model.info.provenance.seed);
    EXPECT_EQ(content_of(save(read)), content_of(path));
  }
}

TEST_F(Models, TensorsHavePyTorchsNamesAndShapes) {
  const SafetensorsFile file(save(build({.network = "cnn"}, data_of(class_schema({3, 8, 8}, 10)))));
  std::string found;
  for (const TensorInfo& tensor : file.tensors()) found += tensor.name + shape_text(tensor.shape) + ' ';
  EXPECT_EQ(found,
            "0.weight[32, 3, 3, 3] 0.bias[32] 3.weight[64, 32, 3, 3] 3.bias[64] 7.weight[128, 256] 7.bias[128] "
            "9.weight[10, 128] 9.bias[10] ");
}

TEST_F(Models, MetadataThatIsDamagedOrNewerSaysWhy) {
  const std::vector<std::array<std::string, 3>> cases{
      {"convoy.format_version", "3", "use a newer convoy"},
      {"convoy.graph", "layer {", "damaged"},
      {"convoy.graph", "layer { dense { outputs: 3 } }", "its input has the shape []"},
      {"convoy.provenance", "[]", "damaged"},
      {"convoy.outputs", R"({"loss":"hinge"})", "\"hinge\""},
      {"convoy.outputs", R"({"loss":"cross-entropy","classes":["a"]})", "do not fit"},
      {"convoy.preprocessing", R"({"normalize":"auto","std_base64":"AACAPw=="})", "its std does not fit"},
      {"convoy.preprocessing", R"({"normalize":"auto","mean":[0],"std":[1]})", "does not fit"},
      {"convoy.preprocessing", R"({"normalize":"auto","mean":[0,0,0,0],"std":[1,1,1,0]})", "does not fit"}};
  for (const auto& [key, value, reason] : cases) {
    Metadata metadata = to_metadata(base.info);
    metadata.at(key) = value;
    EXPECT_TRUE(fails_with(reason, [&] { read_model(SafetensorsFile(save_with(metadata))); })) << value;
  }
}

TEST_F(Models, WeightsMustFitTheirGraphAndBeFinite) {
  const auto read_as = [&](const char* network) {
    read_model(SafetensorsFile(save_with(to_metadata(build({.network = network}, animals).info))));
  };
  EXPECT_TRUE(fails_with("no use for 2.weight, 2.bias", [&] { read_as("linear"); }));
  EXPECT_TRUE(fails_with("lacks 4.weight, 4.bias", [&] { read_as("mlp:5,3"); }));
  EXPECT_TRUE(fails_with("0.weight ([5, 4], not [6, 4])", [&] { read_as("mlp:6"); }));
  base.weights[0] = NAN;
  EXPECT_TRUE(fails_with("not finite", [&] { read_as(kSmallNetwork); }));
}

TEST_F(Models, NewWeightsFollowFromTheSeedAlone) {
  const Model same = build({.network = kSmallNetwork, .seed = 1}, data_of(class_schema({4}, 3)));
  const Model other = build({.network = kSmallNetwork, .seed = 2}, animals);
  EXPECT_EQ(same.weights, base.weights);
  EXPECT_EQ(same.info.provenance.initial_weights, base.info.provenance.initial_weights);
  EXPECT_NE(other.weights, base.weights);
  EXPECT_NE(other.info.provenance.initial_weights, base.info.provenance.initial_weights);
}

TEST_F(Models, ARecipeThatDoesNotFitTheDataSaysWhy) {
  EXPECT_TRUE(fails_with("did you mean linear?", [&] { build({.network = "liner"}, animals); }));
  EXPECT_TRUE(fails_with("the model cnn does not fit", [&] { build({.network = "cnn"}, animals); }));
  EXPECT_TRUE(fails_with("--loss mse", [&] { build({.network = "linear", .loss = LossKind::Mse}, animals); }));
  EXPECT_TRUE(fails_with("no labels", [&] { build({.network = "linear"}, data_of({{{.shape = {4}}}})); }));
  EXPECT_TRUE(fails_with("too many", [&] { build({.network = "mlp:4000000,4000000"}, animals); }));
  const Path broken = put_file(folder / "broken.txtpb", "layer { dens {} }");
  EXPECT_TRUE(fails_with("broken.txtpb", [&] { build({.network = broken}, animals); }));
}

TEST_F(Models, AConvoyFileBringsItsScalingAndClassesToASubsetOfThem) {
  base.weights[0] = 7;
  const Path path = save(base);
  for (const ModelRecipe& recipe : {ModelRecipe{.network = path}, {.network = kSmallNetwork, .weights = path}}) {
    const Model model = build(recipe, data_of_classes({"cat", "owl"}));
    EXPECT_EQ(model.weights, base.weights);
    Preprocessing inherited = model.info.preprocessing;
    inherited.input().ranges = base.info.preprocessing.input().ranges;  // which follow the new data
    EXPECT_EQ(inherited, base.info.preprocessing);
    EXPECT_EQ(model.info.provenance.initial_weights, base.info.provenance.initial_weights);
  }
}

TEST_F(Models, PlainWeightsNeedAnExplicitScaling) {
  ModelRecipe recipe{.network = kSmallNetwork, .weights = save_with({})};
  EXPECT_TRUE(fails_with("--normalize", [&] { build(recipe, animals); }));
  recipe.scaling.normalize = Normalize::None;
  EXPECT_EQ(build(recipe, animals).weights, base.weights);
}

TEST_F(Models, AHeadForOtherClassesIsMadeAnewOrRefusedEvenIfItsSizeFits) {
  const ModelRecipe recipe{.network = kSmallNetwork, .weights = save(base), .seed = 2};
  for (const Dataset& data : {data_of_classes({"x", "y"}), data_of_classes({"ant", "cat", "yak"})}) {
    const Model model = build(recipe, data);
    EXPECT_EQ(model.info.preprocessing.targets, data.schema().targets);
    EXPECT_EQ(tensor_of(model, "0.weight"), tensor_of(base, "0.weight"));
    EXPECT_EQ(tensor_of(model, "2.weight"), tensor_of(build({.network = kSmallNetwork, .seed = 2}, data), "2.weight"));
    EXPECT_TRUE(fails_with("ant, cat, owl", [&] { build_model(recipe, data, HeadMismatch::Refuse); }));
  }
}

TEST(RunFiles, EpochsSortByNumberAndStrangersAreIgnored) {
  const TempFolder run;
  const std::vector<Path> epochs{run / epoch_file_name(2), run / epoch_file_name(9999), run / epoch_file_name(10000)};
  for (const Path& path : epochs) put_file(path, "");
  for (const char* name : {"epoch-3.safetensors", "epoch-0004.safetensors.old", "my-0005.safetensors"}) {
    put_file(run / name, "");
    EXPECT_FALSE(is_run_file_name(name));
  }
  EXPECT_EQ(epoch_files_in(run.path()), epochs);
}

TEST(RunFiles, AFolderStandsForTheMostFinishedModelThatItHas) {
  const TempFolder run;
  EXPECT_TRUE(fails_with("holds no model", [&] { open_model(run.path()); }));
  for (const std::string& name : std::vector<std::string>{
           kPreviousCheckpointFile, kCheckpointFile, epoch_file_name(9), epoch_file_name(10), finished_file_name(9),
           finished_file_name(10), finished_file_name(10, 2), kFinalModelFile, kBestModelFile}) {
    write_safetensors(run / name, {}, {});
    EXPECT_EQ(open_model(run.path()).name(), (run / name).string());
  }
}

}  // namespace
}  // namespace convoy
