// Every input that once broke a parser, and the golden files, go through the fuzz targets in any build.

#include <gtest/gtest.h>

#include "support/temp_folder.h"
#include "targets.h"

namespace convoy::fuzz {
namespace {

Path tests_folder() { return CONVOY_TESTS_FOLDER; }

TEST(FuzzTargets, TakeGoodFilesAndRefuseCutOnes) {
  for (const auto& [target, name] :
       {std::pair("shard", "table.shard"), {"shard", "images.shard"}, {"safetensors", "branches.safetensors"}}) {
    const std::string content = content_of(tests_folder() / "golden/v1" / name);
    EXPECT_TRUE(feed(targets().at(target), bytes_of(content), 0)) << name;
    EXPECT_FALSE(feed(targets().at(target), bytes_of(content).first(content.size() / 2), 0)) << name;
  }
}

TEST(FuzzTargets, SurviveEveryFinding) {
  int findings = 0;
  for (const auto& folder : std::filesystem::directory_iterator(tests_folder() / "fuzz/findings")) {
    const Target target = targets().at(folder.path().filename());
    for (const auto& finding : std::filesystem::directory_iterator(folder)) {
      for (size_t variant = 0; variant < kVariants; ++variant)
        EXPECT_NO_THROW(feed(target, bytes_of(content_of(finding)), variant)) << finding.path();
      ++findings;
    }
  }
  EXPECT_GT(findings, 0);
}

}  // namespace
}  // namespace convoy::fuzz
