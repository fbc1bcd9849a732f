#include <webp/decode.h>

#include <algorithm>

#include "data/image/codecs.h"

namespace convoy {
namespace {

constexpr size_t kWebpFrameHeaderBytes = 16;
constexpr int kLosslessWebp = 2;

/// The contents of the chunk of that name that comes after `skipped` others, or nothing.
ByteView webp_chunk(ByteView file, std::string_view name, int skipped = 0) {
  for (size_t at = 12; at + 8 <= file.size();) {
    const size_t length = load<uint32_t>(file.data() + at + 4);
    if (length > file.size() - at - 8) break;
    if (text_of(file.subspan(at, 4)) == name && skipped-- == 0) return file.subspan(at + 8, length);
    at += 8 + length + length % 2;
  }
  return {};
}

void check_webp_status(VP8StatusCode status) {
  if (status == VP8_STATUS_OK) return;
  if (status == VP8_STATUS_OUT_OF_MEMORY) throw std::bad_alloc();
  throw damaged_image("WebP", status == VP8_STATUS_NOT_ENOUGH_DATA ? "the file ends early" : "its data is invalid");
}

WebPBitstreamFeatures webp_features(ByteView data) {
  WebPBitstreamFeatures features{};
  check_webp_status(WebPGetFeatures(reinterpret_cast<const uint8_t*>(data.data()), data.size(), &features));
  return features;
}

}  // namespace

Image decode_webp(ByteView file, Alpha alpha) {
  if (file.size() < size_t{8} + load<uint32_t>(file.data() + 4)) check_webp_status(VP8_STATUS_NOT_ENOUGH_DATA);
  const WebPBitstreamFeatures canvas = webp_features(file);
  ByteView data = file;
  int64_t left = 0;
  int64_t top = 0;
  if (canvas.has_animation != 0) {
    const ByteView chunk = webp_chunk(file, "ANMF");
    if (chunk.size() < kWebpFrameHeaderBytes) throw damaged_image("WebP", "it has no frames");
    left = int64_t{2} * (load<uint32_t>(chunk.data()) & 0xffffff);
    top = int64_t{2} * (load<uint32_t>(chunk.data() + 3) & 0xffffff);
    data = chunk.subspan(kWebpFrameHeaderBytes);
  }
  const WebPBitstreamFeatures frame = webp_features(data);
  if (left + frame.width > canvas.width || top + frame.height > canvas.height)
    throw damaged_image("WebP", "its first frame lies outside it");

  Image image{.size = {canvas.height, canvas.width},
              .channels = canvas.has_alpha != 0 && alpha == Alpha::Keep ? 4 : 3,
              .is_lossy = frame.format != kLosslessWebp,
              .orientation = exif_orientation(webp_chunk(file, "EXIF")),
              .has_further_frames = !webp_chunk(file, "ANMF", 1).empty()};
  image.allocate_to_decode(image.is_lossy ? 0 : 4 * image.size.pixels());
  uint8_t* end = image.row(image.size.height);
  if (canvas.has_animation != 0) std::fill(image.row(0), end, 0);

  WebPDecoderConfig config{};
  ensure(WebPInitDecoderConfig(&config) != 0, "libwebp matches its header");
  uint8_t* first = image.row(top) + image.channels * left;
  config.output.colorspace = image.has_alpha() ? MODE_RGBA : MODE_RGB;
  config.output.is_external_memory = 1;
  config.output.u.RGBA = {first, static_cast<int>(image.row_bytes()), static_cast<size_t>(end - first)};
  check_webp_status(WebPDecode(reinterpret_cast<const uint8_t*>(data.data()), data.size(), &config));
  return image;
}

}  // namespace convoy
