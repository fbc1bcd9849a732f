#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace convoy {

/// How the pages of a TIFF file make a volume. Page `(outer * slices + slice) * inner + i` holds the channels of group
/// `outer * inner + i` of that slice.
struct PageAxes {
  int64_t outer = 1;
  int64_t slices = 1;
  int64_t inner = 1;
};

/// Reads the description that ImageJ, tifffile or an OME writer puts in a TIFF file's first page. The slices are along
/// Z, or else along time, or else along the longest axis that has no name. Returns nothing if the description shows no
/// slices, or does not fit the number of pages.
std::optional<PageAxes> described_page_axes(std::string_view description, int64_t pages);

/// The number of pages that ImageJ's description claims, or 0.
int64_t imagej_page_count(std::string_view description);

}  // namespace convoy
