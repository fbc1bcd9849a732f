#include "model/image_input.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "base/io/console.h"
#include "data/image/image_encoder.h"

namespace convoy {
namespace {

/// Converts per-channel values from one channel to three by repeating, or from three to one by averaging.
void spread_over_channels(std::vector<float>& values, int64_t channels) {
  if (std::ssize(values) == channels) return;
  const double total = std::accumulate(values.begin(), values.end(), 0.0);
  values.assign(channels, static_cast<float>(total / static_cast<double>(values.size())));
}

void set_channels(Preprocessing& fitted, int64_t channels) {
  fitted.input.shape[0] = channels;
  spread_over_channels(fitted.inputs.mean, channels);
  spread_over_channels(fitted.inputs.deviation, channels);
}

}  // namespace

void choose_image_input(Preprocessing& fitted, const ImageOptions& options, const ImageNeeds& needs,
                        const Dataset& data) {
  InputForm& input = fitted.input;
  if (!input.is_image()) {
    if (!options.any()) return;
    throw usage_error(fmt::format("{} is for images, but {} has {}", options.size ? "--image-size" : "--crop-pct",
                                  data.name(), data.schema().describe()),
                      "leave it out");
  }
  const bool repeats_grey = input.channels() == 1 && needs.channels == 3;
  const bool resizes = input.kind == InputKind::Image || options.any() || needs.resizes;
  fitted.resizes_arrays = input.kind == InputKind::Array && (resizes || repeats_grey);
  if (repeats_grey)
    note(fmt::format("{} has grey images, so their channel is repeated as red, green and blue", data.name()));
  // Three channels of an array need not be colours, so they are not made grey unless it is treated as a picture.
  if (repeats_grey || (resizes && can_match_channels(input.channels(), needs.channels)))
    set_channels(fitted, needs.channels);

  if (const std::optional<ImageSize> size = options.size ? options.size : needs.size; size && resizes)
    input.shape = {input.channels(), size->height, size->width};
  fitted.crop_fraction = options.crop_fraction.value_or(needs.crop_fraction);
  if (!input.has_mixed_sizes()) return;
  constexpr int64_t kUsualSide = 224;
  throw usage_error(fmt::format("{} has images of mixed sizes, and a network takes one size", data.name()),
                    fmt::format("choose it with --image-size, as in --image-size {}",
                                input.resize > 0 ? std::min(input.resize, kUsualSide) : kUsualSide));
}

}  // namespace convoy
