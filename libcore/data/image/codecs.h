#pragma once

#include <optional>
#include <string_view>

#include "base/function_ref.h"
#include "data/image/image.h"

// The formats that a shard may hold. Decoders read the whole file, and throw Error if any pixel is missing. They drop
// alpha and ignore colour profiles, as Pillow's convert("RGB") does. All is thread-safe.

namespace convoy {

enum class ImageFormat : uint8_t { Jpeg, Png, Webp };

/// The format of a file that starts so, if it is one of these.
std::optional<ImageFormat> stored_image_format(std::string_view start);

/// Given an image's upright size, the size to which it will be resized. A decoder may use it to save work.
using ResizedSize = FunctionRef<ImageSize(ImageSize)>;

Image decode_image(ByteView file, ResizedSize resized);

Image decode_jpeg(ByteView file, ResizedSize resized);
Image decode_png(ByteView file);

/// Of an animation, the first frame.
Image decode_webp(ByteView file);

constexpr int64_t kMaxJpegSide = 65'500;

// These add a file to the end of `output`. They do not record the orientation.

/// Of an image that is not deep.
void append_jpeg(const Image& image, Bytes& output);
void append_png(const Image& image, Bytes& output);

}  // namespace convoy
