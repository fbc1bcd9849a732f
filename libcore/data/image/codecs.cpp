#include "data/image/codecs.h"

namespace convoy {

std::optional<ImageFormat> stored_image_format(std::string_view start) {
  if (start.starts_with("\xff\xd8\xff")) return ImageFormat::Jpeg;
  if (start.starts_with("\x89PNG")) return ImageFormat::Png;
  if (start.size() >= 12 && start.starts_with("RIFF") && start.substr(8, 4) == "WEBP") return ImageFormat::Webp;
  return std::nullopt;
}

Image decode_image(ByteView file, ResizedSize resized, Alpha alpha) {
  const std::optional<ImageFormat> format = stored_image_format(text_of(file));
  if (!format) throw Error("the image is not a JPEG, PNG or WebP file", "make the data set again");
  if (format == ImageFormat::Jpeg) return decode_jpeg(file, resized);
  return format == ImageFormat::Png ? decode_png(file, alpha) : decode_webp(file, alpha);
}

}  // namespace convoy
