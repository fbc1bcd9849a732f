#include "base/io/output_format.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/names.h"
#include "base/text.h"
#include "base/unicode.h"

namespace convoy {
namespace {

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

void check_output_name(const Path& target, OutputFormat format) {
  const WrittenFormat& written = kWrittenFormats.at(static_cast<size_t>(format));
  const std::string extension = fold_case(target.extension().string());
  if (extension == written.extension || std::ranges::count(split(kTellingExtensions, ' '), extension) == 0) return;
  throw usage_error(
      fmt::format("this writes {}, so {} would not be what its name says", written.name, printable(target.string())),
      fmt::format("name it FILE{}{}", written.extension, written.advice));
}

}  // namespace convoy
