#include "ingest/image/image_sample.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <vector>

#include "data/format/schema.h"
#include "data/image/codecs.h"
#include "data/image/resample.h"
#include "ingest/image/decoders.h"
#include "ingest/image/transparency.h"
#include "ingest/volume/volume.h"

namespace convoy {
namespace {

/// Sums that run side by side, so that the loop vectorises. Each lane meets only one channel.
template <typename Value, typename Sum>
struct PixelLanes {
  static constexpr int64_t kLanes = 48;
  static constexpr int64_t kMostValues = kLanes << 16;  // before a Sum could overflow

  std::array<Sum, kLanes> sums{};
  std::array<Sum, kLanes> squares{};
  std::array<Value, kLanes> lows{};
  std::array<Value, kLanes> highs{};

  PixelLanes(const Value* __restrict values, int64_t count) {
    lows.fill(std::numeric_limits<Value>::max());
    const auto add = [&](int64_t lane, Value value) {
      sums[lane] += value;
      squares[lane] += Sum{value} * value;
      lows[lane] = std::min(lows[lane], value);
      highs[lane] = std::max(highs[lane], value);
    };
    int64_t first = 0;
    for (; first + kLanes <= count; first += kLanes) {
      for (int64_t lane = 0; lane < kLanes; ++lane) add(lane, values[first + lane]);
    }
    for (int64_t lane = 0; lane < count % kLanes; ++lane) add(lane, values[first + lane]);
  }
};

template <typename Value, typename Sum>
ImageSummary summarise_pixels(const Image& image, double scale) {
  using Lanes = PixelLanes<Value, Sum>;
  struct Totals {
    uint64_t sum = 0;
    uint64_t squares = 0;
    Value low = std::numeric_limits<Value>::max();
    Value high = 0;
  };
  std::array<Totals, 3> totals{};
  const auto* values = reinterpret_cast<const Value*>(image.row(0));
  const int64_t count = image.size.pixels() * image.channels;
  for (int64_t first = 0; first < count; first += Lanes::kMostValues) {
    const Lanes lanes(values + first, std::min(Lanes::kMostValues, count - first));
    for (int64_t lane = 0; lane < Lanes::kLanes; ++lane) {
      Totals& total = totals[lane % image.channels];
      total = {total.sum + lanes.sums[lane], total.squares + lanes.squares[lane], std::min(total.low, lanes.lows[lane]),
               std::max(total.high, lanes.highs[lane])};
    }
  }

  const ImageSize size = image.upright_size();
  const auto pixels = static_cast<double>(size.pixels());
  ImageSummary summary{static_cast<uint32_t>(size.height), static_cast<uint32_t>(size.width)};
  for (int64_t c = 0; c < 3; ++c) {
    const Totals& total = totals[c % image.channels];
    const double mean = static_cast<double>(total.sum) / pixels;
    const double variance = std::max(0.0, static_cast<double>(total.squares) / pixels - mean * mean);
    summary.channels[c] = {static_cast<float>(mean / scale), static_cast<float>(variance / (scale * scale)),
                           static_cast<float>(total.low / scale), static_cast<float>(total.high / scale)};
  }
  return summary;
}

/// Whether a picture of 16 bits stays in the lower half of its range, and was not made from one of 8 bits.
bool is_dim_picture(const Image& image) {
  const std::span values(reinterpret_cast<const uint16_t*>(image.row(0)), image.size.pixels() * image.channels);
  return std::ranges::all_of(values, [](uint16_t value) { return value <= INT16_MAX; }) &&
         std::ranges::any_of(values, [](uint16_t value) { return value % static_cast<int>(kDeepScale) != 0; });
}

/// `size` is that of the sample. `file` is empty unless it is in a format that a shard may hold.
ImageSample sample_of_picture(Image image, ImageSize size, ByteView file, Pictures pictures) {
  ImageSample sample{.facts = {.dtype = image.dtype()}};
  ImageFacts& facts = sample.facts;
  facts.was_transparent = image.has_alpha() && flatten_alpha(image);
  facts.is_dim = image.is_16_bit && is_dim_picture(image);
  facts.shape = {image.channels, size.height, size.width};
  const bool is_resized = size != image.upright_size();
  const bool keeps_file = !is_resized && !facts.was_transparent && !file.empty() && pictures == Pictures::Files;
  if (is_resized || (!keeps_file && image.orientation.tag != 1)) image = resize_image(image, size);

  const double scale = image.is_16_bit ? kDeepScale : 1;
  const ImageSummary summary = image.is_16_bit ? summarise_pixels<uint16_t, uint64_t>(image, scale)
                                               : summarise_pixels<uint8_t, uint32_t>(image, scale);
  facts.least = std::round(scale * std::ranges::min(summary.channels, {}, &ImageSummary::Channel::min).min);
  facts.most = std::round(scale * std::ranges::max(summary.channels, {}, &ImageSummary::Channel::max).max);
  if (pictures == Pictures::Values) return {upright_values(image), facts};
  append_value(sample.input, summary);
  if (keeps_file) {
    sample.input.resize(sizeof(ImageSummary) + file.size());
    std::ranges::copy(file, sample.input.begin() + sizeof(ImageSummary));
  } else if (is_resized && image.is_lossy && !facts.was_transparent &&
             std::max(size.height, size.width) <= kMaxJpegSide) {
    append_jpeg(image, sample.input);
  } else {
    append_png(image, sample.input);
  }
  return sample;
}

/// The values are kept exactly unless `resized` is set. They then become floats, even if the size is unchanged, so that
/// all samples have one type.
ImageSample sample_of_bands(const Image& image, std::optional<ImageSize> resized) {
  const ImageSize size = resized.value_or(image.upright_size());
  ImageSample sample{upright_values(image),
                     {.is_picture = false,
                      .dtype = resized ? DType::F32 : image.dtype(),
                      .shape = {image.channels, size.height, size.width}}};
  InputForm{.shape = sample.facts.shape, .dtype = sample.facts.dtype}.check();
  std::vector<float> values(image.size.pixels() * image.channels);
  decode_values(image.dtype(), sample.input.data(), values);
  const auto [least, most] = std::ranges::minmax(values);
  sample.facts.least = least;
  sample.facts.most = most;
  if (resized) {
    sample.input.resize(element_count(sample.facts.shape) * sizeof(float));
    resample(values, image.upright_size(), Framing::whole(size), image.channels,
             reinterpret_cast<float*>(sample.input.data()));
  }
  return sample;
}

}  // namespace

bool starts_like_image(std::string_view start) {
  return stored_image_format(start) || starts_like_tiff(start) || starts_like_bmp(start) || starts_like_nifti(start);
}

Image decode_any_image(ByteView file, ResizedSize resized) try {
  if (stored_image_format(text_of(file))) return decode_image(file, resized, Alpha::Keep);
  if (starts_like_tiff(text_of(file))) return decode_tiff(file);
  if (starts_like_bmp(text_of(file))) return decode_bmp(file);
  if (file.empty()) throw Error("the file is empty", "replace the file or remove it");
  throw Error("the file is not a JPEG, PNG, WebP, TIFF or BMP image, or a NIfTI volume",
              "convert it to one of those, or remove it");
} catch (const std::bad_alloc&) {
  // Most formats can pack any number of plain pixels in a few bytes, so only decoding shows whether the size is true.
  throw Error("the size that the image claims needs more memory than this job may have",
              "if the file is sound, scale it down or ask for more memory");
}

Bytes turn_values(ByteView pixels, ImageSize size, Orientation turn) {
  Bytes values(pixels.begin(), pixels.end());
  const int64_t pixel_bytes = std::ssize(pixels) / size.pixels();
  const std::byte* stored = pixels.data();
  for (int64_t y = 0; y < size.height && turns_pixels(turn); ++y) {
    const int64_t row = turn.flips_rows() ? size.height - 1 - y : y;
    for (int64_t x = 0; x < size.width; ++x, stored += pixel_bytes) {
      const int64_t column = turn.flips_columns() ? size.width - 1 - x : x;
      const int64_t place = turn.transposes() ? column * size.height + row : row * size.width + column;
      std::copy_n(stored, pixel_bytes, &values[place * pixel_bytes]);
    }
  }
  return values;
}

Bytes upright_values(const Image& image) {
  return turn_values(std::as_bytes(std::span(image.row(0), image.size.height * image.row_bytes())), image.size,
                     image.orientation);
}

ImageSample make_image_sample(ByteView file, int64_t resize, Pictures pictures) {
  const auto resized = [&](ImageSize size) {
    if (resize == 0) return size;
    try {
      check_image_size({resize, resize});
      check_image_size(with_shorter_side(size, resize));
    } catch (const Error& error) {
      throw Error(std::string("after --resize, ") + error.what(), "give a smaller --resize");
    }
    return with_shorter_side(size, resize);
  };
  Image image = decode_any_image(file, resized);
  const ImageSize size = resized(image.upright_size());
  const bool has_further_frames = image.has_further_frames;
  const ImageSize full_size = image.upright_size();
  // The rows of a BMP file run upwards, which is no tag that a program could overlook.
  const Orientation orientation = starts_like_bmp(text_of(file)) ? Orientation() : image.orientation;
  ImageSample sample =
      image.band_type
          ? sample_of_bands(image, resize > 0 ? std::optional(size) : std::nullopt)
          : sample_of_picture(std::move(image), size, stored_image_format(text_of(file)) ? file : ByteView(), pictures);
  sample.facts.has_further_frames = has_further_frames;
  sample.facts.full_size = full_size;
  sample.facts.orientation = orientation;
  return sample;
}

}  // namespace convoy
