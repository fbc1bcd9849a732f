#include "base/io/choice_cache.h"

#include <gtest/gtest.h>

#include "support/temp_folder.h"

namespace convoy {
namespace {

class Choices : public testing::Test {
 protected:
  void SetUp() override { setenv("XDG_CACHE_HOME", home.path().c_str(), 1); }

  /// As a new process would ask.
  std::string ask(const std::string& question, const std::string& found, const std::string& conditions = "") {
    return ChoiceCache("test", conditions).answer(question, [&] {
      ++searches;
      return found;
    });
  }

  Path file() const { return home / "convoy" / names_in(home / "convoy").at(0); }

  TempFolder home;
  int searches = 0;
};

TEST_F(Choices, AnAnswerIsFoundOnceForEachQuestionAndConditions) {
  EXPECT_EQ(ask("which?", "this"), "this");
  EXPECT_EQ(ask("which?", "that"), "this");
  EXPECT_EQ(searches, 1);
  EXPECT_EQ(ask("what?", "that"), "that");
  EXPECT_EQ(ask("which?", "that", "another processor"), "that");
}

TEST_F(Choices, ProcessesThatRaceTakeTheFirstAnswer) {
  ChoiceCache slow("test", "");
  EXPECT_EQ(slow.answer("which?", [&] { return ask("which?", "first") + " too late"; }), "first");
}

TEST_F(Choices, ALineThatWasCutShortIsNoAnswer) {
  ask("which?", "this");
  put_file(file(), "junk\n\xff\t\t\nwhat?\tthat\r\nwhich?\tth");
  EXPECT_EQ(ask("which?", "anew"), "anew");
  EXPECT_EQ(ask("which?", "again"), "anew");
  EXPECT_EQ(ask("what?", "again"), "that");
}

TEST_F(Choices, AFileThatHasGrownTooLargeIsBegunAnew) {
  ask("which?", "this");
  put_file(file(), std::string(3 << 20, '\n'));
  EXPECT_EQ(ask("which?", "that"), "that");
  EXPECT_EQ(content_of(file()), "which?\tthat\n");
}

TEST_F(Choices, NothingIsSoughtThatCouldNotBeKept) {
  put_file(home / "convoy", "in the way");
  EXPECT_EQ(ask("which?", "this"), "");
  EXPECT_EQ(searches, 0);
}

}  // namespace
}  // namespace convoy
