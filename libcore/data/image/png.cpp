#include <png.h>

#include <array>
#include <csetjmp>
#include <cstdio>

#include "data/image/codecs.h"

namespace convoy {
namespace {

/// Higher levels take several times as long, for a few percent.
constexpr int kPngCompressionLevel = 3;

/// Owns libpng's state, and turns its failures into an Error.
class PngCodec {
 public:
  enum class Mode : uint8_t { Read, Write };

  explicit PngCodec(Mode mode) : mode_(mode) {
    const auto create = mode == Mode::Read ? png_create_read_struct : png_create_write_struct;
    png = create(PNG_LIBPNG_VER_STRING, this, fail, [](png_structp, png_const_charp) {});
    info = png_create_info_struct(png);
    if (info != nullptr) return;
    destroy();
    throw std::bad_alloc();
  }
  ~PngCodec() { destroy(); }
  PngCodec(const PngCodec&) = delete;
  PngCodec& operator=(const PngCodec&) = delete;

  /// A failure jumps out of `calls`, which must therefore hold nothing that has a destructor.
  void run(FunctionRef<void()> calls) {
    if (setjmp(png_jmpbuf(png)) != 0) throw damaged_image("PNG", message_.data());
    calls();
  }

  png_structp png = nullptr;
  png_infop info = nullptr;

 private:
  static void fail(png_structp state, png_const_charp message) {
    auto& kept = static_cast<PngCodec*>(png_get_error_ptr(state))->message_;
    std::snprintf(kept.data(), kept.size(), "%s", message);
    png_longjmp(state, 1);
  }

  void destroy() {
    if (mode_ == Mode::Read) {
      png_destroy_read_struct(&png, &info, nullptr);
    } else {
      png_destroy_write_struct(&png, &info);
    }
  }

  Mode mode_;
  std::array<char, 200> message_{};
};

void read_png_bytes(png_structp png, png_bytep destination, size_t count) {
  ByteView& rest = *static_cast<ByteView*>(png_get_io_ptr(png));
  if (count > rest.size()) png_error(png, "the file ends early");
  std::memcpy(destination, rest.data(), count);
  rest = rest.subspan(count);
}

void write_png_bytes(png_structp png, png_bytep source, size_t count) {
  append(*static_cast<Bytes*>(png_get_io_ptr(png)), std::as_bytes(std::span(source, count)));
}

/// The contents of the first chunk of that name, or nothing.
ByteView png_chunk(ByteView file, std::string_view name) {
  for (size_t at = 8; at + 12 <= file.size();) {
    const size_t length = png_get_uint_32(reinterpret_cast<png_const_bytep>(file.data() + at));
    if (length > file.size() - at - 12) break;
    if (text_of(file.subspan(at + 4, 4)) == name) return file.subspan(at + 8, length);
    at += length + 12;
  }
  return {};
}

/// `palette` is null unless the file is a mask.
Image read_png(ByteView file, Alpha alpha, Palette* palette) {
  constexpr int64_t kMostDeflateGrowth = 1032;
  const int64_t file_bytes = std::ssize(file);
  const ByteView colour_map = png_chunk(file, "PLTE");
  Image image{.orientation = exif_orientation(png_chunk(file, "eXIf")),
              .has_further_frames = !png_chunk(file, "fdAT").empty()};
  PngCodec codec(PngCodec::Mode::Read);
  png_structp png = codec.png;
  codec.run([&] {
    png_set_read_fn(png, &file, read_png_bytes);
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);             // check_image_size() has a better message
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);  // skips text and profiles unread
    png_read_info(png, codec.info);
  });
  image.size = {png_get_image_height(png, codec.info), png_get_image_width(png, codec.info)};
  const int colours = png_get_color_type(png, codec.info);
  const bool is_mask = palette != nullptr;
  const bool has_indices = is_mask && colours == PNG_COLOR_TYPE_PALETTE;
  const bool keeps_numbers = has_indices || (is_mask && png_get_bit_depth(png, codec.info) == 1);
  const bool has_alpha =
      (colours & PNG_COLOR_MASK_ALPHA) != 0 || (!is_mask && png_get_valid(png, codec.info, PNG_INFO_tRNS) != 0);
  const bool has_colour = (colours & PNG_COLOR_MASK_COLOR) != 0 && !has_indices;
  image.channels = (has_colour ? 3 : 1) + (has_alpha && alpha == Alpha::Keep ? 1 : 0);
  for (size_t at = 0; has_indices && at + 3 <= colour_map.size(); at += 3) {
    const auto* colour = reinterpret_cast<const uint8_t*>(&colour_map[at]);
    palette->push_back(colour[0] << 16 | colour[1] << 8 | colour[2]);
  }
  image.is_16_bit = png_get_bit_depth(png, codec.info) == 16;
  check_image_size(image.size);
  const int64_t bits = image.size.pixels() * png_get_channels(png, codec.info) * png_get_bit_depth(png, codec.info);
  if (bits / 8 > kMostDeflateGrowth * file_bytes) throw damaged_image("PNG", "the file is too small for its size");
  image.allocate_to_decode();
  codec.run([&] {
    (keeps_numbers ? png_set_packing : png_set_expand)(png);
    if (!image.has_alpha()) png_set_strip_alpha(png);
    png_set_swap(png);
    const int passes = png_set_interlace_handling(png);
    png_read_update_info(png, codec.info);
    ensure(static_cast<int64_t>(png_get_rowbytes(png, codec.info)) == image.row_bytes(), "libpng gives our channels");
    for (int pass = 0; pass < passes; ++pass) {
      for (int64_t y = 0; y < image.size.height; ++y) png_read_row(png, image.row(y), nullptr);
    }
    png_read_end(png, nullptr);
  });
  return image;
}

}  // namespace

Image decode_png(ByteView file, Alpha alpha) { return read_png(file, alpha, nullptr); }

Image decode_png_mask(ByteView file, Palette& palette) { return read_png(file, Alpha::Keep, &palette); }

void append_png(const Image& image, Bytes& output) {
  PngCodec codec(PngCodec::Mode::Write);
  png_structp png = codec.png;
  codec.run([&] {
    png_set_write_fn(png, &output, write_png_bytes, [](png_structp) {});
    png_set_IHDR(png, codec.info, image.size.width, image.size.height, image.is_16_bit ? 16 : 8,
                 image.channels == 1 ? PNG_COLOR_TYPE_GRAY : PNG_COLOR_TYPE_RGB, PNG_INTERLACE_NONE,
                 PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    png_set_compression_level(png, kPngCompressionLevel);
    png_write_info(png, codec.info);
    png_set_swap(png);
    for (int64_t y = 0; y < image.size.height; ++y) png_write_row(png, image.row(y));
    png_write_end(png, nullptr);
  });
}

}  // namespace convoy
