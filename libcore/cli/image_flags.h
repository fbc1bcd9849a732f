#pragma once

#include <fmt/core.h>

#include "base/text.h"
#include "cli/command.h"
#include "model/image_input.h"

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

inline Syntax<double> crop_share() {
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
  command.option("--image-size", options.size, image_size(), "Size that the network takes (default: the data's)");
  command.option("--crop-pct", options.crop_share, crop_share(), "Share of a resized image that is kept (default: 1)");
}

}  // namespace convoy::cli
