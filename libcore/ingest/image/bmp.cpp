#include <algorithm>
#include <array>
#include <bit>
#include <vector>

#include "base/shape.h"
#include "ingest/image/decoders.h"

namespace convoy {
namespace {

constexpr int64_t kBmpFileHeaderBytes = 14;
constexpr int64_t kOldBmpHeaderBytes = 12;
constexpr int64_t kUsualBmpHeaderBytes = 40;
constexpr int64_t kBmpAlphaMaskOffset = 52;  // in the header, if that is long enough

enum class BmpCoding : uint8_t { Plain, Runs8, Runs4, Masks };
using BmpColour = std::array<uint8_t, 3>;

const uint8_t* bmp_bytes(ByteView file, int64_t at, int64_t count) {
  if (at + count > std::ssize(file)) throw damaged_image("BMP", "the file ends early");
  return reinterpret_cast<const uint8_t*>(file.data()) + at;
}

template <typename Number>
int64_t bmp_number(ByteView file, int64_t at) {
  return load<Number>(reinterpret_cast<const std::byte*>(bmp_bytes(file, at, sizeof(Number))));
}

struct BmpHeader {
  ImageSize size;
  bool is_top_down = false;
  int64_t bits = 0;
  BmpCoding coding = BmpCoding::Plain;
  int64_t data_offset = 0;
  std::vector<uint32_t> masks{0xff0000, 0xff00, 0xff};  // of red, green, blue and perhaps alpha
  std::vector<BmpColour> palette;

