#include "base/io/file_kind.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <set>

#include "base/text.h"

namespace convoy {
namespace {

using std::string_view_literals::operator""sv;

constexpr std::string_view kModelCure = "give it where a model goes; a data set is what `convoy shard` writes";
constexpr std::string_view kDataSetCure = "give it where a data set goes; a model is what `convoy train` writes";
constexpr std::string_view kKerasCure = "export it from Keras with model.export(\"net.onnx\", format=\"onnx\")";

constexpr FileKind kWebPageKind{"a web page", "a download probably failed, or needed a login; fetch the file itself"};
constexpr FileKind kNetworkKind{"a network without weights",
                                "give it to --model; `convoy train --dry-run` shows its layers"};

struct MarkedKind {
  std::string_view mark;
  FileKind kind;
};

constexpr std::array<MarkedKind, 14> kKindsByStart{{
    {"version https://git-lfs", {"only a Git LFS pointer", "fetch the file itself with `git lfs pull`"}},
    {"CONVOYSH", {"a shard of a data set", kDataSetCure}},
    {"\x93NUMPY", {"a NumPy array"}},
    {"\x89HDF", {"an HDF5 file"}},
    {"PAR1", {"a Parquet table"}},
    {"\x89PNG", {"an image"}},
    {"\xff\xd8\xff", {"an image"}},
    {"GGUF", {"a GGUF model", "use the model's safetensors or ONNX files"}},
    {"\x1f\x8b", {"compressed with gzip"}},
    {"BZh", {"compressed with bzip2"}},
    {"\xfd\x37zXZ", {"compressed with xz"}},
    {"\x28\xb5\x2f\xfd", {"compressed with zstd"}},
    {"PK\3\4", {"a zip archive"}},
    {"\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0"sv, {"blank at its start, as a failed copy leaves a file", "copy it again"}},
}};

constexpr std::array<MarkedKind, 12> kKindsByEnding{{
    {".txtpb", kNetworkKind},
    {".pbtxt", kNetworkKind},
    {".textproto", kNetworkKind},
    {".toml", {"a file of options", "give it to --config"}},
    {"metrics.jsonl", {"the log of a run", "name the run's folder, or give the log to `convoy plot`"}},
    {".safetensors.index.json", {"the index of a model's weights", kModelCure}},
    {".keras", {"a Keras model", kKerasCure}},
    {".weights.h5", {"a Keras model's weights", kKerasCure}},
    {".tflite", {"a TensorFlow Lite model", "convert it to ONNX with tf2onnx"}},
    {".pb", {"a TensorFlow model", "convert it to ONNX with tf2onnx"}},
    {".csv", {"a table"}},
    {".tsv", {"a table"}},
}};

/// A folder's kind, by how the name of one of its files ends. The first entry that matches wins.
constexpr std::array<MarkedKind, 6> kFoldersByEnding{{
    {".shard", {"a data set", kDataSetCure}},
    {"sweep.json", {"a sweep", "name one of its trials where a model goes; `convoy inspect` ranks them"}},
    {"rounds.json", {"a run", kModelCure}},
    {"metrics.jsonl", {"a run", kModelCure}},
    {".safetensors", {"a folder of models", "name one of its files where a model goes"}},
    {"saved_model.pb", {"a TensorFlow model", "convert it to ONNX with tf2onnx"}},
}};

bool is_web_page(std::string_view start) {
  if (start.starts_with("\xef\xbb\xbf")) start.remove_prefix(3);
  std::string text(start.substr(std::min(start.find_first_not_of(" \t\r\n"), start.size())));
  std::ranges::transform(text, text.begin(), [](unsigned char letter) { return std::tolower(letter); });
  // Object stores answer a refused download in XML.
  return std::ranges::any_of(std::array{"<!doctype html", "<html", "<head", "<?xml", "<error"},
                             [&](const char* tag) { return text.starts_with(tag); });
}

/// An ONNX file starts with the field ir_version, and then the producer's name or the graph.
bool starts_like_onnx(std::string_view start) {
  return start.size() > 2 && start[0] == '\x08' && start[1] > 0 && start[1] < 32 &&
         (start[2] == '\x12' || start[2] == '\x3a');
}

}  // namespace

std::optional<FileKind> kind_of_content(std::string_view start) {
  for (const auto& [mark, kind] : kKindsByStart) {
    if (start.starts_with(mark)) return kind;
  }
  if (start.size() > 8 && start.substr(4, 5) == "\0\0\0\0{"sv) return FileKind{"a safetensors model", kModelCure};
  if (is_web_page(start.substr(0, 512))) return kWebPageKind;
  if (!starts_like_onnx(start)) return std::nullopt;
  return FileKind{"an ONNX model", "eval, inspect and `train --model` take one, under a name that ends in .onnx"};
}

std::optional<FileKind> kind_of_file(const Path& name, std::string_view start) {
  const std::optional<FileKind> by_content = kind_of_content(start);
  if (by_content && !by_content->cure.empty()) return by_content;
  for (const auto& [mark, kind] : kKindsByEnding) {
    if (name.native().ends_with(mark)) return kind;
  }
  return by_content;
}

std::string start_of_file(const File& file) {
  return std::string(text_of(file.read_at(0, std::min<int64_t>(file.size(), 512))));
}

Error wrong_file(const File& file, std::string_view needed, const std::string& hint) {
  const std::string start = start_of_file(file);
  if (start.empty())
    return Error(fmt::format("{} is empty", file.name()), "see whether the command that wrote it failed");
  const std::optional<FileKind> kind = kind_of_file(file.name(), start);
  return Error(
      fmt::format("{} is not {}: it {}", file.name(), needed,
                  kind ? fmt::format("is {}", kind->description) : "starts with " + in_quotes(start.substr(0, 32))),
      kind && !kind->cure.empty() ? std::string(kind->cure) : hint);
}

Error wrong_folder(const Path& folder, std::string_view needed, const std::string& hint) {
  const std::string lack = fmt::format("{} holds no {}", folder.string(), needed);
  std::set<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) names.insert(entry.path().filename().string());
  if (names.empty()) return Error(lack + ": it is empty", hint);
  for (const MarkedKind& marked : kFoldersByEnding) {
    if (std::ranges::any_of(names, [&](const std::string& name) { return name.ends_with(marked.mark); }))
      return Error(fmt::format("{}: it is {}", lack, marked.kind.description), std::string(marked.kind.cure));
  }
  return Error(fmt::format("{}; its entries are: {}", lack, list_text({names.begin(), names.end()})), hint);
}

}  // namespace convoy
