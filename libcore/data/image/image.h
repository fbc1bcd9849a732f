#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "base/bytes.h"
#include "base/dtype.h"
#include "base/error.h"

namespace convoy {

/// The most pixels in an image, chosen to be above the 200 megapixels of the largest phone cameras.
constexpr int64_t kMaxImagePixels = 250'000'000;
constexpr int64_t kMaxImageSide = 1'000'000;

/// Divides a 16-bit value down to the scale from 0 to 255.
constexpr float kDeepScale = 257;

struct ImageSize {
  int64_t height = 0;
  int64_t width = 0;

  int64_t pixels() const { return height * width; }
  bool operator==(const ImageSize&) const = default;
};

/// Throws Error if `size` has no pixels, or exceeds kMaxImagePixels or kMaxImageSide.
void check_image_size(ImageSize size);

/// The Error "the `format` image is damaged or cut short: `reason`".
Error damaged_image(std::string_view format, std::string_view reason);

/// The EXIF and TIFF orientation tag, which says how to turn stored pixels upright. Tags outside 2 to 8 change nothing.
struct Orientation {
  int tag = 1;

  // The stored image is flipped first, and then transposed.
  bool flips_rows() const { return tag == 3 || tag == 4 || tag == 6 || tag == 7; }
  bool flips_columns() const { return tag == 2 || tag == 3 || tag == 7 || tag == 8; }
  bool transposes() const { return tag >= 5 && tag <= 8; }

  ImageSize turn(ImageSize size) const { return transposes() ? ImageSize{size.width, size.height} : size; }
};

/// Reads the orientation from an EXIF block, with or without its "Exif" prefix. An unreadable block means upright.
Orientation exif_orientation(ByteView exif);

/// A DecodingShare reserves part of a process-wide memory budget for decoding images, so that memory does not grow with
/// the number of threads. take_decoding_share() blocks until there is room or no other share is held, so a thread that
/// takes a second share may deadlock.
struct ReturnDecodingShare {
  void operator()(const int64_t* bytes) const;
};
using DecodingShare = std::unique_ptr<const int64_t, ReturnDecodingShare>;
DecodingShare take_decoding_share(int64_t bytes);

/// Pixels in their stored orientation, with the channel varying fastest. A picture is grey or RGB, and may have alpha
/// as a further channel.
struct Image {
  ImageSize size;
  int64_t channels = 3;
  bool is_16_bit = false;  ///< values are uint16_t, and otherwise uint8_t
  bool is_lossy = false;
  Orientation orientation;
  bool has_further_frames = false;  ///< the file holds more images than this one

  /// Set only if the channels are measured bands rather than colours. There may be any number of them, of this type.
  std::optional<DType> band_type;

  /// The size in the file. The decoder may have shrunk it: `size` is `full_size` divided by `reduction`, rounded up.
  ImageSize full_size;
  int64_t reduction = 1;

  DecodingShare share;
  std::unique_ptr<uint8_t[]> bytes;

  DType dtype() const { return band_type.value_or(is_16_bit ? DType::U16 : DType::U8); }
  bool has_alpha() const { return !band_type && channels % 2 == 0; }
  int64_t pixel_bytes() const { return channels * size_of(dtype()); }
  int64_t row_bytes() const { return size.width * pixel_bytes(); }
  uint8_t* row(int64_t index) const { return bytes.get() + index * row_bytes(); }
  ImageSize upright_size() const { return orientation.turn(full_size); }

  /// Leaves the pixels unwritten, so a size that a file merely claims takes no real memory.
  void allocate() { bytes.reset(new uint8_t[size.height * row_bytes()]); }

  /// For decoders: checks the size, takes a DecodingShare for the pixels and `working_bytes`, and allocates the pixels.
  void allocate_to_decode(int64_t working_bytes = 0);
};

}  // namespace convoy
