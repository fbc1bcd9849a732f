#include "cli/command.h"

#include <gtest/gtest.h>

#include "support/errors.h"
#include "support/temp_folder.h"

namespace convoy {
namespace {

enum class Pace : uint8_t { Slow, Fast };
constexpr EnumNames<Pace, 2> kPaceNames{{"slow", "fast"}};

struct ToyOptions {
  std::vector<Path> data;
  std::vector<Path> labels;
  std::optional<int64_t> epochs;
  std::optional<int64_t> steps;
  int64_t batch_size = 64;
  double rate = 0.001;
  uint64_t seed = 0;
  Pace pace = Pace::Slow;
  std::string title;
  bool no_shuffle = false;
  bool force = false;

  bool operator==(const ToyOptions&) const = default;
};

/// A tool with an option of each kind.
struct ToyTool {
  ToyTool() {
    command.option("--data", options.data, cli::path("DATASET"), "Data").several();
    command.option("--label-file", options.labels, cli::path("FILE"), "Labels");
    command.option("--epochs", options.epochs, cli::whole_number(1), "Epochs").excludes("--steps");
    command.option("--steps", options.steps, cli::whole_number(1), "Steps").excludes("--epochs");
    command.option("-b,--batch-size", options.batch_size, cli::whole_number(1, 1000), "Batch");
    command.option("--lr", options.rate, cli::non_negative_number(), "Rate");
    command.option("--seed", options.seed, cli::seed(), "Seed");
    command.option("--pace", options.pace, cli::choice(kPaceNames), "Pace");
    command.option("--title", options.title, cli::text("TEXT"), "Title");
    command.flag("--no-shuffle", options.no_shuffle, "Keep the order");
    command.flag("--force", options.force, "Replace").unrecorded();
  }

  std::optional<std::string> run(std::vector<const char*> arguments) {
    arguments.insert(arguments.begin(), "toy");
    std::optional<std::string> answer = command.parse(static_cast<int>(arguments.size()), arguments.data());
    if (!answer) command.assign(command.read_config());
    return answer;
  }

