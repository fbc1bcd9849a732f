#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ingest/image/tiff_file.h"

// Lists and decodes the pages of a TIFF file, for images and for stacks.

namespace convoy {

/// How to decode a page that has a palette, or grey values of under 8 bits.
enum class TiffValues : uint8_t {
  Shown,   ///< as the colours that a viewer shows
  Stored,  ///< as the numbers in the file, one to a byte
};

/// What the directory of one page says.
struct TiffPage {
  toff_t offset;
  ImageSize size;
  uint16_t photometric;
  int64_t samples;                                ///< of each pixel, as stored
  int64_t bits;                                   ///< of each sample, as stored
  int64_t colours = 3;                            ///< the samples that come before any extra ones
  uint16_t extra_kind = EXTRASAMPLE_UNSPECIFIED;  ///< of the first extra sample
  bool is_plain = false;    ///< the samples are copied as they are; otherwise libtiff converts them to 8 bits
  DType dtype = DType::U8;  ///< `dtype` and `channels` are as decoded
  int64_t channels = 0;

  /// Describes the current page. Throws Error if it is of a kind that cannot be decoded.
  TiffPage(const TiffFile& file, TiffValues values);

  bool is_picture() const;
  std::string describe() const;
};

struct TiffPages {
  std::vector<TiffPage> pages;
  bool has_others = false;  ///< the file has images that are neither pages nor copies of pages
};

/// Passes over thumbnails and the smaller levels of a pyramid. Throws Error unless the pages have one size and type.
TiffPages list_tiff_pages(TiffFile& file, TiffValues values, int64_t most_pages);

/// The memory that read_tiff_page() needs besides the image. `page` must be the current one.
int64_t tiff_working_bytes(const TiffFile& file, const TiffPage& page);

/// Fills the page's channels of `image`, from `first_channel` on.
void read_tiff_page(TiffFile& file, const TiffPage& page, const Image& image, int64_t first_channel);

/// The value with which GDAL marks pixels that were not measured.
std::optional<double> tiff_no_data(const TiffFile& file);

/// Throws Error for a missing value, since a marker such as -9999 would swamp the measurements. Zero is accepted.
void check_bands_are_whole(const Image& image, double no_data);

}  // namespace convoy
