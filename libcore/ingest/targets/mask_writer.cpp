#include "ingest/targets/mask_writer.h"

#include <fmt/format.h>

#include <cmath>

#include "base/error.h"

namespace convoy {

void MaskWriter::start(const Extent& extent) {
  raster_.emplace(extent, sizeof(int32_t), spool_);
  own_values_.clear();
}

void MaskWriter::append(std::span<const double> pixels) {
  stored_.clear();
  for (size_t i = 0; i < pixels.size(); ++i) {
    const double value = pixels[i];
    if (i > 0 && value == pixels[i - 1]) {
      stored_.push_back(stored_.back());
    } else if (ignored_ && value == static_cast<double>(*ignored_)) {
      stored_.push_back(kIgnoredPixel);
    } else if (value >= 0 && value < 2 * kMaskColour && value == std::floor(value)) {
      own_values_.insert(stored_.emplace_back(static_cast<int32_t>(value)));
    } else {
      throw Error(fmt::format("it holds {}, and a class is a whole number from 0", value),
                  value < 0 && value == std::floor(value)
                      ? fmt::format("if such pixels count for nothing, add --ignore-label {}", value)
                      : "for numbers to predict at each pixel, use --regress or --regress-file");
    }
  }
  raster_.value().append(std::as_bytes(std::span(stored_)));
}

Bytes MaskWriter::finish() {
  values_.insert(own_values_.begin(), own_values_.end());
  return std::move(raster_.value()).finish();
}

Targets MaskWriter::targets() const {
  Targets found{.kind = TargetKind::Class, .per_pixel = true};
  for (const int32_t value : values_) found.names.push_back(mask_class_name(value));
  return found;
}

}  // namespace convoy
