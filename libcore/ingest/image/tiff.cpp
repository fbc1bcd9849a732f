#include <tiffio.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <limits>
#include <string>

#include "base/shape.h"
#include "ingest/image/decoders.h"

namespace convoy {
namespace {

constexpr int64_t kMostTiffBufferBytes = 8 * kMaxImagePixels;

/// A TIFF file in memory. It keeps libtiff's first complaint, which would otherwise go to stderr.
class TiffFile {
 public:
  explicit TiffFile(ByteView bytes) : bytes_(bytes) {
    const std::unique_ptr<TIFFOpenOptions, void (*)(TIFFOpenOptions*)> options(TIFFOpenOptionsAlloc(),
                                                                               TIFFOpenOptionsFree);
    if (!options) throw std::bad_alloc();
    TIFFOpenOptionsSetErrorHandlerExtR(options.get(), on_error, this);
    TIFFOpenOptionsSetWarningHandlerExtR(options.get(), on_warning, this);
    TIFFOpenOptionsSetMaxSingleMemAlloc(options.get(), kMostTiffBufferBytes);
    tiff_.reset(TIFFClientOpenExt(
        "image", "rm", this, read, [](thandle_t, void*, tmsize_t) -> tmsize_t { return -1; }, seek,
        [](thandle_t) { return 0; }, [](thandle_t file) -> toff_t { return of(file).bytes_.size(); }, nullptr, nullptr,
        options.get()));
    if (!tiff_) require(false);
    complaint_.clear();  // about tags that it could do without
  }
  TiffFile(const TiffFile&) = delete;
  TiffFile& operator=(const TiffFile&) = delete;

  TIFF* get() const { return tiff_.get(); }

  template <typename Value>
  Value field(uint32_t tag, Value otherwise) const {
    TIFFGetField(get(), tag, &otherwise);
    return otherwise;
  }

  /// Throws Error if a call failed, or libtiff has complained.
  void require(bool succeeded) const {
    if (succeeded && complaint_.empty()) return;
    throw damaged_image("TIFF", complaint_.empty() ? "its data is invalid" : complaint_);
  }

 private:
  static TiffFile& of(void* file) { return *static_cast<TiffFile*>(file); }

  static tmsize_t read(thandle_t handle, void* destination, tmsize_t wanted) {
    TiffFile& file = of(handle);
    const ByteView rest = file.bytes_.subspan(std::min<size_t>(file.position_, file.bytes_.size()));
    const tmsize_t count = std::min<tmsize_t>(wanted, std::ssize(rest));
    std::copy_n(rest.data(), count, static_cast<std::byte*>(destination));
    file.position_ += count;
    return count;
  }

  static toff_t seek(thandle_t handle, toff_t offset, int whence) {
    TiffFile& file = of(handle);
    if (whence == SEEK_CUR) offset += file.position_;
    if (whence == SEEK_END) offset += file.bytes_.size();
    return file.position_ = offset;
  }

  static int on_error(TIFF* /*tiff*/, void* file, const char* /*module*/, const char* format, va_list arguments) {
    std::array<char, 200> message{};
    std::vsnprintf(message.data(), message.size(), format, arguments);
    if (of(file).complaint_.empty()) of(file).complaint_ = message.data();
    return 1;
  }

  /// These codecs only warn of pixels that they make up.
  static int on_warning(TIFF* tiff, void* file, const char* module, const char* format, va_list arguments) {
    const std::string_view name = module == nullptr ? "" : module;
    return name == "JPEGLib" || name.starts_with("Fax") ? on_error(tiff, file, module, format, arguments) : 1;
  }

  ByteView bytes_;
  toff_t position_ = 0;
  std::string complaint_;
  std::unique_ptr<TIFF, void (*)(TIFF*)> tiff_{nullptr, TIFFClose};
};

/// The strips or tiles that the pixels come in.
struct TiffPieces {
  ImageSize size;
  int64_t samples = 1;  // of each pixel in a piece
  int64_t planes = 1;
  int64_t bytes = 0;

