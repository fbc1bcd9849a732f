#include "eval/sample_file_names.h"

#include <gtest/gtest.h>

#include "base/text.h"

namespace convoy {
namespace {

TEST(SampleFileNames, KeepFoldersAndStayInside) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"day 1/a.JPG", "day 1/a.png"}, {"scan.nii.gz", "scan.png"},  {"1.2.840", "1.2.840.png"},
      {"../../up", "__/__/up.png"},   {"/root//./b", "root/b.png"}, {"c:\\d\n\xff", "c__d__.png"},
      {"e.PNG/f", "e.PNG_/f.png"},    {"./", "x.npy_7.png"},        {"", "x.npy_7.png"}};
  for (const auto& [id, name] : cases) EXPECT_EQ(SampleFileNames(".png").add(id, "x.npy:7", 7), name);
}

TEST(SampleFileNames, NeverGiveTwoSamplesOneFile) {
  SampleFileNames names(".png");
  EXPECT_EQ(names.add("a~3", "1", 1), "a~3.png");
  EXPECT_EQ(names.add("a.jpg", "2", 2), "a.png");
  EXPECT_EQ(names.add("a.tif", "3", 3), "a~3~1.png");
  EXPECT_EQ(names.add("A", "4", 4), "A~4.png");
  EXPECT_EQ(names.clashes(), 2);
}

TEST(SampleFileNames, CutLongIdsBetweenLetters) {
  std::string id = "x";
  std::string deep;
  for (int i = 0; i < 3000; ++i) {
    id += "é";
    deep += "d/";
  }
  SampleFileNames names(".npy");
  const std::string name = names.add(id, "1", 1);
  EXPECT_LT(name.size(), 200);
  EXPECT_TRUE(is_utf8(name));
  EXPECT_NE(names.add(id + "y", "2", 2), name);
  EXPECT_EQ(names.add(deep, "3", 3), "3.npy");
}

}  // namespace
}  // namespace convoy
