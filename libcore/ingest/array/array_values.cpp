#include "ingest/array/array_values.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "base/unicode.h"
#include "base/vector_clones.h"
#include "ingest/bad_sample.h"
#include "ingest/targets/weights.h"

namespace convoy {
namespace {

CONVOY_VECTOR_CLONES bool are_finite_floats(ByteView floats) {
  constexpr uint32_t kExponent = 0x7f80'0000;
  uint32_t most = 0;
  for (size_t at = 0; at < floats.size(); at += 4) most = std::max(most, load<uint32_t>(&floats[at]) & kExponent);
  return most != kExponent;
}

}  // namespace

DType stored_dtype(const ElementType& type, bool keeps_float64) {
  const DType dtype = type.dtype == DType::F64 || type.coding ? DType::F32 : type.dtype;
  return keeps_float64 && dtype == DType::F32 ? DType::F64 : dtype;
}

NumberRows::NumberRows(ArrayReader array, int64_t width, bool are_targets)
    : array_(std::move(array)),
      width_(width),
      dtype_(are_targets ? DType::F64 : stored_dtype(array_.header(), false)),
      allows_missing_(!are_targets && array_.header().coding),
      taken_(width) {
  check_holds_numbers(array_.header(), array_.name());
}

void NumberRows::keep_float64() { dtype_ = stored_dtype(array_.header(), true); }

ByteView NumberRows::take(int64_t count) {
  if (taken_ == width_) {
    ++row_;
    taken_ = 0;
    missing_ = 0;
  }
  taken_ += count;
  return array_.read(count);
}

void NumberRows::skip_values(int64_t row) {
  constexpr int64_t kMostSkippedAtOnce = int64_t{1} << 20;
  while (row_ < row || taken_ < width_) take(std::min(kMostSkippedAtOnce, width_ - taken_ % width_));
}

ByteView NumberRows::next(int64_t count) {
  const ArrayHeader& header = array_.header();
  const ByteView values = take(count);
  if (!is_floating(dtype_)) return values;

  const bool is_stored_as_read = !header.coding && dtype_ == header.dtype;
  if (!header.coding && dtype_ != DType::F64) {
    floats_.resize(header.dtype == DType::F32 ? 0 : count);
    decode_values(header.dtype, values.data(), floats_);
    const ByteView floats = header.dtype == DType::F32 ? values : std::as_bytes(std::span(floats_));
    if (are_finite_floats(floats)) return is_stored_as_read ? values : floats;
  }
  doubles_.resize(count);
  floats_.resize(count);
  decode_numbers(header, values.data(), doubles_);
  decode_values(DType::F64, std::as_bytes(std::span(doubles_)).data(), floats_);
  if (!are_finite_floats(std::as_bytes(std::span(floats_)))) check_doubles();
  if (is_stored_as_read) return values;
  return dtype_ == DType::F64 ? std::as_bytes(std::span(doubles_)) : std::as_bytes(std::span(floats_));
}

void NumberRows::check_doubles() {
  const int64_t first = taken_ - std::ssize(doubles_);
  for (int64_t at = 0; at < std::ssize(doubles_); ++at) {
    if (std::isfinite(floats_[at])) continue;
    const double value = doubles_[at];
    if (std::isnan(value) && allows_missing_) {
      ++missing_;
      continue;
    }
    const std::string place =
        fmt::format("{}, sample {}, value {}", array_.name(), count_text(row_), count_text(first + at + 1));
    if (std::isnan(value) && array_.header().coding)
      throw BadSample(place + ": the file marks it as missing", "give every sample its targets");
    throw BadSample(fmt::format("{}: {} is {}", place, value,
                                std::isfinite(value) ? "too large for float32" : "not a finite number"),
                    "replace such values, as numpy.nan_to_num does");
  }
}

NameRows::NameRows(ArrayReader array, int64_t width, std::string encoding)
    : array_(std::move(array)), width_(width), encoding_(std::move(encoding)) {
  if (array_.header().is_record()) {
    throw Error(fmt::format("{} holds records, and one value for each sample is needed here", array_.name()),
                "save the field that is wanted as an array of its own");
  }
}

std::string NameRows::text_at(const std::byte* element) const {
  try {
    return element_text(array_.header(), element, encoding_);
  } catch (const Error& error) {
    throw error.at(fmt::format("{}, sample {}", array_.name(), count_text(row_)));
  }
}

std::string NameRows::next_class() {
  constexpr size_t kMostKnownRows = 4096;
  constexpr size_t kLongestKnownRow = 256;
  const ByteView bytes = array_.read(width_);
  ++row_;
  if (bytes.size() > kLongestKnownRow) return class_of(bytes);
  std::string row(text_of(bytes));
  if (const auto known = class_of_row_.find(row); known != class_of_row_.end()) return known->second;
  std::string found = class_of(bytes);
  if (class_of_row_.size() < kMostKnownRows) class_of_row_.emplace(std::move(row), found);
  return found;
}

std::string NameRows::class_of(ByteView bytes) const {
  const ArrayHeader& header = array_.header();
  const auto place = [&] { return fmt::format("{}, label {}", array_.name(), count_text(row_)); };
  if (width_ == 1 && !is_floating(header.dtype) && !(header.coding && header.coding->is_packed())) {
    std::string text = normalize_name(text_at(bytes.data()));
    if (!text.empty()) return text;
    throw BadSample(fmt::format("{}: it is {}", place(), header.text_length > 0 ? "empty" : "missing"),
                    "give every sample a class");
  }
  std::vector<double> values(width_);
  decode_numbers(header, bytes.data(), values);
  return class_of_numbers(values, place);
}

std::string NameRows::next_id() {
  const ByteView bytes = array_.read(width_);
  ++row_;
  std::string id;
  for (size_t at = 0; at < bytes.size(); at += bytes.size() / width_) {
    const std::string part = text_at(&bytes[at]);
    if (part.empty()) {
      throw BadSample(fmt::format("{}, sample {}: its value is missing", array_.name(), count_text(row_)),
                      "give every sample one");
    }
    id += (at > 0 ? "-" : "") + part;
  }
  return id;
}

WeightRows::WeightRows(ArrayReader array) : array_(std::move(array)) {
  check_holds_numbers(array_.header(), array_.name());
  const Shape& shape = array_.shape();
  if (shape.empty() || element_count(shape) == shape[0]) return;
  throw Error(fmt::format("{} has the shape {}, and a sample has one weight", array_.name(), shape_text(shape)),
              shape.size() > 2 ? "save one weight for each sample; pixels have none, but --ignore-label leaves out "
                                 "those with a given value in the mask"
                               : "save the weights as an array of [samples]");
}

double WeightRows::next() {
  double weight = 0;
  decode_numbers(array_.header(), array_.read(1).data(), std::span(&weight, 1));
  ++row_;
  return read_at_place([&] { return checked_weight(weight); },
                       [&] { return fmt::format("{}, sample {}", array_.name(), count_text(row_)); });
}

LabelRows::LabelRows(std::vector<std::string> columns, std::string encoding)
    : columns_(std::move(columns)),
      encoding_(std::move(encoding)),
      are_numbers_(columns_.size() > 1),
      values_(columns_.size()),
      cells_(columns_.size()) {}

void LabelRows::add(ArrayReader array, int64_t width) {
  if (array.header().text_length == 0) check_holds_numbers(array.header(), array.name());
  are_numbers_ = are_numbers_ && array.header().is_number();
  arrays_.emplace_back(std::move(array), width);
}

std::string LabelRows::next() {
  ++row_;
  const auto place = [&] { return fmt::format("{}, sample {}", arrays_[0].first.name(), count_text(row_)); };
  size_t column = 0;
  for (auto& [array, width] : arrays_) {
    const ByteView row = array.read(width);
    if (are_numbers_) decode_numbers(array.header(), row.data(), std::span(values_).subspan(column, width));
    for (int64_t i = 0; i < width && !are_numbers_; ++i) {
      try {
        cells_[column + i] = element_text(array.header(), &row[i * (row.size() / width)], encoding_);
      } catch (const Error& error) {
        throw error.at(place());
      }
    }
    column += width;
  }
  const auto cell = [&](size_t i) -> std::string_view { return cells_[i]; };
  return read_at_place(
      [&] { return are_numbers_ ? parse_labels(columns_, values_) : parse_labels(columns_, cell, syntax_); }, place);
}

FlagTally tally_flags(ArrayReader& array, int64_t width) {
  constexpr int64_t kMostTalliedValues = int64_t{1} << 20;
  const ByteView start = array.peek(std::min(element_count(array.shape()), kMostTalliedValues));
  std::vector<double> values(std::ssize(start) / size_of(array.header().dtype));
  decode_numbers(array.header(), start.data(), values);
  FlagTally tally;
  for (int64_t at = 0; at + width <= std::ssize(values); at += width) tally.add(std::span(values).subspan(at, width));
  return tally;
}

int64_t target_width(const ArrayReader& array) {
  const Shape& shape = array.shape();
  Shape axes(shape.begin() + (shape.empty() ? 0 : 1), shape.end());
  std::erase(axes, 1);
  if (axes.size() > 1) {
    throw Error(fmt::format("{} has the shape {}: an image for each sample, as a mask is, and a row is needed here",
                            array.name(), shape_text(shape)),
                "a value for each pixel needs samples of that extent, and --label, --regress or a file of targets for "
                "each input");
  }
  const int64_t width = element_count(axes);
  if (shape.empty() || width == 0 || width > kMaxTargets || (!array.header().is_number() && width > 1)) {
    throw Error(
        fmt::format("{} has the shape {}, and targets need [samples], or [samples, values] with up to {} numbers",
                    array.name(), shape_text(shape), count_text(kMaxTargets)),
        "give one class or one row of numbers for each sample");
  }
  return width;
}

std::string class_of_numbers(const std::vector<double>& values, FunctionRef<std::string()> place) {
  if (values.size() > 1) {
    const auto one = std::ranges::find(values, 1.0);
    if (one != values.end() && std::ranges::count(values, 0.0) == std::ssize(values) - 1) {
      return std::to_string(one - values.begin());
    }
    throw BadSample(fmt::format("{}: its {} values are not a single 1 among zeros", place(), values.size()),
                    "if a sample may have several labels, use --labels; to predict several numbers, use --regress-file "
                    "or --regress; for a class at each position of a signal, check its length and --layout");
  }
  if (!std::isfinite(values[0])) {
    throw BadSample(fmt::format("{}: it is {}", place(), values[0]), "give every sample a class");
  }
  if (values[0] != std::floor(values[0])) {
    throw BadSample(fmt::format("{}: {:g} is not a whole number, so it is no class", place(), values[0]),
                    "to predict a number, use --regress-file or --regress");
  }
  return fmt::format("{:.0f}", values[0] + 0.0);  // the addition turns -0 into 0
}

ByteView fill_missing_pixels(ByteView pixels, const InputForm& form, Bytes& filled) {
  std::vector<double> values(std::ssize(pixels) / size_of(form.dtype));
  decode_values(form.dtype, pixels.data(), values);
  const int64_t channels = form.channels();
  for (int64_t channel = 0; channel < channels; ++channel) {
    double sum = 0;
    double count = 0;
    for (int64_t at = channel; at < std::ssize(values); at += channels) {
      if (std::isnan(values[at])) continue;
      sum += values[at];
      ++count;
    }
    if (count == 0) {
      throw BadSample(fmt::format("the file marks all of its channel {} as missing", channel + 1),
                      "fill that channel in, or save the array without it");
    }
    for (int64_t at = channel; at < std::ssize(values); at += channels) {
      if (std::isnan(values[at])) values[at] = sum / count;
    }
  }
  filled.resize(pixels.size());
  encode_values(values, form.dtype, filled.data());
  return filled;
}

}  // namespace convoy