  TiffPieces(const TiffFile& file, const Image& image) : samples(file.field<uint16_t>(TIFFTAG_SAMPLESPERPIXEL, 1)) {
    if (TIFFIsTiled(file.get()) != 0) {
      size = {file.field<uint32_t>(TIFFTAG_TILELENGTH, 0), file.field<uint32_t>(TIFFTAG_TILEWIDTH, 0)};
      bytes = TIFFTileSize(file.get());
    } else {
      size = {std::min<int64_t>(file.field<uint32_t>(TIFFTAG_ROWSPERSTRIP, UINT32_MAX), image.size.height),
              image.size.width};
      bytes = TIFFStripSize(file.get());
    }
    check_image_size(size);
    file.require(bytes > 0 && bytes <= kMostTiffBufferBytes);
    if (file.field<uint16_t>(TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG) == PLANARCONFIG_SEPARATE) {
      planes = image.channels;
      samples = 1;
    }
  }
};

bool has_premultiplied_alpha(const TiffFile& file) {
  uint16_t count = 0;
  const uint16_t* kinds = nullptr;
  TIFFGetField(file.get(), TIFFTAG_EXTRASAMPLES, &count, &kinds);
  return count > 0 && kinds[0] == EXTRASAMPLE_ASSOCALPHA;
}

/// Grey or RGB of 8 or 16 bits. libtiff's own conversion would cut them to 8 and multiply them by alpha.
template <typename Value>
void read_tiff_values(const TiffFile& file, Image& image) {
  constexpr uint32_t kWhite = std::numeric_limits<Value>::max();
  const TiffPieces pieces(file, image);
  image.allocate_to_decode(pieces.bytes);
  const std::unique_ptr<Value[]> piece(new Value[pieces.bytes / sizeof(Value)]);
  const int64_t taken = image.channels / pieces.planes;
  const bool is_negative = file.field<uint16_t>(TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_RGB) == PHOTOMETRIC_MINISWHITE;
  const bool divides = pieces.samples > taken && has_premultiplied_alpha(file);

  const auto read_piece = [&](int64_t plane, int64_t top, int64_t left) {
    TIFF* tiff = file.get();
    const int64_t height = std::min(pieces.size.height, image.size.height - top);
    const int64_t width = std::min(pieces.size.width, image.size.width - left);
    const int64_t bytes = TIFFIsTiled(tiff) != 0
                              ? TIFFReadTile(tiff, piece.get(), left, top, 0, plane)
                              : TIFFReadEncodedStrip(tiff, TIFFComputeStrip(tiff, top, plane), piece.get(), -1);
    file.require(bytes >= height * pieces.size.width * pieces.samples * int64_t{sizeof(Value)});
    for (int64_t y = 0; y < height; ++y) {
      const Value* from = piece.get() + y * pieces.size.width * pieces.samples;
      Value* to = reinterpret_cast<Value*>(image.row(top + y)) + left * image.channels + plane;
      for (int64_t x = 0; x < width; ++x, from += pieces.samples) {
        for (int64_t c = 0; c < taken; ++c) {
          const uint32_t value =
              divides && from[taken] > 0 ? std::min(kWhite, from[c] * kWhite / from[taken]) : from[c];
          to[x * image.channels + c] = is_negative ? kWhite - value : value;
        }
      }
    }
  };
  for (int64_t plane = 0; plane < pieces.planes; ++plane) {
    for (int64_t top = 0; top < image.size.height; top += pieces.size.height) {
      for (int64_t left = 0; left < image.size.width; left += pieces.size.width) read_piece(plane, top, left);
    }
  }
}

/// Palettes, CMYK, YCbCr, Lab and depths under 8.
void convert_tiff_pixels(const TiffFile& file, Image& image) {
  const TiffPieces pieces(file, image);
  std::array<char, 1024> reason{};
  TIFFRGBAImage converter{};
  if (TIFFRGBAImageBegin(&converter, file.get(), 1, reason.data()) == 0)
    throw Error(std::string("this kind of TIFF image is not supported: ") + reason.data(), "save it as a PNG");
  const std::unique_ptr<TIFFRGBAImage, void (*)(TIFFRGBAImage*)> ender(&converter, TIFFRGBAImageEnd);
  converter.req_orientation = converter.orientation = ORIENTATION_TOPLEFT;  // as stored

  const int64_t band_pixels = pieces.size.height * image.size.width;
  image.allocate_to_decode(pieces.bytes + 4 * band_pixels);
  const std::unique_ptr<uint32_t[]> band(new uint32_t[std::min(band_pixels, image.size.pixels())]);
  for (int64_t top = 0; top < image.size.height; top += pieces.size.height) {
    const int64_t height = std::min(pieces.size.height, image.size.height - top);
    converter.row_offset = static_cast<int>(top);
    file.require(TIFFRGBAImageGet(&converter, band.get(), image.size.width, height) != 0);
    uint8_t* to = image.row(top);
    for (int64_t i = 0; i < height * image.size.width; ++i) {
      for (int64_t c = 0; c < image.channels; ++c) *to++ = band[i] >> (8 * c);
    }
  }
}

}  // namespace

Image decode_tiff(ByteView file) {
  const TiffFile tiff(file);
  const auto colours = tiff.field<uint16_t>(TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
  const auto compression = tiff.field<uint16_t>(TIFFTAG_COMPRESSION, COMPRESSION_NONE);
  const auto bits = tiff.field<uint16_t>(TIFFTAG_BITSPERSAMPLE, 1);
  const auto samples = tiff.field<uint16_t>(TIFFTAG_SAMPLESPERPIXEL, 1);
  const auto number_kind = tiff.field<uint16_t>(TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_UINT);
  if (bits > 16 || (number_kind != SAMPLEFORMAT_UINT && number_kind != SAMPLEFORMAT_VOID)) {
    throw Error("the TIFF image holds floats, signed numbers or more than 16 bits, which have no fixed black and white",
                "save it with 8 or 16 unsigned bits, or shard the values as a .npy array");
  }
  if (TIFFIsCODECConfigured(compression) == 0)
    throw Error("the TIFF image has a compression that is not supported", "save it as a PNG");

  const bool is_grey = colours == PHOTOMETRIC_MINISBLACK || colours == PHOTOMETRIC_MINISWHITE;
  if (is_grey && samples > 2) {
    throw Error("the TIFF image has " + std::to_string(samples) + " bands that are not marked as colours",
                "save it as RGB, or shard the values as a .npy array");
  }
  const bool is_plain = (is_grey || (colours == PHOTOMETRIC_RGB && samples >= 3)) && (bits == 8 || bits == 16);
  Image image{.size = {tiff.field<uint32_t>(TIFFTAG_IMAGELENGTH, 0), tiff.field<uint32_t>(TIFFTAG_IMAGEWIDTH, 0)},
              .channels = is_grey ? 1 : 3,
              .is_deep = is_plain && bits == 16,
              .is_lossy = bits == 8 && (compression == COMPRESSION_JPEG || compression == COMPRESSION_OJPEG),
              .orientation = {tiff.field<uint16_t>(TIFFTAG_ORIENTATION, ORIENTATION_TOPLEFT)}};
  check_image_size(image.size);
  if (image.is_deep) {
    read_tiff_values<uint16_t>(tiff, image);
  } else if (is_plain) {
    read_tiff_values<uint8_t>(tiff, image);
  } else {
    convert_tiff_pixels(tiff, image);
  }
  return image;
}

}  // namespace convoy