  ToyOptions options;
  cli::Command command{"toy", "Does nothing.", "  convoy toy --epochs 3"};
};

ToyOptions parsed(std::vector<const char*> arguments, const std::string& config = "") {
  const TempFolder folder;
  const Path path = put_file(folder / "toy.toml", config);
  if (!config.empty()) arguments.insert(arguments.end(), {"--config", path.c_str()});
  ToyTool tool;
  tool.run(std::move(arguments));
  return tool.options;
}

/// Also checks that the mistake counts as wrong usage.
std::string complaint_about(const std::vector<const char*>& arguments, const std::string& config = "") {
  return error_of([&] {
    try {
      parsed(arguments, config);
    } catch (const Error& error) {
      EXPECT_EQ(error.kind(), ErrorKind::Usage) << error.what();
      throw;
    }
  });
}

TEST(Command, SetsOnlyWhatIsGiven) {
  EXPECT_EQ(parsed({}), ToyOptions{});
  EXPECT_EQ(parsed({"--data", "a", "-", "--epochs=3", "-b", "7", "--pace", "fast", "--no-shuffle"}),
            (ToyOptions{.data = {"a", "-"}, .epochs = 3, .batch_size = 7, .pace = Pace::Fast, .no_shuffle = true}));
}

TEST(Command, RepeatingAnOptionAddsToAListAndReplacesAValue) {
  EXPECT_EQ(parsed({"--label-file", "a", "-b", "1", "--label-file", "b", "-b", "2", "--force", "--force"}),
            (ToyOptions{.labels = {"a", "b"}, .batch_size = 2, .force = true}));
}

TEST(Command, PathsAreTakenAsTheyAreTyped) {
  const std::vector<const char*> names{"a,b", "[a,b]", "[1]", "[]", "{}", "%%", "a b"};
  for (const char* name : names) {
    EXPECT_EQ(parsed({"--data", name, "--label-file", name, "--title", name}),
              (ToyOptions{.data = {name}, .labels = {name}, .title = name}))
        << name;
  }
}

TEST(Command, MistakesNameTheOptionAndTheText) {
  EXPECT_TRUE(mentions(complaint_about({"--epoch", "3"}), "did you mean --epochs?"));
  EXPECT_TRUE(mentions(complaint_about({"stray"}), "unexpected argument \"stray\""));
  EXPECT_TRUE(mentions(complaint_about({"--epochs"}), "--epochs"));
  EXPECT_TRUE(mentions(complaint_about({"--epochs", "1.5"}), "--epochs \"1.5\" is not a whole number"));
  EXPECT_TRUE(mentions(complaint_about({"-b", "1001"}), "--batch-size \"1001\" is too large"));
  EXPECT_TRUE(mentions(complaint_about({"--seed", "-1"}), "is too small"));
  EXPECT_TRUE(mentions(complaint_about({"--lr", "nan"}), "is not a number"));
  EXPECT_TRUE(mentions(complaint_about({"--lr", "-1"}), "is negative"));
  EXPECT_TRUE(mentions(complaint_about({"--pace", "Fast"}), "slow, fast"));
  EXPECT_TRUE(mentions(complaint_about({"--data", ""}), "is empty"));
  EXPECT_TRUE(mentions(complaint_about({"--epochs", "1", "--steps", "1"}), "cannot go together"));
}

TEST(Command, APositionalArgumentSurvivesAListBeforeIt) {
  ToyTool tool;
  Path model;
  tool.command.option("MODEL", model, cli::path("MODEL"), "Model").required();
  tool.run({"--data", "a", "b", "model"});
  EXPECT_EQ(tool.options.data, (std::vector<Path>{"a", "b"}));
  EXPECT_EQ(model, "model");
}

TEST(Command, ARequiredOptionIsNotNeededForHelp) {
  const auto run = [](const std::vector<const char*>& arguments) {
    ToyTool tool;
    Path output;
    tool.command.option("-o,--output", output, cli::path("FILE"), "Output").required();
    return tool.run(arguments).value_or("");
  };
  EXPECT_TRUE(fails_with("--output is required", [&] { run({}); }));
  for (const char* part : {"Batch (default: 64)", "slow|fast", "Output (required)", "convoy toy --epochs 3"}) {
    EXPECT_TRUE(mentions(run({"--help"}), part));
  }
  EXPECT_TRUE(run({"--version"}).starts_with("convoy toy "));
}

TEST(Command, SizesTakePowersOf1024) {
  const cli::Syntax<int64_t> size = cli::byte_count(1);
  EXPECT_EQ(size.parse("8"), 8);
  EXPECT_EQ(size.parse("1.5k"), 1536);
  EXPECT_EQ(size.parse("128M"), 134217728);
  EXPECT_EQ(size.parse("4G"), 4294967296);
  for (const char* text : {"", "M", "0", "-1K", "1MB", "1e300G"}) EXPECT_THROW(size.parse(text), Error) << text;
}

TEST(ConfigFile, SetsOptionsWithDashesOrUnderscores) {
  EXPECT_EQ(parsed({}, "\xef\xbb\xbf# comment\r\nbatch_size = 7\r\nno-shuffle = true\nlr = 1\ndata = 'a'\n"),
            (ToyOptions{.data = {"a"}, .batch_size = 7, .rate = 1, .no_shuffle = true}));
}

TEST(ConfigFile, FlagsOverrideItsValuesListsAndRivals) {
  EXPECT_EQ(parsed({"--data", "c", "-b", "2", "--steps", "5", "--no-shuffle=false"},
                   "data = ['a', 'b']\nbatch-size = 7\nepochs = 3\nno-shuffle = true\nseed = 4"),
            (ToyOptions{.data = {"c"}, .steps = 5, .batch_size = 2, .seed = 4}));
}

TEST(ConfigFile, MistakesNameTheLine) {
  const std::vector<std::pair<std::string, std::string>> cases{{"epoch = 3", "did you mean epochs?"},
                                                               {"config = 'other.toml'", "unknown key"},
                                                               {"epochs = 0", "is too small"},
                                                               {"epochs = [1, 2]", "takes one value"},
                                                               {"force = 1", "neither true nor false"},
                                                               {"pace = fast", "text in quotes"},
                                                               {"[train]", "no [sections]"},
                                                               {"batch_size = 2", "set twice"},
                                                               {"format-version = 2", "newer convoy"}};
  for (const auto& [line, reason] : cases) {
    const std::string complaint = complaint_about({}, "batch-size = 1\n" + line);
    EXPECT_TRUE(mentions(complaint, "toy.toml, line 2"));
    EXPECT_TRUE(mentions(complaint, reason));
  }
}

TEST(ConfigFile, TheOneThatACommandWritesRepeatsIt) {
  for (const double rate : {0.0, 0.1 + 0.2, 1e-300, 1e15, 1e19}) {
    ToyTool tool;
    tool.options = {.data = {"/a b", "-"},
                    .steps = 5,
                    .rate = rate,
                    .seed = INT64_MAX,
                    .pace = Pace::Fast,
                    .title = "\"quoted\" \\ \t\n\x7f \u00e9 # not a comment",
                    .no_shuffle = true};
    EXPECT_EQ(parsed({}, tool.command.config_text()), tool.options) << tool.command.config_text();
  }
}

TEST(ConfigFile, TheWrittenOneWorksFromAnyFolderAndOmitsWhatIsUnrecorded) {
  ToyTool tool;
  tool.run({"--data", "relative", "--force"});
  EXPECT_EQ(parsed({}, tool.command.config_text()),
            (ToyOptions{.data = {std::filesystem::current_path() / "relative"}}));
}

}  // namespace
}  // namespace convoy
