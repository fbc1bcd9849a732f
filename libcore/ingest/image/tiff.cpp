#include <algorithm>
#include <limits>

#include "data/format/schema.h"
#include "ingest/image/decoders.h"
#include "ingest/image/tiff_pages.h"
#include "ingest/image/transparency.h"

namespace convoy {
namespace {

constexpr int64_t kMostTiffPages = 4096;

/// Gives a plain picture the colours that a PNG would hold: 0 is black, and they are not multiplied by alpha.
template <typename Value>
void restore_tiff_colours(const TiffPage& page, const Image& image) {
  constexpr uint32_t kWhite = std::numeric_limits<Value>::max();
  const bool is_negative = page.photometric == PHOTOMETRIC_MINISWHITE;
  const bool divides = image.has_alpha() && page.extra_kind == EXTRASAMPLE_ASSOCALPHA;
  if (!is_negative && !divides) return;
  auto* pixel = reinterpret_cast<Value*>(image.row(0));
  for (int64_t i = 0; i < image.size.pixels(); ++i, pixel += image.channels) {
    const uint32_t alpha = divides ? pixel[page.colours] : 0;
    for (int64_t c = 0; c < page.colours; ++c) {
      const uint32_t value = alpha > 0 ? std::min(kWhite, pixel[c] * kWhite / alpha) : pixel[c];
      pixel[c] = is_negative ? kWhite - value : value;
    }
  }
}

}  // namespace

Image decode_tiff(ByteView file) {
  TiffFile tiff(file);
  const TiffPages listed = list_tiff_pages(tiff, TiffValues::Shown, kMostTiffPages);
  const TiffPage& first = listed.pages.front();
  tiff.turn_to(first.offset);
  const auto compression = tiff.field<uint16_t>(TIFFTAG_COMPRESSION, COMPRESSION_NONE);
  const double no_data = tiff_no_data(tiff).value_or(0);
  Image image{
      .size = first.size,
      .channels = 0,
      .is_16_bit = first.dtype == DType::U16,
      .is_lossy = first.dtype == DType::U8 && (compression == COMPRESSION_JPEG || compression == COMPRESSION_OJPEG),
      .orientation = {tiff.field<uint16_t>(TIFFTAG_ORIENTATION, ORIENTATION_TOPLEFT)},
      .has_further_frames = listed.has_others};
  for (const TiffPage& page : listed.pages) image.channels += page.channels;
  if (listed.pages.size() > 1 || !first.is_picture()) {
    image.band_type = first.dtype;
    InputForm{.shape = {image.channels, image.size.height, image.size.width}, .dtype = first.dtype}.check();
  }
  image.allocate_to_decode(tiff_working_bytes(tiff, first));

  int64_t channel = 0;
  for (const TiffPage& page : listed.pages) {
    read_tiff_page(tiff, page, image, channel);
    channel += page.channels;
  }
  // GDAL and tifffile call a fourth band alpha unless they are told otherwise, though it is often infrared.
  if (image.has_alpha() && first.extra_kind == EXTRASAMPLE_UNASSALPHA && is_alpha_mostly_partial(image))
    image.band_type = first.dtype;
  if (image.band_type) {
    check_bands_are_whole(image, no_data);
  } else if (first.is_plain) {
    (image.is_16_bit ? restore_tiff_colours<uint16_t> : restore_tiff_colours<uint8_t>)(first, image);
  }
  return image;
}

}  // namespace convoy
