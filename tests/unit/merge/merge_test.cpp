#include <gtest/gtest.h>

#include <cmath>

#include "base/io/console.h"
#include "base/random.h"
#include "device/device.h"
#include "merge/greedy.h"
#include "merge/merge_weights.h"
#include "model/model_file.h"
#include "model/model_recipe.h"
#include "model_source/build_model.h"
#include "support/datasets.h"
#include "support/errors.h"
#include "support/temp_folder.h"
#include "workdir/run_files.h"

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

  SafetensorsFile merge_with(MergeOptions options) const {
    options.output = out;
    options.force = true;
    merge_weights(options);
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

TEST_F(Merging, DoublesAtTheTopOfTheirRangeDoNotOverflow) {
  const Path large = save_values(DType::F64, {0x1p1023, -0.0});
  EXPECT_EQ(merge_with({.inputs = {large, large}, .ratios = {0x1p1023, 0x1p1023}}).read("w"),
            stored_values({0x1p1023, -0.0}, DType::F64));
}

TEST_F(Merging, SubnormalsSurviveOnAThreadThatHasRunANetwork) {
  const Bytes expected = stored_values({1e-45}, DType::F32);
  const Path tiny = save_values(DType::F32, {1e-45});
  std::thread([&] {
    make_device(DeviceKind::Auto)->enter_worker(1);
    EXPECT_EQ(merge({tiny, tiny}).read("w"), expected);
  }).join();
}

TEST_F(Merging, TheMeanIsRoundedOnce) {
  // Just above a tie of f16, which rounding to f32 first would turn into the tie.
  const std::vector<Path> paths{save_values(DType::F32, {2 + 0x1p-10}), save_values(DType::F32, {0x1p-40})};
  EXPECT_EQ(merge_with({.inputs = paths, .dtype = DType::F16}).read("w"), stored_values({1 + 0x1p-10}, DType::F16));
}

TEST_F(Merging, AMeanThatIsTooLargeForItsTypeIsAnError) {
  for (const auto& [type, tie] : {std::pair(DType::F16, 65520.0), std::pair(DType::BF16, 0x1p128 - 0x1p119),
                                  std::pair(DType::F32, 0x1p128 - 0x1p103)}) {
    MergeOptions options{.inputs = {save_values(DType::F64, {std::nextafter(tie, 0), HUGE_VAL})}, .dtype = type};
    std::array<double, 2> values{};
    decode_values(type, merge_with(options).read("w").data(), values);
    EXPECT_LT(values[0], tie);
    EXPECT_EQ(values[1], HUGE_VAL);
    options.inputs = {save_values(DType::F64, {HUGE_VAL, -tie})};
    EXPECT_TRUE(fails_with("too large for", [&] { merge_with(options); }));
  }
}

TEST_F(Merging, RandomFilesMatchPlainLoopsOnAnyNumberOfThreads) {
  constexpr std::array kTypes{DType::F16, DType::BF16, DType::F32, DType::F64};
  for (uint64_t seed = 0; seed < 6; ++seed) {
    const RandomKey key(seed);
    const size_t count = seed == 0 ? 2'200'000 : key.bits(0) % 100'000;  // the first takes two batches
    MergeOptions options{.dtype = kTypes.at((seed + 2) % 3)};
    std::vector<double> means(count);
    double total = 0;
    for (uint64_t input = 0; input <= seed; ++input) {
      const DType dtype = kTypes.at(key.with(input).bits(0) % 4);
      std::vector<double> values(count);
      for (size_t i = 0; i < count; ++i) values[i] = static_cast<double>((i + input) * 7919 % 10007) / 999 - 5;
      options.inputs.push_back(save_values(dtype, values));
      total += options.ratios.emplace_back(0.1 + key.uniform(input));
      decode_values(dtype, stored_values(values, dtype).data(), values);
      for (size_t i = 0; i < count; ++i) means[i] += options.ratios.back() * values[i];
    }
    for (double& mean : means) mean /= total;
    options.compute.threads = 1 + key.bits(1) % 4;
    EXPECT_TRUE(merge_with(options).read("w") == stored_values(means, *options.dtype)) << "seed " << seed;
  }
}

TEST_F(Merging, AnInputWithARatioOfZeroTakesNoPart) {
  const std::vector<Path> paths{save_values(DType::F32, {1}), save_values(DType::F32, {5}),
                                save_values(DType::F32, {NAN})};
  EXPECT_EQ(merge_with({.inputs = paths, .ratios = {3, 1, 0}}).read("w"), stored_values({2}, DType::F32));
}

TEST_F(Merging, TheMovingAverageStartsAsTheOldestInput) {
  const std::vector<Path> paths{save_values(DType::F32, {16}), save_values(DType::F32, {32}),
                                save_values(DType::F32, {0})};
  EXPECT_EQ(merge_with({.inputs = paths, .ema = 0.75}).read("w"), stored_values({15}, DType::F32));
  EXPECT_EQ(merge_with({.inputs = paths, .ema = 0}).read("w"), stored_values({0}, DType::F32));
}

TEST_F(Merging, WrappersPrefixesAreDroppedOnlyWhereTheInputsDiffer) {
  const auto named = [&](const char* one, const char* other) {
    return save({{{one, DType::U8, {}}, bytes_of("1")}, {{other, DType::U8, {}}, bytes_of("2")}});
  };
  const Path wrapped = named("module.module.w", "module.a._orig_mod.b");
  const SafetensorsFile mean = merge({named("module.w", "a.b"), named("_orig_mod.module.w", "_orig_mod.a.b"), wrapped});
  EXPECT_EQ(text_of(mean.read("module.w")), "1");
  EXPECT_EQ(text_of(mean.read("a.b")), "2");
  EXPECT_NE(merge({wrapped, wrapped}).find("module.a._orig_mod.b"), nullptr);
  const Path both = named("module.w", "w");
  EXPECT_EQ(merge({both, both}).tensors().size(), 2U);
  EXPECT_TRUE(fails_with("are one", [&] { merge({both, wrapped}); }));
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

TEST_F(Merging, BestGoesByTheRecordedScoreInItsOwnDirection) {
  Model model = new_model("linear");
  const auto save_scored = [&](const char* monitor, const Path& path, int64_t step, std::optional<double> score) {
    model.info.provenance = {.step = step, .monitor = monitor, .score = score};
    std::ranges::fill(model.weights, static_cast<float>(step));
    write_model(path, model.info, model.weights);
  };
  const auto mean_step = [&](int64_t count) {
    return read_model(merge_with({.inputs = {folder.path()}, .best = count})).weights[0];
  };
  for (const char* monitor : {"accuracy", "loss"}) {
    save_scored(monitor, folder / kBestModelFile, 1, 0.9);
    save_scored(monitor, folder / epoch_file_name(2), 2, 0.1);
    save_scored(monitor, folder / epoch_file_name(4), 4, std::nullopt);
    save_scored(monitor, folder / epoch_file_name(8), 8, 0.5);
    save_scored(monitor, folder / kFinalModelFile, 8, 0.5);
    EXPECT_EQ(mean_step(2), std::string_view(monitor) == "loss" ? 5 : 4.5);
  }
  EXPECT_TRUE(fails_with("3 scored checkpoints", [&] { mean_step(4); }));
}

TEST(GreedySoup, TriesTheBestFirstAndKeepsOnlyWhatHelps) {
  // The score is the distance of the mean from 0. The last input has none, and the one before it changes nothing.
  const std::vector<double> places{9, -3, 2, 2, NAN};
  for (const double sign : {1, -1}) {
    const Soup soup = make_greedy_soup(places.size(), sign < 0, [&](const std::vector<double>& ratios) {
      double sum = 0;
      for (size_t i = 0; i < places.size(); ++i) sum += ratios[i] > 0 ? places[i] : 0;
      const double score = sign * std::abs(sum) / static_cast<double>(std::ranges::count(ratios, 1));
      return std::isnan(score) ? std::nullopt : std::optional(score);
    });
    std::vector<size_t> order;
    for (const SoupTrial& trial : soup.trials) order.push_back(trial.input);
    EXPECT_EQ(order, (std::vector<size_t>{2, 3, 1, 0, 4}));
    EXPECT_EQ(soup.ratios, (std::vector<double>{0, 1, 1, 0, 0}));
    EXPECT_EQ(soup.score, sign * 0.5);
  }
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
  model.info.preprocessing.input().scaling.mean[0] += 1;
  EXPECT_TRUE(fails_with("different preprocessing", [&] { merge({first, save_model(model)}); }));
  model.info.preprocessing.targets.names[1] = "other";
  EXPECT_TRUE(fails_with("different classes", [&] { merge({first, save_model(model)}); }));
}

TEST_F(Merging, ModelsFromDifferentStartsAreRefusedUnlessAskedFor) {
  const Path first = save_model(new_model("linear", 0));
  Model other = new_model("linear", 1);
  const std::vector<Path> unrelated{first, save_model(other)};
  EXPECT_NO_THROW(merge({first, save_model(new_model("linear", 0))}));
  EXPECT_TRUE(fails_with("began from different weights", [&] { merge(unrelated); }));
  EXPECT_NO_THROW(merge_weights({.inputs = unrelated, .output = out, .force = true, .unrelated = true}));
  other.info.provenance.initial_weights.clear();
  EXPECT_NO_THROW(merge({first, save_model(other)}));
}

}  // namespace
}  // namespace convoy
