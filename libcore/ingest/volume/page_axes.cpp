#include "ingest/volume/page_axes.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/io/json.h"
#include "base/text.h"

namespace convoy {
namespace {

/// `letter` is tifffile's: Z for depth, T for time, C for channels, and Q or I for an axis without a meaning.
struct PageAxis {
  char letter;
  int64_t size;
};

/// The text between `key` and the next `end`, or nothing.
std::string_view described_value(std::string_view description, const std::string& key, char end) {
  const size_t at = description.find(key);
  if (at == std::string_view::npos) return {};
  description.remove_prefix(at + key.size());
  return description.substr(0, description.find(end));
}

int64_t imagej_count(std::string_view description, const std::string& key) {
  return parse_integer(trim(described_value(description, '\n' + key + '=', '\n'))).value_or(1);
}

std::vector<PageAxis> imagej_axes(std::string_view description) {
  std::vector<PageAxis> axes{{'T', imagej_count(description, "frames")},
                             {'Z', imagej_count(description, "slices")},
                             {'C', imagej_count(description, "channels")}};
  if (std::ranges::max(axes, {}, &PageAxis::size).size > 1) return axes;
  return {{'Z', imagej_page_count(description)}};
}

std::vector<PageAxis> ome_axes(std::string_view description) {
  const std::string_view order = described_value(description, " DimensionOrder=\"XY", '"');
  const auto number = [&](const std::string& key) {
    return std::max<int64_t>(1, parse_integer(described_value(description, ' ' + key + "=\"", '"')).value_or(1));
  };
  std::vector<PageAxis> axes;
  for (const char letter : order) {
    // SizeC also counts the samples that share a page, such as red, green and blue.
    const int64_t size = number(std::string("Size") + letter) / (letter == 'C' ? number("SamplesPerPixel") : 1);
    axes.insert(axes.begin(), {letter, size});
  }
  return axes;
}

/// The axes of the whole array, which end with those of a page.
std::vector<PageAxis> tifffile_axes(std::string_view description) try {
  const ParsedJson json = parse_json(description);
  const auto shape = json.at("shape").get<std::vector<int64_t>>();
  std::string letters = json.value("axes", "");
  if (letters.size() != shape.size()) letters.assign(shape.size(), 'Q');
  std::vector<PageAxis> axes;
  for (size_t i = 0; i < shape.size(); ++i) axes.push_back({static_cast<char>(std::toupper(letters[i])), shape[i]});
  return axes;
} catch (const Error&) {
  return {};
} catch (const nlohmann::json::exception&) {
  return {};
}

std::vector<PageAxis> described_axes(std::string_view description) {
  if (description.starts_with("ImageJ=")) return imagej_axes(description);
  if (description.starts_with('{')) return tifffile_axes(description);
  return description.find("<OME") == std::string_view::npos ? std::vector<PageAxis>() : ome_axes(description);
}

/// How well an axis would serve as the depth, or 0 if it cannot.
int depth_rank(char letter) {
  if (letter == 'Z') return 3;
  if (letter == 'T') return 2;
  return letter == 'Q' || letter == 'I' ? 1 : 0;
}

}  // namespace

std::optional<PageAxes> described_page_axes(std::string_view description, int64_t pages) {
  std::optional<PageAxes> found;
  std::pair<int, int64_t> best{1, 1};
  int64_t outer = 1;
  for (const PageAxis& axis : described_axes(description)) {
    if (outer == pages) break;
    if (axis.size < 1 || pages / outer % axis.size != 0) return std::nullopt;
    if (const std::pair merit(depth_rank(axis.letter), axis.size); axis.size > 1 && merit > best) {
      best = merit;
      found = PageAxes{outer, axis.size, pages / outer / axis.size};
    }
    outer *= axis.size;
  }
  return outer == pages ? found : std::nullopt;
}

int64_t imagej_page_count(std::string_view description) {
  return description.starts_with("ImageJ=") ? imagej_count(description, "images") : 0;
}

}  // namespace convoy
