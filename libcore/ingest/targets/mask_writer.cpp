#include "ingest/targets/mask_writer.h"

#include <fmt/format.h>

#include <cmath>

#include "base/error.h"
#include "base/io/console.h"
#include "base/text.h"

namespace convoy {
namespace {

constexpr size_t kMostValuesInMask = size_t{1} << 16;
constexpr int32_t kUsualVoidLabel = 255;

Error blended_mask_error(size_t values) {
  return Error(fmt::format("it has {}{} different values, which look like smoothed edges or noise and not like classes",
                           values > kMostValuesInMask ? "over " : "", count_text(std::min(values, kMostValuesInMask))),
               "make the mask again without antialiasing or JPEG, and resize it only by nearest neighbour; or round "
               "each pixel to its class, as in mask > 127");
}

}  // namespace

void MaskWriter::start(const Extent& extent) {
  raster_.emplace(extent, sizeof(int32_t), spool_);
  blends_.emplace(extent);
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
                      : "if the mask was resized, resize it by nearest neighbour; for an array of numbers to predict "
                        "at each pixel, use --regress or --regress-file");
    }
  }
  if (own_values_.size() > kMostValuesInMask) throw blended_mask_error(own_values_.size());
  blends_.value().add(stored_);
  raster_.value().append(std::as_bytes(std::span(stored_)));
}

Bytes MaskWriter::finish() {
  if (blends_.value().looks_blended()) throw blended_mask_error(own_values_.size());
  const auto count = static_cast<int64_t>(own_values_.size() - own_values_.count(0));
  are_binary_ = are_binary_ && count <= 1;
  are_counted_ = are_counted_ && (count == 0 || *own_values_.rbegin() == count);
  counts_.insert(count);
  values_.insert(own_values_.begin(), own_values_.end());
  return std::move(raster_.value()).finish();
}

Targets MaskWriter::targets() const {
  Targets found{.kind = TargetKind::Class, .per_pixel = true};
  for (const int32_t value : values_) found.names.push_back(mask_class_name(value));
  return found;
}

void MaskWriter::report() const {
  if (values_.size() == 1)
    warn(fmt::format("every pixel of the masks is of the class {}", mask_class_name(*values_.begin())));
  // Masks that lack some classes have gaps in their values, whereas objects are counted from 1 in each mask.
  constexpr int64_t kFewestInstances = 10;
  if (are_counted_ && counts_.size() >= 3 && *counts_.rbegin() >= kFewestInstances) {
    warn(
        fmt::format("the masks seem to number their objects, from 1 to as many as {}, and each number becomes a class; "
                    "to tell objects from background, save mask > 0",
                    *counts_.rbegin()));
  }
  if (ignored_ || values_.size() < 3 || *values_.rbegin() != kUsualVoidLabel) return;
  // Classes are numbered from 0 with few gaps, whereas greys that were chosen to be seen lie far apart.
  constexpr int64_t kMostAbsentClasses = 20;
  if (are_binary_ && values_ == std::set<int32_t>{0, 1, kUsualVoidLabel}) {
    throw Error("some masks hold 0 and 1 and others 0 and 255, which would make three classes",
                "if 1 and 255 are one class, save the masks alike; if 255 marks pixels without a label, add "
                "--ignore-label 255");
  }
  if (*std::next(values_.rbegin()) <= 2 * std::ssize(values_) + kMostAbsentClasses) {
    note("255 is a class of its own; if it marks pixels without a label, as in Pascal VOC, add --ignore-label 255");
  }
}

}  // namespace convoy
