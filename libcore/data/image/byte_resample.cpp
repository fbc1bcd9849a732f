#include "data/image/byte_resample.h"

#include <array>

#include "data/image/axis_filter.h"
#include "data/image/resample.h"

namespace convoy {
namespace {

// A sliver of an image may be enlarged to any length.
constexpr int64_t kLongestSearchedSide = 1 << 16;

/// An AxisFilter in fixed point.
struct ByteFilter {
  ByteFilter(int64_t stored, int64_t resized, Range taken, ResizeFilter kind, ResizeArithmetic arithmetic)
      : exact({0, stored}, 1, resized, taken, kind) {
    if (arithmetic == ResizeArithmetic::Torchvision) {
      // Its weights have 16 bits, and the largest along the whole side sets their unit.
      const Range all{0, std::min(resized, kLongestSearchedSide)};
      const double largest = std::ranges::max(AxisFilter<double>({0, stored}, 1, resized, all, kind).weights);
      while (std::llround(std::ldexp(largest, bits)) > INT16_MAX) --bits;
    }
    for (const double weight : exact.weights)
      weights.push_back(static_cast<int32_t>(std::lround(std::ldexp(weight, bits))));
  }

  const int32_t* weights_of(int64_t index) const { return weights.data() + index * exact.stride; }
  uint8_t rounded(int32_t sum) const { return std::clamp((sum + (1 << (bits - 1))) >> bits, 0, 255); }

  AxisFilter<double> exact;
  int bits = 22;
  std::vector<int32_t> weights;
};

template <int64_t Channels>
void blend_bytes_across(const uint8_t* row, const ByteFilter& filter, uint8_t* result) {
  for (int64_t x = 0; x < std::ssize(filter.exact.sources); ++x) {
    const Range taps = filter.exact.sources[x];
    const int32_t* weights = filter.weights_of(x);
    std::array<int32_t, Channels> sums{};
    for (int64_t tap = 0; tap < taps.size(); ++tap) {
      for (int64_t c = 0; c < Channels; ++c) sums[c] += weights[tap] * row[(taps.begin + tap) * Channels + c];
    }
    for (int64_t c = 0; c < Channels; ++c) result[x * Channels + c] = filter.rounded(sums[c]);
  }
}

Image resample_upright(const Image& image, const Framing& framing, ResizeArithmetic arithmetic) {
  const ImageSize size = framing.size;
  const ByteFilter across(image.size.width, framing.resized.width, {framing.left, framing.left + size.width},
                          framing.filter, arithmetic);
  const ByteFilter down(image.size.height, framing.resized.height, {framing.top, framing.top + size.height},
                        framing.filter, arithmetic);
  const Range used{down.exact.sources.front().begin, down.exact.sources.back().end};
  const Image narrowed = blank_bytes({used.size(), size.width}, image.channels);
  const auto blend_across = image.channels == 1 ? blend_bytes_across<1> : blend_bytes_across<3>;
  for (int64_t y = 0; y < used.size(); ++y) blend_across(image.row(used.begin + y), across, narrowed.row(y));

  Image result = blank_bytes(size, image.channels);
  std::vector<int32_t> sums(result.row_bytes());
  for (int64_t y = 0; y < size.height; ++y) {
    const Range taps = down.exact.sources[y];
    std::ranges::fill(sums, 0);
    for (int64_t tap = 0; tap < taps.size(); ++tap) {
      const int32_t weight = down.weights_of(y)[tap];
      std::transform(sums.begin(), sums.end(), narrowed.row(taps.begin - used.begin + tap), sums.begin(),
                     [weight](int32_t sum, uint8_t value) { return sum + weight * value; });
    }
    std::ranges::transform(sums, result.row(y), [&](int32_t sum) { return down.rounded(sum); });
  }
  return result;
}

}  // namespace

Image blank_bytes(ImageSize size, int64_t channels) {
  Image image{.size = size, .channels = channels};
  image.full_size = size;
  image.allocate();
  return image;
}

Image resample_bytes(const Image& image, const Framing& framing, ResizeArithmetic arithmetic) {
  ensure(image.reduction == 1 && !framing.region && !image.is_16_bit && is_one_of(image.channels, 1, 3),
         "only whole pictures of bytes are resized in bytes");
  if (image.orientation.tag == 1) return resample_upright(image, framing, arithmetic);
  return resample_upright(resize_image(image, image.upright_size()), framing, arithmetic);
}

}  // namespace convoy
