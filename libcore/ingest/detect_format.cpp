#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bitset>

#include "base/io/encoding.h"
#include "base/io/file_kind.h"
#include "base/text.h"
#include "data/format/shard_format.h"
#include "ingest/array/array_header.h"
#include "ingest/array/cifar.h"
#include "ingest/image/image_sample.h"
#include "ingest/image/image_sources.h"
#include "ingest/readers.h"
#include "ingest/records/json_source.h"
#include "ingest/records/parquet_table.h"
#include "ingest/sparse/libsvm.h"

namespace convoy {
namespace {

using namespace std::string_view_literals;

constexpr size_t kDetectionBytes = size_t{1} << 16;

/// A format that people bring and convoy does not read.
struct ForeignFormat {
  std::string_view magic;
  const char* name;
  const char* cure;
};

constexpr const char* kNetcdfCure = "convert it: nccopy -k netCDF-4 IN OUT";

constexpr std::array<ForeignFormat, 11> kForeignFormats{{
    {kShardMagic, "a shard already", "give it to `train` or `eval` with --data"},
    {"\xd0\xcf\x11\xe0", "an Excel workbook", "save the sheet as CSV"},
    {"\x80\x02", "a Python pickle", "save its arrays with numpy.savez; of CIFAR, take the binary version"},
    {"\x80\x04\x95", "a Python pickle", "save its arrays with numpy.savez"},
    {"CDF\x01", "a netCDF file in the classic format", kNetcdfCure},
    {"CDF\x02", "a netCDF file in the 64-bit offset format", kNetcdfCure},
    {"CDF\x05", "a netCDF file in the CDF-5 format", kNetcdfCure},
    {"MATLAB 5.0 MAT-file", "a MAT-file from before version 7.3", "save it again with save(FILE, '-v7.3')"},
    {"root\0"sv, "a ROOT file", "write its branches to HDF5 or CSV, with uproot for one"},
    {"7z\xbc\xaf", "a 7-Zip archive", "unpack it"},
    {"Rar!\x1a", "a RAR archive", "unpack it"},
}};

Format format_of_zip(std::string_view start, const std::string& name) {
  constexpr size_t kNameOffset = 30;
  if (start.size() < kNameOffset) return Format::Images;
  const std::string_view member = start.substr(kNameOffset, load<uint16_t>(bytes_of(start).data() + 26));
  if (member.ends_with(".npy")) return Format::Npz;
  if (member == "[Content_Types].xml" || member == "mimetype" || member.starts_with("_rels/") ||
      member.starts_with("docProps/") || member.starts_with("xl/")) {
    throw Error(fmt::format("{} is a spreadsheet or an office document", name), "save the sheet as CSV");
  }
  return Format::Images;
}

/// The HDF5 signature may follow a user block, as in MATLAB's files.
bool has_hdf5_signature(std::string_view start) {
  for (size_t offset = 0; offset < start.size(); offset = std::max<size_t>(512, 2 * offset)) {
    if (start.substr(offset).starts_with("\x89HDF\r\n\x1a\n")) return true;
  }
  return false;
}

/// UTF-16 and UTF-32 have zeros too, so a byte-order mark or --encoding must declare them.
bool is_binary(std::string_view start) {
  std::bitset<256> seen;  // Noise may have few zeros, but no text has every byte.
  for (const char byte : start) seen.set(static_cast<unsigned char>(byte));
  // Text may have a stray zero in a cell.
  return std::ranges::count(start.substr(0, 1024), '\0') > 1 || seen.all();
}

/// Converts as much of `start` as is valid to UTF-8. The readers report invalid text later.
std::string decoded_start(std::string_view start, const std::string& encoding) {
  const std::optional<ByteOrderMark> mark = find_byte_order_mark(start);
  if (!mark && encoding.empty()) return std::string(start);
  std::string text;
  TextDecoder(mark ? mark->encoding : encoding).decode(start.substr(mark ? mark->bytes.size() : 0), text);
  return text;
}

std::optional<Format> format_by_signature(std::string_view start, const std::string& name) {
  if (starts_like_npy(start)) return Format::Npy;
  if (starts_like_zip(start)) return format_of_zip(start, name);
  if (starts_like_tar(start) || starts_like_image(start)) return Format::Images;
  if (starts_like_parquet(start)) return Format::Parquet;
  if (has_hdf5_signature(start)) return Format::Hdf5;
  if (starts_like_idx(start)) return Format::Idx;
  for (const ForeignFormat& foreign : kForeignFormats) {
    if (start.starts_with(foreign.magic)) throw Error(fmt::format("{} is {}", name, foreign.name), foreign.cure);
  }
  return std::nullopt;
}

/// If the input is an archive that holds a table, the table takes its place.
void unpack_if_table(Inputs& inputs, size_t input, bool despite_images) {
  if (std::filesystem::is_directory(inputs.path(input))) return;
  const std::string_view start = inputs.peek(input, kDetectionBytes);
  const bool is_archive =
      starts_like_zip(start) ? format_of_zip(start, inputs.name(input)) == Format::Images : starts_like_tar(start);
  if (is_archive) inputs.unpack_table(input, despite_images);
}

/// The format that the input's signature or name shows. Returns nothing for CSV, LIBSVM and CIFAR, which have neither.
std::optional<Format> marked_format(Inputs& inputs, size_t input, const ShardOptions& options) {
  if (std::filesystem::is_directory(inputs.path(input)))
    return is_parquet_folder(inputs.path(input)) ? Format::Parquet : Format::Images;
  const std::string name = inputs.name(input);
  const std::string start(inputs.peek(input, kDetectionBytes));
  if (start.empty()) throw Error(fmt::format("{} is empty", name), "download, copy or save it again");
  if (const std::optional<Format> format = format_by_signature(start, name)) return format;
  if (const std::optional<FileKind> kind = kind_of_content(start);
      kind && !kind->cure.empty() && !(input == 0 && looks_like_cifar(inputs))) {
    throw Error(fmt::format("{} is {}", name, kind->description), std::string(kind->cure));
  }
  // A damaged file is best described by the reader that its name asks for.
  if (name.ends_with(".npy")) return Format::Npy;
  if (name.ends_with(".parquet")) return Format::Parquet;
  if (has_image_extension(name)) return Format::Images;
  const std::string text = decoded_start(start, options.encoding);
  const bool has_json_name = name.ends_with(".json") || has_json_lines_extension(name);
  const bool is_json = starts_like_json(text) || (has_json_name && !is_binary(text));
  return is_json ? std::optional(Format::Jsonl) : std::nullopt;
}

Format unmarked_format(Inputs& inputs) {
  const std::string& encoding = inputs.options().encoding;
  const std::string start(inputs.peek(0, kDetectionBytes));
  const bool is_declared_text = !encoding.empty() || find_byte_order_mark(start);
  if (!is_declared_text && looks_like_cifar(inputs)) return Format::Cifar;
  if (!is_declared_text && is_binary(start)) {
    throw Error(fmt::format("{} is of no format that convoy reads: it starts with {}", inputs.name(0),
                            in_quotes(start.substr(0, 16))),
                fmt::format("if it is text, name its encoding, as in --encoding UTF-16LE; the formats are {}; --format "
                            "names one",
                            list_text(kFormatNames.all())));
  }
  return looks_like_libsvm(decoded_start(start, encoding)) ? Format::Libsvm : Format::Csv;
}

}  // namespace

bool may_hold_raw_arrays(std::string_view start) {
  return starts_like_npy(start) || starts_like_idx(start) || starts_like_zip(start) || has_hdf5_signature(start) ||
         starts_like_nifti(start);
}

Format detect_format(Inputs& inputs) {
  const ShardOptions& options = inputs.options();
  if (options.tokenizer) {
    if (options.text.empty() && options.format && is_table_format(*options.format))
      throw usage_error("--tokenizer needs --text for a table", "name its column of text");
    return options.text.empty() ? options.format.value_or(Format::Text) : detect_table_format(inputs, 0, options);
  }
  if (options.format != Format::Npz)
    unpack_if_table(inputs, 0, options.format.value_or(Format::Images) != Format::Images);
  if (options.format) return *options.format;
  const std::optional<Format> marked = marked_format(inputs, 0, options);
  const Format format = marked ? *marked : unmarked_format(inputs);
  return is_table_format(format) && lists_images(inputs) ? Format::Images : format;
}

Format detect_table_format(Inputs& inputs, size_t input, const ShardOptions& options) {
  if (options.format != Format::Npz) unpack_if_table(inputs, input, true);
  if (options.format && options.format != Format::Images) return *options.format;
  return marked_format(inputs, input, options).value_or(Format::Csv);
}

}  // namespace convoy
