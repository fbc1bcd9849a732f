#include "base/io/output_checks.h"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "base/error.h"
#include "base/io/output_file.h"
#include "base/names.h"
#include "base/text.h"
#include "base/unicode.h"

namespace convoy {
namespace {

using Inode = std::pair<dev_t, ino_t>;

/// `stream` is the descriptor that "-" stands for.
std::optional<Inode> inode_of_regular_file(const Path& path, int stream) {
  struct stat status {};
  const int result = is_standard_stream(path) ? fstat(stream, &status) : stat(path.c_str(), &status);
  if (result != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  return Inode(status.st_dev, status.st_ino);
}

struct WrittenFormat {
  const char* name;
  std::string_view extension;
  const char* advice = "";
};

constexpr auto kWrittenFormats = by_enum<OutputFormat, WrittenFormat>(
    {{OutputFormat::Csv, {"CSV", ".csv"}},
     {OutputFormat::Npy, {"NumPy's .npy format", ".npy"}},
     {OutputFormat::Png, {"PNG", ".png"}},
     {OutputFormat::Svg, {"SVG", ".svg", "; rsvg-convert or inkscape makes PDF and PNG of that"}},
     {OutputFormat::Onnx, {"ONNX", ".onnx"}},
     {OutputFormat::Safetensors, {"safetensors", ".safetensors", "; `convoy export-onnx` makes ONNX of that"}}});

constexpr std::string_view kTellingExtensions =
    ".csv .tsv .tab .json .jsonl .ndjson .xml .html .yaml .yml .toml .xls .xlsx .ods .parquet .pq .feather .arrow .orc "
    ".avro .db .sqlite .npy .npz .h5 .hdf .hdf5 .nc .mat .rds .rdata .pkl .pickle .joblib .tfrecord .shard "
    ".png .jpg .jpeg .gif .bmp .webp .tif .tiff .svg .pdf .eps .ps "
    ".onnx .safetensors .pt .pth .ckpt .pb .keras .tflite .gguf .gz .bz2 .xz .zst .lz4 .zip .7z .tar .tgz";

}  // namespace

void refuse_to_replace_inputs(const std::vector<Path>& outputs, const std::vector<Path>& inputs) {
  std::map<Inode, Path> replaced;
  for (const Path& output : outputs) {
    if (const std::optional<Inode> inode = inode_of_regular_file(output, STDOUT_FILENO))
      replaced.emplace(*inode, output);
  }
  if (replaced.empty()) return;
  for (const Path& input : inputs) {
    const std::optional<Inode> inode = inode_of_regular_file(input, STDIN_FILENO);
    const auto output = inode ? replaced.find(*inode) : replaced.end();
    if (output == replaced.end()) continue;
    const bool is_spelt_alike = !is_standard_stream(input) && !is_standard_stream(output->second) &&
                                std::filesystem::absolute(input).lexically_normal() ==
                                    std::filesystem::absolute(output->second).lexically_normal();
    throw usage_error(fmt::format("the output would replace {}, which is an input{}", printable(input_name(input)),
                                  is_spelt_alike ? "" : " and the same file as " + output_name(output->second)),
                      "write the output elsewhere, or give a copy as the input");
  }
}

void check_output_name(const Path& target, OutputFormat format) {
  const WrittenFormat& written = kWrittenFormats.at(static_cast<size_t>(format));
  const std::string extension = fold_case(target.extension().string());
  if (extension == written.extension || std::ranges::count(split(kTellingExtensions, ' '), extension) == 0) return;
  throw usage_error(
      fmt::format("this writes {}, so {} would not be what its name says", written.name, printable(target.string())),
      fmt::format("name it FILE{}{}", written.extension, written.advice));
}

}  // namespace convoy
