#include "model/safetensors.h"

#include <gtest/gtest.h>

#include "support/errors.h"
#include "support/temp_folder.h"

namespace convoy {
namespace {

/// A file as another program might write it.
std::string foreign_file(const std::string& header, const std::string& data) {
  return std::string(text_of(bytes_of_value(header.size()))) + header + data;
}

class Safetensors : public testing::Test {
 protected:
  Safetensors() {
    write_safetensors(path,
                      {{{"odd", DType::U8, {3}}, bytes_of("abc")},
                       {{"empty", DType::F32, {0, 2}}, {}},
                       {{"a \"half\"", DType::F16, {1, 1}}, bytes_of("hh")},
                       {{"scalar", DType::I64, {}}, bytes_of("12345678")}},
                      metadata);
    whole = content_of(path);
  }

  SafetensorsFile open(std::string_view content) const {
    std::filesystem::remove(path);  // some file systems sync a file that is overwritten
    return SafetensorsFile(put_file(path, content));
  }

  void expect_tensors(const SafetensorsFile& file) const {
    ASSERT_EQ(file.tensors().size(), 4U);
    EXPECT_EQ(text_of(file.read("odd")), "abc");
    EXPECT_EQ(text_of(file.read("a \"half\"")), "hh");
    EXPECT_EQ(text_of(file.read("scalar")), "12345678");
    EXPECT_EQ(file.find("empty")->shape, (Shape{0, 2}));
    EXPECT_EQ(file.find("scalar")->dtype, DType::I64);
    EXPECT_EQ(file.metadata().at("note"), metadata.at("note"));
  }

  TempFolder folder;
  Path path = folder / "weights";
  Metadata metadata{{"note", "two\n\"lines\" \u00e9"}};
  std::string whole;
};

TEST_F(Safetensors, GivesBackWhatWasWritten) {
  const SafetensorsFile file(path);
  expect_tensors(file);
  EXPECT_EQ(file.metadata(), metadata);
  EXPECT_EQ(file.find("absent"), nullptr);
}

TEST_F(Safetensors, EveryTensorIsAlignedForItsType) {
  EXPECT_TRUE(whole.ends_with("12345678hhabc"));
  EXPECT_EQ(whole.rfind("12345678") % 8, 0U);
}

TEST_F(Safetensors, EveryTruncationIsAnErrorThatNamesIt) {
  for (size_t size = 0; size < whole.size(); ++size) {
    ASSERT_TRUE(fails_with(path.string(), [&] { open(whole.substr(0, size)); })) << "cut to " << size;
  }
}

TEST_F(Safetensors, AChangedByteIsAnErrorUnlessItOnlyRenamesTheChecksum) {
  const std::string_view key = "convoy.checksum";
  for (size_t at = 0; at < whole.size(); ++at) {
    std::string changed = whole;
    changed[at] ^= 1;
    if (changed.find(key) == std::string::npos) {
      expect_tensors(open(changed));
    } else {
      ASSERT_TRUE(fails_with(path.string(), [&] { open(changed); })) << "byte " << at;
    }
  }
}

TEST_F(Safetensors, AFileThatAnotherProgramSavedAgainIsNotHeldToOurChecksum) {
  const SafetensorsFile file = open(foreign_file(R"({"__metadata__":{"convoy.checksum":"0000000000000000"},)"
                                                 R"("a":{"dtype":"U8","shape":[1],"data_offsets":[2,3]},)"
                                                 R"("b":{"dtype":"BF16","shape":[],"data_offsets":[0,2]}})",
                                                 "bba"));
  EXPECT_EQ(text_of(file.read("a")), "a");
  EXPECT_EQ(file.tensors().front().dtype, DType::BF16);
  EXPECT_TRUE(file.metadata().empty());
}

TEST_F(Safetensors, AHeaderThatDoesNotFitItsDataSaysWhy) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {R"({"a":7})", "no valid dtype"},
      {R"({"a":{"dtype":"F128","shape":[4],"data_offsets":[0,4]}})", "\"F128\""},
      {R"({"a":{"dtype":"F4","shape":[9],"data_offsets":[0,4]}})", "whole byte"},
      {R"({"a":{"dtype":"U8","shape":[4.0],"data_offsets":[0,4]}})", "no valid shape"},
      {R"({"a":{"dtype":"U8","shape":[4],"data_offsets":[4,0]}})", "do not match its shape"},
      {R"({"a":{"dtype":"U8","shape":[4],"data_offsets":[18446744073709551612,0]}})", "no valid data_offsets"},
      {R"({"a":{"dtype":"U8","shape":[1099511627776],"data_offsets":[0,1099511627776]}})", "cut short"},
      {R"({"a":{"dtype":"F32","shape":[],"data_offsets":[0,4]},"\u0061":{"dtype":"I32","shape":[],"data_offsets":[0,4]}})",
       "one name twice"},
      {R"({"a":{"dtype":"F32","dtype":"I32","shape":[],"data_offsets":[0,4]}})", "one name twice"},
      {std::string("{}\0{}", 5), "invalid at byte 3"},
      {"{\"\xff\":1}", "invalid at byte"},
      {R"({"a":{"dtype":"U8","shape":[-4],"data_offsets":[0,4]}})", "no valid shape"},
      {R"({"a":{"dtype":"U8","shape":[4294967296,4294967296],"data_offsets":[0,0]}})", "impossibly large"},
      {R"({"a":{"dtype":"U8","shape":[4],"data_offsets":[4]}})", "do not match its shape"},
      {R"({"a":{"dtype":"F32","shape":[4],"data_offsets":[0,4]}})", "do not match its shape"},
      {R"({"a":{"dtype":"U8","shape":[3],"data_offsets":[1,4]}})", "does not start where"},
      {R"({"a":{"dtype":"U8","shape":[3],"data_offsets":[0,3]}})", "more bytes follow"},
      {R"({"a":{"dtype":"F32","shape":[],"data_offsets":[0,4]},"b":{"dtype":"F32","shape":[],"data_offsets":[0,4]}})",
       "does not start where"},
      {R"({"__metadata__":{"epoch":3}})", "not a string"}};
  for (const auto& each : cases) EXPECT_TRUE(fails_with(each.second, [&] { open(foreign_file(each.first, "abcd")); }));
}

