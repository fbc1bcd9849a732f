#include "ingest/array/array_input.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/io/console.h"
#include "base/io/output_file.h"
#include "base/text.h"
#include "data/format/listed_array.h"
#include "ingest/array/precision_survey.h"
#include "ingest/bad_sample.h"

namespace convoy {
namespace {

/// A gap is filled with the mean of its sample's channel, for which the sample must be held whole.
constexpr int64_t kMostValuesWithGaps = int64_t{1} << 24;

void check_array_form(const InputForm& form, const std::string& file) {
  try {
    form.check();
  } catch (const Error& error) {
    throw Error(error.at(file).what(), "check that the first axis counts the samples, or give --layout");
  }
}

}  // namespace

ArrayInput::ArrayInput(Inputs& inputs, std::string name, std::string array, LayoutClues clues)
    : inputs_(inputs), array_(std::move(array)), clues_(std::move(clues)), form_{.name = std::move(name)} {}

void ArrayInput::plan(ArrayReader& first, const ArrayGeometry& geometry, bool has_pixel_targets, OpenArray open) {
  clues_.layout = geometry.layout;
  form_.shape = geometry.shape;
  form_.dtype = DType::U8;
  // Images for a classifier are resized, which needs them whole. Other samples can be cut into patches.
  const bool is_like_raster = clues_.like != nullptr && clues_.like->kind == InputKind::Raster;
  const bool may_be_raster = !form_.is_row() && (!form_.is_image() || has_pixel_targets || is_like_raster);
  if (may_be_raster && element_count(form_.shape) > 0) form_.kind = InputKind::Raster;
  check_array_form(form_, inputs_.name(0));  // before any values are read

  keeps_doubles_ = needs_doubles(first, geometry, open);
  form_.dtype = stored_dtype(first.header(), keeps_doubles_);
  if (!may_be_raster) return;
  if ((clues_.like != nullptr && clues_.like->has_mixed_sizes()) || has_other_extents(geometry, open)) {
    form_.shape = with_extent(form_.shape, {});
  } else if (element_count(form_.shape) <= kLargestWholeRaster / size_of(form_.dtype)) {
    form_.kind = InputKind::Array;
  }
}

/// Whether the inputs would lose too much precision in float32. The start of `first` usually shows this; otherwise the
/// inputs are read twice.
bool ArrayInput::needs_doubles(ArrayReader& first, const ArrayGeometry& geometry, OpenArray open) const {
  if (fits_float32(first.header())) return false;
  if (clues_.like != nullptr && clues_.like->dtype == DType::F64) return true;
  PrecisionSurvey start(geometry);
  const bool is_whole = start.look_ahead(first) && inputs_.size() == 1;
  if (is_whole || start.is_settled()) return start.needs_doubles();
  if (std::ranges::any_of(inputs_.options().inputs, is_stream)) return true;

  PrecisionSurvey survey(geometry);
  for (size_t file = 0; file < inputs_.size() && !survey.is_settled(); ++file) survey.read_until_settled(open(file));
  return survey.needs_doubles();
}

bool ArrayInput::has_other_extents(const ArrayGeometry& geometry, OpenArray open) const {
  for (size_t file = 1; file < inputs_.size(); ++file) {
    inputs_.keep(file);
    const std::vector<ArrayGeometry> other = possible_geometries(open(file).shape(), clues_);
    if (!other.empty() && other[0].shape != geometry.shape) return true;
  }
  return false;
}

void ArrayInput::start(size_t file, ArrayReader array, const ArrayGeometry& geometry) {
  const DType dtype = stored_dtype(array.header(), keeps_doubles_);
  const bool fits = form_.has_mixed_sizes() ? geometry.shape[0] == form_.channels() && element_count(geometry.shape) > 0
                                            : geometry.shape == form_.shape;
  if (dtype != form_.dtype || !fits) {
    throw Error(fmt::format("{} has samples of {} {}, but {} has {}", inputs_.name(file), dtype_name(dtype),
                            shape_text(geometry.shape), inputs_.name(0), form_.describe()),
                form_.has_mixed_sizes() ? "save all the inputs with one type and one number of channels"
                                        : "save all the inputs with one type and shape");
  }
  check_array_form(form_, inputs_.name(file));
  if (!keeps_doubles_ && array.header().dtype == DType::F64 && !std::exchange(narrowing_said_, true)) {
    note(fmt::format("{}: {} values become float32", array.name(),
                     array.header().long_double ? "long double" : "float64"));
  }
  may_have_gaps_ = array.header().coding.has_value();
  extent_ = extent_of(geometry.shape);
  NumberRows rows(std::move(array), element_count(geometry.shape), false);
  if (keeps_doubles_) rows.keep_float64();
  rows_.emplace(std::move(rows), geometry, inputs_.scratch());
}

ByteView ArrayInput::read(int64_t sample) {
  if (form_.kind == InputKind::Raster) return read_raster(sample);
  const ByteView values = read_whole(sample);
  if (!allows_lists_ || !form_.is_image() || element_count(form_.shape) < kSmallestSparseImage ||
      !list_if_sparse(values, form_.dtype, stored_))
    return values;
  form_.has_lists = true;
  return stored_;
}

ByteView ArrayInput::read_whole(int64_t sample) {
  PixelRows& rows = rows_.value();
  const ByteView values = rows.read(sample, {0, rows.pixels()});
  if (rows.missing() == 0 || form_.is_row()) return values;
  return read_at_place([&] { return fill_missing_pixels(values, form_, filled_); }, [&] { return place_of(sample); });
}

ByteView ArrayInput::read_raster(int64_t sample) {
  PixelRows& rows = rows_.value();
  RasterWriter raster(extent_, rows.channels() * size_of(rows.dtype()), inputs_.tiles());
  if (may_have_gaps_ && rows.pixels() * rows.channels() <= kMostValuesWithGaps) {
    raster.append(read_whole(sample));
  } else {
    for (int64_t at = 0; at < rows.pixels(); at += rows.piece_pixels()) {
      raster.append(rows.read(sample, {at, std::min(at + rows.piece_pixels(), rows.pixels())}));
      if (rows.missing() == 0) continue;
      throw BadSample(fmt::format("{}: the file marks values as missing, and a sample of over {} values may have none",
                                  place_of(sample), count_text(kMostValuesWithGaps)),
                      "fill them in, or cut the sample into smaller ones");
    }
  }
  stored_ = std::move(raster).finish();
  return stored_;
}

std::string ArrayInput::place_of(int64_t sample) const {
  return fmt::format("{}, sample {}", rows_.value().name(), count_text(sample + 1));
}

/// Only a table can have missing values, so rows that have any are stored as a table with numbered columns.
InputForm ArrayInput::finish() {
  if (missing_ == 0) return form_;
  note(fmt::format("the array {} marks {} as missing; {}", in_quotes(array_), count_text(missing_, "value"),
                   form_.is_row() ? "its rows are stored as a table, whose gaps train fills"
                                  : "each becomes the mean of the rest of its sample's channel"));
  if (!form_.is_row()) return form_;
  form_.kind = InputKind::Table;
  for (int64_t i = 1; i <= form_.channels(); ++i) form_.columns.push_back({std::to_string(i)});
  return form_;
}

}  // namespace convoy
