#pragma once

#include <optional>
#include <string_view>

#include "base/function_ref.h"
#include "data/image/image.h"

// The formats that a shard may hold. Decoders read the whole file, and throw Error if any pixel is missing. They ignore
// colour profiles, as Pillow's convert("RGB") does. Of an animation they give the first frame. All is thread-safe.

namespace convoy {

enum class ImageFormat : uint8_t { Jpeg, Png, Webp };

/// The format of a file that starts so, if it is one of these.
std::optional<ImageFormat> stored_image_format(std::string_view start);

/// Given an image's upright size, the size to which it will be resized. A decoder may use it to save work.
using ResizedSize = FunctionRef<ImageSize(ImageSize)>;

/// The alpha of an image in a shard is dropped: `shard` has applied it already, if it was to count.
enum class Alpha : uint8_t { Drop, Keep };

Image decode_image(ByteView file, ResizedSize resized, Alpha alpha = Alpha::Drop);

Image decode_jpeg(ByteView file, ResizedSize resized);
Image decode_png(ByteView file, Alpha alpha);
Image decode_webp(ByteView file, Alpha alpha);

constexpr int64_t kMaxJpegSide = 65'500;

// These add a file to the end of `output`. They do not record the orientation.

/// Of an image that is not deep.
void append_jpeg(const Image& image, Bytes& output);
void append_png(const Image& image, Bytes& output);

}  // namespace convoy
