#include "model/image_input.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "data/image/image_encoder.h"

namespace convoy {
namespace {

/// From one channel to three, or back.
void spread_over_channels(std::vector<float>& values, int64_t channels) {
  if (std::ssize(values) == channels) return;
  const double total = std::accumulate(values.begin(), values.end(), 0.0);
  values.assign(channels, static_cast<float>(total / static_cast<double>(values.size())));
}

void inherit_image_input(Preprocessing& fitted, const Preprocessing& earlier) {
  const int64_t channels = earlier.input.channels();
  if (!can_match_channels(fitted.input.channels(), channels)) return;
  fitted.input.shape = earlier.input.shape;
  fitted.crop_share = earlier.crop_share;
  spread_over_channels(fitted.inputs.mean, channels);
  spread_over_channels(fitted.inputs.deviation, channels);
}

}  // namespace

void choose_image_input(Preprocessing& fitted, const ImageOptions& options, const Preprocessing* earlier,
                        const Dataset& data) {
  InputForm& input = fitted.input;
  if (!input.is_image()) {
    if (!options.any()) return;
    throw usage_error(fmt::format("{} is for images, but {} has {}", options.size ? "--image-size" : "--crop-pct",
                                  data.name(), data.schema().describe()),
                      "leave it out");
  }
  const bool inherits = earlier != nullptr && earlier->input.is_image();
  const bool earlier_resizes = inherits && (earlier->input.kind == InputKind::Image || earlier->resizes_arrays);
  fitted.resizes_arrays = input.kind == InputKind::Array && (options.any() || earlier_resizes);
  if (inherits && (input.kind == InputKind::Image || fitted.resizes_arrays)) inherit_image_input(fitted, *earlier);

  if (options.size) input.shape = {input.channels(), options.size->height, options.size->width};
  fitted.crop_share = options.crop_share.value_or(fitted.crop_share);
  if (!input.has_mixed_sizes()) return;
  constexpr int64_t kUsualSide = 224;
  throw usage_error(fmt::format("{} has images of mixed sizes, and a network takes one size", data.name()),
                    fmt::format("choose it with --image-size, as in --image-size {}",
                                input.resize > 0 ? std::min(input.resize, kUsualSide) : kUsualSide));
}

}  // namespace convoy