TEST_F(Safetensors, AHeaderPastALimitIsRefusedWithTheLimit) {
  const auto with_dimensions = [](int count) {
    std::string shape = "1";
    for (int i = 1; i < count; ++i) shape += ",1";
    return foreign_file(R"({"a":{"dtype":"U8","data_offsets":[0,1],"shape":[)" + shape + "]}}", "a");
  };
  EXPECT_EQ(open(with_dimensions(64)).find("a")->shape.size(), 64U);
  EXPECT_TRUE(fails_with("the limit is 64", [&] { open(with_dimensions(65)); }));
  EXPECT_TRUE(fails_with("4,000,000 values", [&] { open(with_dimensions(4'000'000)); }));
  EXPECT_TRUE(fails_with("32 deep", [&] { open(foreign_file(R"({"a":)" + std::string(100'000, '['), "")); }));
  for (const uint64_t length : {uint64_t{100'000'001}, ~uint64_t{0}})
    EXPECT_TRUE(fails_with("100,000,000", [&] { open(std::string(text_of(bytes_of_value(length))) + "{}"); }));
}

TEST_F(Safetensors, TypesThatWeDoNotComputeWithAreReadAndWrittenBack) {
  const SafetensorsFile file = open(foreign_file(R"({"four":{"dtype":"F4","shape":[2],"data_offsets":[0,1]},)"
                                                 R"("six":{"dtype":"F6_E2M3","shape":[4],"data_offsets":[1,4]},)"
                                                 R"("eight":{"dtype":"F8_E4M3","shape":[],"data_offsets":[4,5]},)"
                                                 R"("complex":{"dtype":"C64","shape":[],"data_offsets":[5,13]}})",
                                                 "46668realimag"));
  std::vector<Bytes> data;
  std::vector<TensorData> tensors;
  for (const TensorInfo& tensor : file.tensors())
    tensors.push_back({tensor, data.emplace_back(file.read(tensor.name))});
  write_safetensors(path, tensors, {});
  EXPECT_TRUE(content_of(path).ends_with("realimag86664"));
  EXPECT_EQ(SafetensorsFile(path).find("eight")->type_name(), "float8_e4m3fn");
}

TEST_F(Safetensors, APartOfATensorCanBeRead) {
  const SafetensorsFile file(path);
  Bytes part(3);
  file.read(*file.find("scalar"), 5, part);
  EXPECT_EQ(text_of(part), "678");
  EXPECT_THROW(file.read(*file.find("scalar"), 6, part), std::logic_error);
}

TEST_F(Safetensors, AStreamGivesTheSameFileHoweverItIsCut) {
  const TensorStream stream{SafetensorsFile(path).tensors(), metadata, [](ByteSink sink) {
                              for (const char* piece : {"123", "", "45678h", "habc"}) sink(bytes_of(piece));
                            }};
  write_safetensors(path, stream);
  EXPECT_EQ(content_of(path), whole);
}

TEST_F(Safetensors, ANameThatIsTakenIsNotWritten) {
  for (const char* name : {"a", "__metadata__"}) {
    const std::vector<TensorData> tensors{{{"a", DType::U8, {0}}, {}}, {{name, DType::U8, {0}}, {}}};
    EXPECT_TRUE(fails_with("is taken", [&] { write_safetensors(path, tensors, {}); }));
  }
  EXPECT_EQ(content_of(path), whole);
}

TEST_F(Safetensors, AGitLfsPointerIsRecognised) {
  EXPECT_TRUE(fails_with("git lfs pull", [&] { open("version https://git-lfs.github.com/spec/v1\noid sha256:0\n"); }));
}

TEST_F(Safetensors, APickledCheckpointGetsTheLineThatConvertsIt) {
  EXPECT_TRUE(fails_with("torch.load", [&] { open("PK\3\4 and the rest of a zip archive"); }));
  EXPECT_TRUE(fails_with(path.string() + ".safetensors", [&] { open("\x80\4 and the rest of a pickle"); }));
}

}  // namespace
}  // namespace convoy
