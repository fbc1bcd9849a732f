#include "eval/sample_file_names.h"

#include <algorithm>

#include "base/text.h"
#include "base/unicode.h"

namespace convoy {
namespace {

// These leave room for the folder, the extension, a row, and the mark of an unfinished file.
constexpr size_t kLongestNamePart = 180;
constexpr size_t kLongestSamplePath = 1000;

std::string_view without_data_extension(std::string_view id) {
  constexpr std::string_view kExtensions =
      ".png .jpg .jpeg .tif .tiff .bmp .gif .webp .npy .npz .h5 .hdf5 .nii .nii.gz";
  const auto same_letter = [](char lower, char found) {
    return found == lower || (lower >= 'a' && found == lower - 32);
  };
  for (const std::string_view extension : split(kExtensions, ' ')) {
    if (id.size() > extension.size() &&
        std::ranges::equal(extension, id.substr(id.size() - extension.size()), same_letter))
      return id.substr(0, id.size() - extension.size());
  }
  return id;
}

std::string safe_name_part(std::string_view part) {
  if (part == "..") return "__";
  const bool is_text = is_utf8(part);
  size_t length = std::min(part.size(), kLongestNamePart);
  while (is_text && !is_utf8(part.substr(0, length))) --length;
  std::string safe(part.substr(0, length));
  for (char& letter : safe) {
    const auto byte = static_cast<unsigned char>(letter);
    if (byte < ' ' || byte == 127 || (byte > 127 && !is_text) || letter == '\\' || letter == ':') letter = '_';
  }
  return safe;
}

}  // namespace

std::string SampleFileNames::safe_path(std::string_view text) const {
  std::string path;
  for (const std::string_view part : split(text, '/')) {
    if (part.empty() || part == ".") continue;
    // No folder may have the name of another sample's file.
    if (!path.empty()) path += fold_case(path).ends_with(extension_) ? "_/" : "/";
    path += safe_name_part(part);
    if (path.size() > kLongestSamplePath) return "";
  }
  return path;
}

std::string SampleFileNames::add(std::string_view id, std::string_view row_name, int64_t row) {
  std::string stem = safe_path(without_data_extension(id));
  if (stem.empty()) stem = safe_path(row_name);
  if (stem.empty()) stem = std::to_string(row);
  const std::string wanted = stem;
  for (int64_t attempt = 0; !taken_.insert(fold_case(stem)).second; ++attempt)
    stem = wanted + '~' + std::to_string(row) + (attempt == 0 ? "" : '~' + std::to_string(attempt));
  clashes_ += stem == wanted ? 0 : 1;
  return stem + extension_;
}

}  // namespace convoy
