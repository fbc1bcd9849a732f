#include "ingest/image/transparency.h"

#include <algorithm>
#include <limits>

namespace convoy {
namespace {

struct AlphaSurvey {
  bool varies = false;
  int64_t partial_pixels = 0;
  bool shows_on_white = false;  // some pixel would be darker than white by an eighth
};

template <typename Value>
AlphaSurvey survey_alpha(const Image& image) {
  constexpr uint32_t kFull = std::numeric_limits<Value>::max();
  const int64_t colours = image.channels - 1;
  const auto* pixel = reinterpret_cast<const Value*>(image.row(0));
  const uint32_t first = pixel[colours];
  AlphaSurvey survey;
  for (int64_t i = 0; i < image.size.pixels(); ++i, pixel += image.channels) {
    const uint32_t alpha = pixel[colours];
    survey.varies |= alpha != first;
    survey.partial_pixels += alpha > 0 && alpha < kFull ? 1 : 0;
    survey.shows_on_white =
        survey.shows_on_white || (kFull - *std::min_element(pixel, pixel + colours)) * alpha > kFull * kFull / 8;
  }
  return survey;
}

template <typename Value>
bool flatten_values(Image& image) {
  constexpr uint32_t kFull = std::numeric_limits<Value>::max();
  const AlphaSurvey survey = survey_alpha<Value>(image);
  const uint32_t ground = survey.shows_on_white ? kFull : 0;
  const int64_t colours = --image.channels;
  auto* to = reinterpret_cast<Value*>(image.row(0));
  const Value* from = to;
  for (int64_t i = 0; i < image.size.pixels(); ++i, from += colours + 1) {
    const uint32_t alpha = survey.varies ? from[colours] : kFull;
    for (int64_t c = 0; c < colours; ++c) *to++ = (from[c] * alpha + ground * (kFull - alpha) + kFull / 2) / kFull;
  }
  return survey.varies;
}

}  // namespace

bool is_alpha_mostly_partial(const Image& image) {
  const AlphaSurvey survey = image.is_16_bit ? survey_alpha<uint16_t>(image) : survey_alpha<uint8_t>(image);
  return survey.varies && 2 * survey.partial_pixels > image.size.pixels();
}

bool flatten_alpha(Image& image) {
  return image.is_16_bit ? flatten_values<uint16_t>(image) : flatten_values<uint8_t>(image);
}

}  // namespace convoy
