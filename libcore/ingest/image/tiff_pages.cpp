#include "ingest/image/tiff_pages.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "base/names.h"
#include "base/text.h"
#include "ingest/image/decoders.h"

namespace convoy {
namespace {

Error unsupported_tiff(const std::string& reason) {
  return Error("this kind of TIFF image is not supported: " + reason, "save it as a PNG, or as a .npy array");
}

/// Returns nothing for samples that do not fill whole bytes. Throws Error for complex ones.
std::optional<DType> tiff_sample_type(const TiffFile& file) {
  const auto format = file.field<uint16_t>(TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_UINT);
  const auto bits = file.field<uint16_t>(TIFFTAG_BITSPERSAMPLE, 1);
  if (format == SAMPLEFORMAT_UINT || format == SAMPLEFORMAT_VOID) return dtype_named(fmt::format("uint{}", bits));
  if (format == SAMPLEFORMAT_INT) return dtype_named(fmt::format("int{}", bits));
  if (format == SAMPLEFORMAT_IEEEFP) return dtype_named(fmt::format("float{}", bits));
  throw unsupported_tiff("it holds complex numbers");
}

/// The strips or tiles that the pixels come in.
struct TiffPieces {
  ImageSize size;
  int64_t planes = 1;
  int64_t bytes = 0;

