#include <convoy/api.h>
#include <gtest/gtest.h>

#include <cmath>
#include <fstream>
#include <limits>
#include <map>

namespace convoy::api {
namespace {

std::filesystem::path golden(const std::string& name) {
  return std::filesystem::path(CONVOY_GOLDEN_FOLDER) / "v1" / name;
}

std::vector<float> all_inputs(Dataset& data, int times = 1) {
  std::vector<float> inputs;
  for (int64_t index = 0; index < times * data.size(); ++index) {
    const Sample sample = data.read(index % data.size());
    inputs.insert(inputs.end(), sample.input.begin(), sample.input.end());
  }
  return inputs;
}

/// The probability of the last class by id, from a file of `eval --predictions`.
std::map<std::string, float> recorded_probabilities(const std::string& name) {
  std::ifstream file(golden(name));
  std::map<std::string, float> probabilities;
  std::string line;
  std::getline(file, line);
  while (std::getline(file, line))
    probabilities[line.substr(0, line.find(','))] = std::stof(line.substr(line.rfind(',') + 1));
  return probabilities;
}

template <typename Call>
std::string message_of(const Call& call) {
  try {
    call();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

TEST(Dataset, GivesATablesRowsAsTheyWereSharded) {
  Dataset data(golden("table.shard"));
  EXPECT_EQ(data.size(), 4);
  EXPECT_EQ(data.description().classes, (std::vector<std::string>{"no", "yes"}));
  EXPECT_EQ(data.description().columns.at(1).name, "kind");
  EXPECT_EQ(data.description().columns.at(1).categories, (std::vector<std::string>{"x", "y"}));
  const Sample second = data.read(1);
  EXPECT_EQ(second.id, "b");
  EXPECT_EQ(second.label, 1);
  EXPECT_TRUE(std::isnan(second.input.at(0)));
  EXPECT_EQ(second.input.at(1), 1);
}

TEST(Model, ClassifiesADataSetOfTextsAndRefusesNextTokens) {
  Dataset pairs(golden("../v3/pairs.shard"));
  Model model(golden("../v3/pairs.safetensors"));
  const std::vector<float> probabilities = model.predict(pairs);
  ASSERT_EQ(std::ssize(probabilities), 2 * pairs.size());
  double loss = 0;
  for (int64_t i = 0; i < pairs.size(); ++i)
    loss -= std::log(probabilities.at(2 * i + pairs.read(i).label.value_or(-1)));
  std::ifstream scores(golden("../v3/pairs.json"));
  const std::string text(std::istreambuf_iterator<char>(scores), {});
  EXPECT_NEAR(loss / static_cast<double>(pairs.size()), std::stod(text.substr(text.find("\"loss\":") + 7)), 1e-5);
  EXPECT_EQ(pairs.read(0).input.at(0), 1);
  EXPECT_NE(message_of([&] { model.predict(all_inputs(pairs)); }).find("takes text"), std::string::npos);
  EXPECT_NE(message_of([] { Model(golden("../v3/story.safetensors")); }).find("next tokens"), std::string::npos);
  EXPECT_TRUE(Dataset(golden("../v3/story.shard")).read(0).targets.empty());
}

TEST(Dataset, GivesImagesWithTheirChannelsFirst) {
  Dataset data(golden("data.shard"));
  const Sample sample = data.read(3);  // its second channel has a bright first row
  EXPECT_EQ(sample.id, "4");
  EXPECT_EQ(sample.shape, (std::vector<int64_t>{2, 6, 6}));
  std::vector<float> expected(72);
  std::fill_n(expected.begin() + 36, 6, 115);
  EXPECT_EQ(sample.input, expected);
}

TEST(Model, PredictsWhatEvalRecorded) {
  for (const std::string kind : {"table", "images", "sparse"}) {
    Dataset data(golden(kind + ".shard"));
    Model model(golden(kind + ".safetensors"));
    const std::vector<float> predictions = model.predict(data);
    ASSERT_EQ(std::ssize(predictions), 2 * data.size());
    const std::map<std::string, float> recorded = recorded_probabilities(kind + ".csv");
    for (int64_t i = 0; i < data.size(); ++i)
      EXPECT_NEAR(predictions[2 * i + 1], recorded.at(data.read(i).id), 1e-5) << kind;
  }
}

TEST(Model, PredictsAlikeFromMemoryInCallsOfAnySize) {
  for (const auto& [name, shard] :
       {std::pair("table", "table"), {"sparse", "sparse"}, {"model", "data"}, {"branches", "data"}}) {
    Dataset data(golden(std::string(shard) + ".shard"));
    for (const int threads : {1, 3}) {
      Model model(golden(std::string(name) + ".safetensors"), threads);
      const std::vector<float> expected = model.predict(data);
      for (const int times : {1, 0, 301}) {
        const std::vector<float> found = model.predict(all_inputs(data, times));
        ASSERT_EQ(found.size(), times * expected.size());
        for (size_t i = 0; i < found.size(); ++i) ASSERT_NEAR(found[i], expected[i % expected.size()], 1e-5) << name;
      }
    }
  }
}

TEST(Model, KeepsDatesAndLargeValuesInFloat64) {
  Dataset data(golden("dates.shard"));
  Model model(golden("dates.safetensors"));
  for (const Description* description : {&data.description(), &model.description()}) {
    EXPECT_TRUE(description->needs_float64);
    EXPECT_EQ(description->date_columns, std::vector<int64_t>{0});
  }
  const Float64Sample sample = data.read_float64(1);
  EXPECT_EQ(sample.input, (std::vector<double>{1'700'030'011, 100'000'002}));
  EXPECT_EQ(sample.targets, std::vector<double>{1'000'000'006});
  const double prediction = model.predict_float64(data).at(1);
  EXPECT_NEAR(prediction, 1'000'000'006, 0.5);
  EXPECT_NEAR(model.predict_float64(sample.input).at(0), prediction, 1e-4);
  EXPECT_EQ(model.predict(data).at(1), 1e9F);
  EXPECT_FALSE(Model(golden("table.safetensors")).description().needs_float64);
}

TEST(Model, RefusesDataOnAnotherScaleUntilThatIsAllowed) {
  Dataset data(golden("dates-other-scale.shard"));
  Model model(golden("dates.safetensors"));
  EXPECT_NE(message_of([&] { model.predict(data); }).find("another scale"), std::string::npos);
  model.allow_any_scale();
  EXPECT_EQ(model.predict(data).size(), 2);
}

TEST(Model, TakesAnyOtherIndexAsAnUnseenCategory) {
  Model model(golden("table.safetensors"));
  const std::vector<float> unseen = model.predict(std::vector<float>{1, 2});
  EXPECT_EQ(model.predict(std::vector<float>{1, -1}), unseen);
  EXPECT_EQ(model.predict(std::vector<float>{1, 1e30}), unseen);
  EXPECT_NE(model.predict(std::vector<float>{1, 1}), unseen);
}

TEST(Model, LeavesTheCallersDenormalsAlone) {
  Model(golden("table.safetensors")).predict(std::vector<float>{1, 0});
  const volatile float least_normal = std::numeric_limits<float>::min();
  EXPECT_GT(least_normal / 2, 0);
}

TEST(Errors, AreOfThePublicTypeAndLeaveThingsUsable) {
  EXPECT_NE(message_of([] { return Dataset(golden("absent")); }).find("absent"), std::string::npos);
  EXPECT_NE(message_of([] { return Model(golden("data.shard")); }).find("not a safetensors file"), std::string::npos);
  Dataset data(golden("data.shard"));
  EXPECT_NE(message_of([&] { data.read(24); }).find("none at index 24"), std::string::npos);
  Model model(golden("table.safetensors"));
  EXPECT_NE(message_of([&] { model.predict(data); }).find("the model takes [2] (table)"), std::string::npos);
  EXPECT_NE(message_of([&] { model.predict(std::vector<float>(3)); }).find("3 values"), std::string::npos);
  EXPECT_EQ(std::ssize(model.predict(std::vector<float>(4))), 2 * model.outputs());
}

}  // namespace
}  // namespace convoy::api
