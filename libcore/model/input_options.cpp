#include "model/input_options.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/error.h"
#include "base/io/console.h"
#include "base/text.h"
#include "data/image/image_encoder.h"

namespace convoy {
namespace {

std::vector<double> for_each_channel(const std::vector<double>& numbers, const char* flag, double unit,
                                     const InputForm& input) {
  if (numbers.empty()) throw usage_error("--mean and --std go together", fmt::format("add {}", flag));
  if (numbers.size() != 1 && std::ssize(numbers) != input.channels()) {
    throw usage_error(
        fmt::format("{} has {}, but the network takes {}", flag, count_text(std::ssize(numbers), "number"),
                    count_text(input.channels(), input.is_image() ? "channel" : "feature")),
        "give one for each, or one for all");
  }
  std::vector<double> values(input.channels());
  for (size_t i = 0; i < values.size(); ++i) values[i] = unit * numbers[i % numbers.size()];
  return values;
}

void set_scaling(InputEncoding& fitted, const std::vector<double>& means, const std::vector<double>& deviations,
                 DType dtype) {
  const Scaling before = std::exchange(fitted.scaling, {});
  Scaling& scaling = fitted.scaling;
  for (size_t i = 0; i < means.size(); ++i) {
    const bool is_table = fitted.form.kind == InputKind::Table;
    const bool is_time = is_table && fitted.form.columns[i].time != TimeKind::None;
    const bool is_blurred = size_of(dtype) >= 4 && dtype != DType::F32 &&
                            !(is_table && fitted.form.columns[i].is_categorical()) &&
                            needs_float64(means[i] - deviations[i], means[i] + deviations[i]);
    const double offset = is_time ? before.offset_of(i) : (is_blurred ? means[i] : 0);
    scaling.mean.push_back(is_time ? before.mean[i] : static_cast<float>(means[i] - offset));
    scaling.deviation.push_back(is_time ? before.deviation[i] : static_cast<float>(deviations[i]));
    if (is_table) fitted.fill[i] = static_cast<float>(fitted.fill[i] + before.offset_of(i) - offset);
    if (offset == 0) continue;
    scaling.offset.resize(means.size());
    scaling.offset[i] = offset;
  }
}

/// Converts per-channel values from one channel to three by repeating, or from three to one by averaging.
void spread_over_channels(std::vector<float>& values, int64_t channels) {
  if (std::ssize(values) == channels) return;
  const double total = std::accumulate(values.begin(), values.end(), 0.0);
  values.assign(channels, static_cast<float>(total / static_cast<double>(values.size())));
}

void set_channels(InputEncoding& fitted, int64_t channels) {
  fitted.form.shape[0] = channels;
  spread_over_channels(fitted.scaling.mean, channels);
  spread_over_channels(fitted.scaling.deviation, channels);
}

}  // namespace

double stated_unit(std::optional<Normalize> normalize, const InputForm& form) {
  if (normalize == Normalize::None) return 1;
  if (normalize == Normalize::Unit || form.dtype == DType::U8) return 255;  // image files of any depth too
  return form.dtype == DType::U16 ? 65535 : 1;
}

void apply_stated_scaling(InputEncoding& fitted, const ScalingOptions& options, const DatasetInput& data) {
  const InputForm& input = fitted.form;
  const double unit = stated_unit(options.normalize, data.form());
  const auto scaling = [&](const std::vector<double>& mean, const std::vector<double>& deviation) {
    const std::vector<double> means = for_each_channel(mean, "--mean", unit, input);
    set_scaling(fitted, means, for_each_channel(deviation, "--std", unit, input), data.form().dtype);
  };
  if (options.has_numbers()) {
    if (input.kind != InputKind::Sparse) return scaling(options.mean, options.deviation);
    throw usage_error(fmt::format("--mean and --std are not for sparse rows, which {} has", data.name()),
                      "use --normalize auto or none");
  }
  if (input.is_image() && input.channels() == 3) return scaling({0.485, 0.456, 0.406}, {0.229, 0.224, 0.225});
  throw usage_error(fmt::format("--normalize imagenet is for colour images, but the network takes {} from {}",
                                shape_text(input.shape), data.name()),
                    "choose another --normalize, or give --mean and --std");
}

void choose_image_input(InputEncoding& fitted, const ImageOptions& options, const ImageNeeds& needs,
                        const DatasetInput& data) {
  InputForm& input = fitted.form;
  if (!input.is_image() || (input.kind == InputKind::Raster && options.any())) {
    if (!options.any()) return;
    throw usage_error(
        fmt::format("{} is for images{}, but {} has {}", options.size ? "--image-size" : "--crop-pct",
                    input.is_image() ? " that are stored whole" : "", data.name(), data.dataset.schema().describe()),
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
  fitted.resize_rule = needs.resize_rule;
}

void require_one_size(const InputEncoding& fitted, const DatasetInput& data) {
  const InputForm& input = fitted.form;
  if (!input.has_mixed_sizes()) return;
  if (input.kind == InputKind::Raster) {
    throw usage_error(fmt::format("{} has {}, and a network takes one size", data.name(), input.describe()),
                      "resample them to one size; only targets for each pixel can be learnt from patches");
  }
  constexpr int64_t kUsualSide = 224;
  throw usage_error(fmt::format("{} has images of mixed sizes, and a network takes one size", data.name()),
                    fmt::format("choose it with --image-size, as in --image-size {}",
                                input.resize > 0 ? std::min(input.resize, kUsualSide) : kUsualSide));
}

}  // namespace convoy