  TiffPieces(const TiffFile& file, const TiffPage& page) {
    if (TIFFIsTiled(file.get()) != 0) {
      size = {file.field<uint32_t>(TIFFTAG_TILELENGTH, 0), file.field<uint32_t>(TIFFTAG_TILEWIDTH, 0)};
      bytes = TIFFTileSize(file.get());
    } else {
      size = {std::min<int64_t>(file.field<uint32_t>(TIFFTAG_ROWSPERSTRIP, UINT32_MAX), page.size.height),
              page.size.width};
      bytes = TIFFStripSize(file.get());
    }
    check_image_size(size);
    file.require(bytes > 0 && bytes <= kMostTiffBufferBytes);
    if (file.field<uint16_t>(TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG) == PLANARCONFIG_SEPARATE) planes = page.samples;
  }
};

/// Copies `count` pixels of `bytes` each, which lie side by side, to places `step` bytes apart.
void spread_pixels(const uint8_t* from, int64_t count, int64_t bytes, uint8_t* to, int64_t step) {
  if (bytes == step) {
    std::memcpy(to, from, count * bytes);
    return;
  }
  for (int64_t x = 0; x < count; ++x) std::memcpy(to + x * step, from + x * bytes, bytes);
}

/// Like spread_pixels(), for pixels of 1, 2 or 4 bits. Each becomes a byte.
void spread_packed_pixels(const uint8_t* from, int64_t count, int64_t bits, uint8_t* to, int64_t step) {
  for (int64_t x = 0; x < count; ++x) to[x * step] = packed_index(from, x, bits);
}

/// libtiff's own conversion would cut the samples to 8 bits and multiply them by alpha.
void copy_tiff_samples(const TiffFile& file, const TiffPage& page, const Image& image, int64_t first_channel) {
  const TiffPieces pieces(file, page);
  const std::unique_ptr<uint8_t[]> piece(new uint8_t[pieces.bytes]);
  const int64_t pixel_bytes = page.samples / pieces.planes * size_of(page.dtype);
  const bool is_packed = page.bits < 8;
  const int64_t row_bytes = is_packed ? ceil_div(pieces.size.width * page.bits, 8) : pieces.size.width * pixel_bytes;

  const auto read_piece = [&](int64_t plane, int64_t top, int64_t left) {
    TIFF* tiff = file.get();
    const int64_t height = std::min(pieces.size.height, page.size.height - top);
    const int64_t width = std::min(pieces.size.width, page.size.width - left);
    const int64_t bytes = TIFFIsTiled(tiff) != 0
                              ? TIFFReadTile(tiff, piece.get(), left, top, 0, plane)
                              : TIFFReadEncodedStrip(tiff, TIFFComputeStrip(tiff, top, plane), piece.get(), -1);
    file.require(bytes >= height * row_bytes);
    const int64_t start = (left * image.channels + first_channel + plane) * size_of(page.dtype);
    for (int64_t y = 0; y < height; ++y) {
      (is_packed ? spread_packed_pixels : spread_pixels)(piece.get() + y * row_bytes, width,
                                                         is_packed ? page.bits : pixel_bytes,
                                                         image.row(top + y) + start, image.pixel_bytes());
    }
  };
  for (int64_t plane = 0; plane < pieces.planes; ++plane) {
    for (int64_t top = 0; top < page.size.height; top += pieces.size.height) {
      for (int64_t left = 0; left < page.size.width; left += pieces.size.width) read_piece(plane, top, left);
    }
  }
}

/// Converts palettes, CMYK, YCbCr, Lab and depths under 8 bits with libtiff.
void convert_tiff_pixels(const TiffFile& file, const TiffPage& page, const Image& image, int64_t first_channel) {
  const TiffPieces pieces(file, page);
  std::array<char, 1024> reason{};
  TIFFRGBAImage converter{};
  if (TIFFRGBAImageBegin(&converter, file.get(), 1, reason.data()) == 0) throw unsupported_tiff(reason.data());
  const std::unique_ptr<TIFFRGBAImage, void (*)(TIFFRGBAImage*)> ender(&converter, TIFFRGBAImageEnd);
  converter.req_orientation = converter.orientation = ORIENTATION_TOPLEFT;  // as stored

  const std::unique_ptr<uint32_t[]> rows(
      new uint32_t[std::min(pieces.size.height, page.size.height) * page.size.width]);
  for (int64_t top = 0; top < page.size.height; top += pieces.size.height) {
    const int64_t height = std::min(pieces.size.height, page.size.height - top);
    converter.row_offset = static_cast<int>(top);
    file.require(TIFFRGBAImageGet(&converter, rows.get(), page.size.width, height) != 0);
    uint8_t* to = image.row(top) + first_channel;
    for (int64_t i = 0; i < height * page.size.width; ++i) {
      for (int64_t c = 0; c < page.channels; ++c) to[i * image.channels + c] = rows[i] >> (8 * c);
    }
  }
}

}  // namespace

TiffPage::TiffPage(const TiffFile& file, TiffValues values)
    : offset(TIFFCurrentDirOffset(file.get())),
      size{file.field<uint32_t>(TIFFTAG_IMAGELENGTH, 0), file.field<uint32_t>(TIFFTAG_IMAGEWIDTH, 0)},
      photometric(file.field<uint16_t>(TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK)),
      samples(file.field<uint16_t>(TIFFTAG_SAMPLESPERPIXEL, 1)),
      bits(file.field<uint16_t>(TIFFTAG_BITSPERSAMPLE, 1)) {
  check_image_size(size);
  if (TIFFIsCODECConfigured(file.field<uint16_t>(TIFFTAG_COMPRESSION, COMPRESSION_NONE)) == 0)
    throw unsupported_tiff("libtiff lacks its compression");
  if (file.field<uint32_t>(TIFFTAG_IMAGEDEPTH, 1) > 1) throw unsupported_tiff("a page is a volume");
  const bool is_grey = photometric == PHOTOMETRIC_MINISBLACK || photometric == PHOTOMETRIC_MINISWHITE;
  if (is_grey || photometric == PHOTOMETRIC_PALETTE) colours = 1;
  if (photometric == PHOTOMETRIC_SEPARATED) colours = 4;
  uint16_t extras = 0;
  const uint16_t* kinds = nullptr;
  TIFFGetField(file.get(), TIFFTAG_EXTRASAMPLES, &extras, &kinds);
  if (extras > 0) extra_kind = kinds[0];

  const bool keeps_numbers = values == TiffValues::Stored && colours == 1 && samples == 1;
  const std::optional<DType> type = keeps_numbers && is_one_of(bits, 1, 2, 4) ? DType::U8 : tiff_sample_type(file);
  is_plain = type && (is_grey || keeps_numbers || photometric == PHOTOMETRIC_RGB) && samples >= colours;
  if (!is_plain && samples > colours)
    throw unsupported_tiff("it has alpha or further bands, and is not grey or RGB of 8, 16, 32 or 64 bits");
  if (is_plain) dtype = *type;
  channels = is_plain ? samples : (is_grey ? 1 : 3);
}

bool TiffPage::is_picture() const {
  const bool has_alpha = samples == colours + 1 && extra_kind != EXTRASAMPLE_UNSPECIFIED;
  return (dtype == DType::U8 || dtype == DType::U16) && (samples <= colours || has_alpha);
}

std::string TiffPage::describe() const {
  return fmt::format("{} {}", dtype_name(dtype), shape_text({channels, size.height, size.width}));
}

TiffPages list_tiff_pages(TiffFile& file, TiffValues values, int64_t most_pages) {
  const toff_t first = TIFFCurrentDirOffset(file.get());
  TiffPages found;
  int64_t seen = 0;
  do {
    if (++seen > most_pages)
      throw Error(fmt::format("the TIFF file has over {} pages, which is the limit", count_text(most_pages)),
                  "split it");
    const auto kind = file.field<uint32_t>(TIFFTAG_SUBFILETYPE, 0);
    found.has_others |= (kind & FILETYPE_MASK) != 0;
    if ((kind & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK)) != 0) continue;
    const TiffPage& page = found.pages.emplace_back(file, values);
    if (page.size == found.pages[0].size && page.dtype == found.pages[0].dtype) continue;
    throw Error(fmt::format("page {} of the TIFF file is {} and the first is {}, so they cannot be parts of one sample",
                            seen, page.describe(), found.pages[0].describe()),
                "save each page as a file of its own, as tiffsplit does, and keep those that you need");
  } while (file.turn_to_next());
  if (!found.pages.empty()) return found;
  file.turn_to(first);
  return {{TiffPage(file, values)}, true};  // as in a camera's raw file, whose full image lies elsewhere
}

