#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

#include "base/text.h"
#include "cli/command.h"
#include "model/input_options.h"

namespace convoy::cli {

inline Syntax<ImageSize> image_size() {
  const auto parse = [](const std::string& value) {
    constexpr int64_t kLongestSide = 8192;
    const std::vector<std::string_view> sides = split(value, 'x');
    if (sides.size() > 2 || !parse_integer(sides.front()) || !parse_integer(sides.back()))
      throw usage_error("is not a size", "write it as 224, or as 96x128 for a height and a width");
    const Syntax<int64_t> side = whole_number(1, kLongestSide);
    return ImageSize{side.parse(std::string(sides.front())), side.parse(std::string(sides.back()))};
  };
  return {"N|HxW", parse, [](ImageSize size) { return fmt::format("\"{}x{}\"", size.height, size.width); }};
}

inline Syntax<Shape> patch_size() {
  const auto parse = [](const std::string& value) {
    const std::vector<std::string_view> sides = split(value, 'x');
    Shape sizes;
    for (const std::string_view side : sides) {
      if (sides.size() > 3 || !parse_integer(side))
        throw usage_error("is not a size", "write it as 128, or with a size for each axis, as in 32x64x64");
      sizes.push_back(whole_number(1, kMaxRasterSide).parse(std::string(side)));
    }
    return sizes;
  };
  return {"N|HxW|DxHxW", parse, [](const Shape& sizes) { return fmt::format("\"{}\"", fmt::join(sizes, "x")); }};
}

inline Syntax<double> crop_fraction() {
  const Syntax<double> number = non_negative_number();
  const auto parse = [number](const std::string& value) {
    const double share = number.parse(value);
    if (share < 0.01 || share > 1) throw usage_error("is not from 0.01 to 1", "write 87.5% as 0.875");
    return share;
  };
  return {number.placeholder, parse, number.to_toml};
}

/// The options of `train` and `eval` that fit images to a network.
inline void add_image_options(Command& command, ImageOptions& options) {
  command.option("--image-size", options.size, image_size(), "Resize images to this size (default: the data's)")
      .affects(Effect::Indirect);
  command
      .option("--crop-pct", options.crop_fraction, crop_fraction(),
              "Keep this central share of a resized image (default: 1)")
      .affects(Effect::Indirect);
}

inline Syntax<double> scaling_number(bool positive) {
  const auto parse = [positive](const std::string& value) {
    constexpr double kLargest = 1e30;  // still fits a float when scaled to a 16-bit array's range
    const std::optional<double> number = parse_number(value);
    if (!number) throw usage_error("is not a list of numbers", "write it as 0.5, or as 0.485,0.456,0.406");
    if (positive && *number < 1 / kLargest) throw usage_error("must be above 0", "the least is 1e-30");
    if (std::abs(*number) > kLargest) throw usage_error("is too large", "the most is 1e30");
    return *number;
  };
  return {"X", parse, non_negative_number().to_toml};
}

/// Accepts a list of numbers as a model card prints it: with commas, spaces or brackets.
inline void take_as_typed(Option& option) {
  option.several();
  option.assign = [add = option.assign](std::string value) {
    value.erase(0, value.find_first_not_of("[("));
    value.erase(value.find_last_not_of("]),") + 1);
    for (const std::string_view number : split(value, ',')) add(std::string(trim(number)));
  };
}

inline void add_any_scale_flag(Command& command, ScalingOptions& options) {
  command.flag("--any-scale", options.any_scale, "Accept data whose scale differs from the model's")
      .affects(Effect::None);
}

/// The options of `train` and `eval` that scale a network's inputs.
inline void add_scaling_options(Command& command, ScalingOptions& options, const std::string& normalize_help) {
  command.option("--normalize", options.normalize, choice(kNormalizeChoices), normalize_help).affects(Effect::Indirect);
  take_as_typed(command
                    .option("--mean", options.mean, scaling_number(/*positive=*/false),
                            "Mean of each channel, for pixels from 0 to 1")
                    .affects(Effect::Indirect));
  take_as_typed(command
                    .option("--std", options.deviation, scaling_number(/*positive=*/true),
                            "Standard deviation of each channel, for pixels from 0 to 1")
                    .affects(Effect::Indirect));
}

}  // namespace convoy::cli
