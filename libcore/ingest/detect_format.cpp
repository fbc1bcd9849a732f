#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bitset>

#include "base/text.h"
#include "data/shard_format.h"
#include "ingest/array/array_header.h"
#include "ingest/array/cifar.h"
#include "ingest/image/image_sample.h"
#include "ingest/image/image_sources.h"
#include "ingest/libsvm.h"
#include "ingest/readers.h"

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

constexpr std::array<ForeignFormat, 9> kForeignFormats{{
    {kShardMagic, "a shard already", "give it to `train` or `eval` with --data"},
    {"\xd0\xcf\x11\xe0", "an Excel workbook", "save the sheet as CSV"},
    {"PAR1\x15", "a Parquet file", "convert it: pandas.read_parquet(IN).to_csv(OUT, index=False)"},
    {"ARROW1\0"sv, "an Arrow file", "convert it: pandas.read_feather(IN).to_csv(OUT, index=False)"},
    {"\x80\x02", "a Python pickle", "save its arrays with numpy.savez; of CIFAR, take the binary version"},
    {"\x80\x04\x95", "a Python pickle", "save its arrays with numpy.savez"},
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

/// The signature may follow a block of the user's, such as MATLAB writes.
bool has_hdf5_signature(std::string_view start) {
  for (size_t offset = 0; offset < start.size(); offset = std::max<size_t>(512, 2 * offset)) {
    if (start.substr(offset).starts_with("\x89HDF\r\n\x1a\n")) return true;
  }
  return false;
}

/// UTF-16 has zeros too, but in every other byte only, or after its mark.
bool is_binary(std::string_view start) {
  if (start.starts_with("\xff\xfe") || start.starts_with("\xfe\xff")) return false;
  std::array<bool, 2> has_zero{};
  for (size_t i = 0; i < std::min<size_t>(start.size(), 1024); ++i) has_zero[i % 2] |= start[i] == 0;
  std::bitset<256> seen;  // Noise may have few zeros, but no text has every byte.
  for (const char byte : start) seen.set(static_cast<unsigned char>(byte));
  return (has_zero[0] && has_zero[1]) || seen.all();
}

std::optional<Format> format_by_signature(std::string_view start, const std::string& name) {
  if (starts_like_npy(start)) return Format::Npy;
  if (starts_like_zip(start)) return format_of_zip(start, name);
  if (starts_like_tar(start) || starts_like_image(start)) return Format::Images;
  if (has_hdf5_signature(start)) return Format::Hdf5;
  if (starts_like_idx(start)) return Format::Idx;
  return std::nullopt;
}

}  // namespace

bool may_hold_raw_arrays(std::string_view start) {
  return starts_like_npy(start) || starts_like_idx(start) || starts_like_zip(start) || has_hdf5_signature(start);
}

Format detect_format(Inputs& inputs) {
  if (const std::optional<Format>& format = inputs.options().format) return *format;
  if (std::filesystem::is_directory(inputs.path(0))) return Format::Images;
  const std::string name = inputs.name(0);
  const std::string start(inputs.peek_first(kDetectionBytes));
  if (start.empty()) throw Error(fmt::format("{} is empty", name), "download, copy or save it again");
  if (const std::optional<Format> format = format_by_signature(start, name)) return *format;

  for (const ForeignFormat& foreign : kForeignFormats) {
    if (start.starts_with(foreign.magic)) throw Error(fmt::format("{} is {}", name, foreign.name), foreign.cure);
  }
  // A damaged file is best described by the reader that its name asks for.
  if (name.ends_with(".npy")) return Format::Npy;
  if (has_image_extension(name)) return Format::Images;
  if (looks_like_cifar(inputs)) return Format::Cifar;
  if (is_binary(start)) {
    throw Error(
        fmt::format("{} is of no format that convoy reads: it starts with {}", name, in_quotes(start.substr(0, 16))),
        "the formats are " + list_text(kFormatNames.all()) + "; --format names one");
  }
  if (looks_like_libsvm(start)) return Format::Libsvm;
  return lists_images(start, inputs) ? Format::Images : Format::Csv;
}

}  // namespace convoy