  bool is_grey() const {
    return bits <= 8 && std::ranges::all_of(palette, [](BmpColour c) { return c[0] == c[1] && c[1] == c[2]; });
  }
};

BmpHeader read_bmp_header(ByteView file) {
  const int64_t header_bytes = bmp_number<uint32_t>(file, kBmpFileHeaderBytes);
  const bool is_old = header_bytes == kOldBmpHeaderBytes;
  const int64_t height = is_old ? bmp_number<uint16_t>(file, 20) : bmp_number<int32_t>(file, 22);
  BmpHeader header{.size = {std::abs(height), is_old ? bmp_number<uint16_t>(file, 18) : bmp_number<int32_t>(file, 18)},
                   .is_top_down = height < 0,
                   .bits = bmp_number<uint16_t>(file, is_old ? 24 : 28),
                   .data_offset = bmp_number<uint32_t>(file, 10)};
  const int64_t bits = header.bits;
  const int64_t coding = is_old ? 0 : bmp_number<uint32_t>(file, 30);
  const std::array<bool, 4> fits_coding{bits == 24 || (bits <= 32 && std::has_single_bit<uint64_t>(bits)), bits == 8,
                                        bits == 4, bits == 16 || bits == 24 || bits == 32};
  if (coding >= std::ssize(fits_coding) || !fits_coding[coding])
    throw Error("the BMP image has a depth or compression that is not supported", "save it as a PNG");
  header.coding = static_cast<BmpCoding>(coding);

  if (bits == 16) header.masks = {0x7c00, 0x3e0, 0x1f};
  for (int64_t c = 0; c < 3 && header.coding == BmpCoding::Masks; ++c) {
    header.masks[c] = bmp_number<uint32_t>(file, kBmpFileHeaderBytes + kUsualBmpHeaderBytes + 4 * c);
    if (header.masks[c] == 0) throw damaged_image("BMP", "a colour has no bits");
  }
  // The fourth byte of a plain pixel is meant to be 0, but Pillow and others keep alpha there.
  uint32_t alpha_mask = bits == 32 && header.coding == BmpCoding::Plain ? 0xff000000 : 0;
  if (header.coding == BmpCoding::Masks && header_bytes > kBmpAlphaMaskOffset)
    alpha_mask = bmp_number<uint32_t>(file, kBmpFileHeaderBytes + kBmpAlphaMaskOffset);
  if (alpha_mask != 0) header.masks.push_back(alpha_mask);

  int64_t at = kBmpFileHeaderBytes + header_bytes;
  const int64_t listed = is_old ? 0 : bmp_number<uint32_t>(file, 46);
  const int64_t colours = bits > 8 ? 0 : std::min(listed == 0 ? 256 : listed, int64_t{1} << bits);
  for (int64_t i = 0; i < colours; ++i, at += is_old ? 3 : 4) {
    const uint8_t* entry = bmp_bytes(file, at, 3);
    header.palette.push_back({entry[2], entry[1], entry[0]});
  }
  header.data_offset = std::max(header.data_offset, at);  // some writers do not count the palette
  return header;
}

void put_bmp_colour(const BmpHeader& header, size_t index, const Image& image, int64_t y, int64_t x) {
  if (index >= header.palette.size()) throw damaged_image("BMP", "a pixel's colour is not in the palette");
  std::copy_n(header.palette[index].begin(), image.channels, image.row(y) + x * image.channels);
}

void read_bmp_row(const BmpHeader& header, const uint8_t* source, const Image& image, int64_t y) {
  const int64_t bytes = header.bits / 8;
  for (int64_t x = 0; x < image.size.width; ++x) {
    if (header.bits <= 8) {
      put_bmp_colour(header, packed_index(source, x, header.bits), image, y, x);
      continue;
    }
    uint32_t pixel = 0;
    for (int64_t i = 0; i < bytes; ++i) pixel |= uint32_t{source[x * bytes + i]} << (8 * i);
    for (int64_t c = 0; c < image.channels; ++c) {
      const int shift = std::countr_zero(header.masks[c]);
      const uint64_t most = header.masks[c] >> shift;
      const uint64_t value = pixel >> shift & most;
      image.row(y)[image.channels * x + c] = most == 255 ? value : value * 255 / most;
    }
  }
}

/// Pixels that the runs skip have the palette's first colour.
void read_bmp_runs(ByteView file, const BmpHeader& header, const Image& image) {
  int64_t y = 0;
  int64_t x = 0;
  const auto put = [&](size_t index) {
    if (x < image.size.width && y < image.size.height) put_bmp_colour(header, index, image, y, x);
    ++x;
  };
  const auto skip_to = [&](int64_t row, int64_t column) {
    for (; y < std::min(row, image.size.height); ++y, x = 0) {
      while (x < image.size.width) put(0);
    }
    while (x < std::min(column, image.size.width)) put(0);
  };
  for (int64_t at = header.data_offset; y < image.size.height;) {
    const uint8_t* code = bmp_bytes(file, at, 2);
    at += 2;
    if (code[0] > 0) {
      for (int i = 0; i < code[0]; ++i) put(packed_index(code + 1, i % (8 / header.bits), header.bits));
    } else if (code[1] <= 1) {
      skip_to(code[1] == 0 ? y + 1 : image.size.height, 0);
    } else if (code[1] == 2) {
      const uint8_t* offset = bmp_bytes(file, at, 2);
      at += 2;
      skip_to(y + offset[1], x + offset[0]);
    } else {
      const int64_t bytes = 2 * ceil_div(code[1] * header.bits, 16);
      const uint8_t* indices = bmp_bytes(file, at, bytes);
      at += bytes;
      for (int i = 0; i < code[1]; ++i) put(packed_index(indices, i, header.bits));
    }
  }
}

Image read_bmp_pixels(ByteView file, const BmpHeader& header) {
  constexpr Orientation kBottomUp{4};
  Image image{.size = header.size,
              .channels = header.is_grey() ? 1 : std::ssize(header.masks),
              .orientation = header.is_top_down ? Orientation{} : kBottomUp};
  check_image_size(image.size);
  if (header.coding == BmpCoding::Runs8 || header.coding == BmpCoding::Runs4) {
    image.allocate_to_decode();
    read_bmp_runs(file, header, image);
    return image;
  }
  const int64_t used = ceil_div(image.size.width * header.bits, 8);
  const int64_t pitch = round_up(used, 4);
  const uint8_t* rows = bmp_bytes(file, header.data_offset, (image.size.height - 1) * pitch + used);
  image.allocate_to_decode();
  for (int64_t y = 0; y < image.size.height; ++y) read_bmp_row(header, rows + y * pitch, image, y);
  return image;
}

}  // namespace

bool starts_like_bmp(std::string_view start) {
  // Text can start with "BM" too, but is not followed by one of these header sizes.
  constexpr std::array<uint32_t, 7> kHeaderSizes{12, 40, 52, 56, 64, 108, 124};
  return start.starts_with("BM") && std::ssize(start) >= kBmpFileHeaderBytes + 4 &&
         std::ranges::count(kHeaderSizes, load<uint32_t>(bytes_of(start).data() + kBmpFileHeaderBytes)) > 0;
}

Image decode_bmp(ByteView file) { return read_bmp_pixels(file, read_bmp_header(file)); }

Image decode_bmp_mask(ByteView file, Palette& palette) {
  BmpHeader header = read_bmp_header(file);
  for (size_t index = 0; index < header.palette.size(); ++index) {
    BmpColour& colour = header.palette[index];
    palette.push_back(colour[0] << 16 | colour[1] << 8 | colour[2]);
    colour.fill(index);
  }
  return read_bmp_pixels(file, header);
}

}  // namespace convoy
