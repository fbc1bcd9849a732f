#include "ingest/array/pixel_targets.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/io/console.h"
#include "base/text.h"
#include "ingest/array/array_roles.h"
#include "ingest/bad_sample.h"

namespace convoy {
namespace {

ArrayGeometry checked_target_geometry(const ArrayReader& target, TargetKind kind, const ArrayGeometry& input,
                                      const std::string& input_name) {
  const std::optional<ArrayGeometry> geometry = pixel_target_geometry(target.shape(), input);
  const std::string found = fmt::format("{} has the shape {}", target.name(), shape_text(target.shape()));
  if (geometry && kind == TargetKind::Class && geometry->shape[0] > 1) {
    throw Error(fmt::format("{}, which is {} values for each pixel, and a mask has one", found, geometry->shape[0]),
                "if they are one-hot, take their argmax; to predict them as numbers, use --regress or --regress-file; "
                "or say what the axes are with --layout");
  }
  if (geometry) return *geometry;
  if (!input.layout) {
    throw Error(fmt::format("{}, as a mask has, but {} is read as rows of features", found, input_name),
                "give a class or a row of numbers for each sample, or say what the axes are with --layout");
  }
  Shape wanted(input.shape.begin() + 1, input.shape.end());
  if (input.has_sample_axis) wanted.insert(wanted.begin(), input.samples);
  throw Error(
      fmt::format("{}, but {} for each pixel of {} needs {}", found,
                  kind == TargetKind::Class ? "a mask with a class" : "a number", input_name, shape_text(wanted)),
      fmt::format("crop or pad one of them to match, or give --layout if the samples' axes are not {}",
                  kLayoutNames.name(*input.layout)));
}

}  // namespace

bool is_per_pixel(ArrayReader& target, TargetKind kind, const ArrayGeometry& input, bool is_layout_known,
                  const ShardOptions& options) {
  if (!is_one_of(kind, TargetKind::Class, TargetKind::Numbers) || !target.header().is_number()) return false;
  if (spans_pixels(target.shape(), input.has_sample_axis)) return true;
  if (options.like && options.like->targets.kind != TargetKind::None)
    return options.like->targets.per_pixel && input.layout;
  if (!pixel_target_geometry(target.shape(), input)) return false;

  // A row of targets is as long as a signal, which may be chance.
  if (kind == TargetKind::Class && !is_layout_known && tally_flags(target, input.pixels()).is_one_hot()) return false;
  note(fmt::format("{}: it is as long as the signals, so each of their {} has a target", target.name(),
                   count_text(input.pixels(), "position")));
  return true;
}

void PixelTargets::start(std::vector<Source> arrays, const ArrayGeometry& input, const std::string& input_name) {
  arrays_.clear();
  extent_ = extent_of(input.shape);
  std::vector<std::string> names;
  for (Source& source : arrays) {
    auto [array, name] = std::move(source);
    const ArrayGeometry geometry = checked_target_geometry(array, kind_, input, input_name);
    if (geometry.shape[0] > kMaxTargets)
      throw Error(fmt::format("{} has over {} channels, which is the limit", array.name(), count_text(kMaxTargets)));
    add_column_names(name, geometry.shape[0], names);
    NumberRows rows(std::move(array), element_count(geometry.shape), false);
    rows.allow_missing();
    arrays_.emplace_back(std::move(rows), geometry, inputs_.scratch());
  }
  const DType dtype = arrays_.size() == 1 ? arrays_[0].dtype() : DType::F32;
  if (kind_ == TargetKind::Numbers && !names_.empty() && (names != names_ || dtype != dtype_)) {
    throw Error(
        fmt::format("{} has {} of {}, but the first input's targets have {} of {}", arrays_[0].name(),
                    count_text(std::ssize(names), "channel"), dtype_name(dtype), names_.size(), dtype_name(dtype_)),
        "save all the targets with one type and one number of channels");
  }
  names_ = std::move(names);
  dtype_ = dtype;
}

ByteView PixelTargets::read(int64_t sample) {
  stored_ = kind_ == TargetKind::Class ? read_mask(sample) : read_numbers(sample);
  return stored_;
}

Bytes PixelTargets::read_mask(int64_t sample) {
  PixelRows& rows = arrays_[0];
  const std::optional<int64_t> ignored = inputs_.options().ignore_label;
  const auto fault = [&](const Error& error) {
    return BadSample(error.at(fmt::format("{}, mask {}", rows.name(), count_text(sample + 1))).what(), error.hint());
  };
  const auto check = [&](const auto& step) {
    try {
      return step();
    } catch (const Error& error) {
      throw fault(error);
    }
  };
  masks_.start(extent_);
  for (int64_t at = 0; at < rows.pixels(); at += rows.piece_pixels()) {
    classes_.resize(std::min(rows.piece_pixels(), rows.pixels() - at));
    decode_values(rows.dtype(), rows.read(sample, {at, at + std::ssize(classes_)}).data(), classes_);
    if (rows.missing() > 0 && !ignored) {
      throw fault(Error("some of its pixels are missing",
                        "to make them count for nothing, pass --ignore-label with a number that is no class"));
    }
    if (rows.missing() > 0 && ignored)
      std::ranges::replace_if(
          classes_, [](double value) { return std::isnan(value); }, static_cast<double>(*ignored));
    check([&] { masks_.append(classes_); });
  }
  return check([&] { return masks_.finish(); });
}

Bytes PixelTargets::read_numbers(int64_t sample) {
  RasterWriter raster(extent_, std::ssize(names_) * size_of(dtype_), inputs_.tiles());
  const int64_t pixels = pixels_in(extent_);
  const int64_t step = std::ranges::max_element(arrays_, {}, &PixelRows::channels)->piece_pixels();
  for (int64_t at = 0; at < pixels; at += step) {
    const Range piece{at, std::min(at + step, pixels)};
    raster.append(arrays_.size() == 1 ? arrays_[0].read(sample, piece) : join_channels(sample, piece));
  }
  return std::move(raster).finish();
}

ByteView PixelTargets::join_channels(int64_t sample, Range piece) {
  const int64_t all = std::ssize(names_);
  joined_.resize(piece.size() * all);
  int64_t first = 0;
  for (PixelRows& rows : arrays_) {
    const int64_t own = rows.channels();
    part_.resize(piece.size() * own);
    decode_values(rows.dtype(), rows.read(sample, piece).data(), part_);
    for (int64_t pixel = 0; pixel < piece.size(); ++pixel)
      std::copy_n(&part_[pixel * own], own, &joined_[pixel * all + first]);
    first += own;
  }
  return std::as_bytes(std::span(joined_));
}

void PixelTargets::describe(Schema& schema) const {
  schema.targets = kind_ == TargetKind::Class ? masks_.targets() : Targets{kind_, names_, true};
  if (kind_ == TargetKind::Numbers) schema.target_dtype = dtype_;
  if (kind_ == TargetKind::Class) masks_.report();
}

}  // namespace convoy