int64_t tiff_working_bytes(const TiffFile& file, const TiffPage& page) {
  const TiffPieces pieces(file, page);
  return pieces.bytes + (page.is_plain ? 0 : 4 * pieces.size.height * page.size.width);
}

void read_tiff_page(TiffFile& file, const TiffPage& page, const Image& image, int64_t first_channel) {
  file.turn_to(page.offset);
  (page.is_plain ? copy_tiff_samples : convert_tiff_pixels)(file, page, image, first_channel);
}

std::optional<double> tiff_no_data(const TiffFile& file) {
  const TIFFField* field = TIFFFindField(file.get(), TIFFTAG_GDAL_NODATA, TIFF_ASCII);
  if (field == nullptr) return std::nullopt;
  const char* text = nullptr;
  if (TIFFFieldPassCount(field) == 0) {
    TIFFGetField(file.get(), TIFFTAG_GDAL_NODATA, &text);
    return parse_number(trim(text == nullptr ? "" : text));
  }
  uint32_t count = 0;  // libtiff gives the length of a tag that it does not know
  if (TIFFGetField(file.get(), TIFFTAG_GDAL_NODATA, &count, &text) == 0 || text == nullptr) return std::nullopt;
  return parse_number(trim(std::string_view(text, strnlen(text, count))));
}

void check_bands_are_whole(const Image& image, double no_data) {
  std::vector<float> values(image.size.width * image.channels);
  for (int64_t y = 0; y < image.size.height; ++y) {
    decode_values(image.dtype(), reinterpret_cast<const std::byte*>(image.row(y)), values);
    if (std::ranges::all_of(values, [&](float value) {
          return std::isfinite(value) && (value == 0 || value != static_cast<float>(no_data));
        }))
      continue;
    throw Error(fmt::format("row {} of the TIFF image has a value that is missing: NaN, infinite{}", y + 1,
                            no_data == 0 ? " or beyond float32" : fmt::format(" or its no-data value, {}", no_data)),
                "fill such pixels, as numpy.nan_to_num and gdal_fillnodata do");
  }
}

}  // namespace convoy
