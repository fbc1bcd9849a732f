#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "base/function_ref.h"
#include "data/image/image.h"

// The image formats that a shard may hold. Decoders read the whole file, and throw Error if any pixel is missing. They
// ignore colour profiles, as Pillow's convert("RGB") does, and give only the first frame of an animation. All these
// functions are thread-safe.

namespace convoy {

enum class ImageFormat : uint8_t { Jpeg, Png, Webp };

/// The format of a file whose first bytes are `start`, if it is JPEG, PNG or WebP.
std::optional<ImageFormat> stored_image_format(std::string_view start);

/// Given an image's upright size, the size to which it will be resized. A decoder may use it to save work.
using ResizedSize = FunctionRef<ImageSize(ImageSize)>;

/// Whether a decoder keeps the alpha channel. Readers of shards drop it, since `shard` has applied it where it counts.
enum class Alpha : uint8_t { Drop, Keep };

Image decode_image(ByteView file, ResizedSize resized, Alpha alpha = Alpha::Drop);

Image decode_jpeg(ByteView file, ResizedSize resized);
Image decode_png(ByteView file, Alpha alpha);
Image decode_webp(ByteView file, Alpha alpha);

/// The colour of each index, as 0xRRGGBB.
using Palette = std::vector<int32_t>;

/// Decodes a PNG as numpy.asarray(PIL.Image.open(file)) does: a 1-bit file gives 0 and 1, and a file with a palette
/// gives its indices and fills `palette`. Only a real alpha channel is kept.
Image decode_png_mask(ByteView file, Palette& palette);

constexpr int64_t kMaxJpegSide = 65'500;

// append_jpeg() and append_png() encode an image onto the end of `output`. They do not record the orientation.

/// `image` must have 8 bits per channel.
void append_jpeg(const Image& image, Bytes& output);
void append_png(const Image& image, Bytes& output);

}  // namespace convoy
