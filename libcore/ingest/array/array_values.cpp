#include "ingest/array/array_values.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "base/unicode.h"
#include "base/vector_clones.h"
#include "ingest/bad_sample.h"

namespace convoy {
namespace {

CONVOY_VECTOR_CLONES bool are_finite_floats(ByteView floats) {
  constexpr uint32_t kExponent = 0x7f80'0000;
  uint32_t most = 0;
  for (size_t at = 0; at < floats.size(); at += 4) most = std::max(most, load<uint32_t>(&floats[at]) & kExponent);
  return most != kExponent;
}

}  // namespace

NumberRows::NumberRows(ArrayReader array, int64_t width, bool are_targets)
    : array_(std::move(array)),
      width_(width),
      dtype_(are_targets ? DType::F64 : array_.header().dtype),
      allows_missing_(!are_targets && array_.header().coding) {
  check_holds_numbers(array_.header(), array_.name());
  if (!are_targets && (dtype_ == DType::F64 || array_.header().coding)) dtype_ = DType::F32;
}

void NumberRows::keep_float64() {
  if (dtype_ == DType::F32) dtype_ = DType::F64;
}

ByteView NumberRows::next() {
  const ArrayHeader& header = array_.header();
  const ByteView values = array_.read(width_);
  ++row_;
  missing_ = 0;
  if (!is_floating(dtype_)) return values;

  if (!header.coding && dtype_ != DType::F64) {
    floats_.resize(header.dtype == DType::F32 ? 0 : width_);
    decode_values(header.dtype, values.data(), floats_);
    const ByteView floats = header.dtype == DType::F32 ? values : std::as_bytes(std::span(floats_));
    if (are_finite_floats(floats)) return dtype_ == header.dtype ? values : floats;
  }
  doubles_.resize(width_);
  floats_.resize(width_);
  decode_numbers(header, values.data(), doubles_);
  decode_values(DType::F64, std::as_bytes(std::span(doubles_)).data(), floats_);
  if (!are_finite_floats(std::as_bytes(std::span(floats_)))) check_doubles();
  return dtype_ == DType::F64 ? std::as_bytes(std::span(doubles_)) : std::as_bytes(std::span(floats_));
}

void NumberRows::check_doubles() {
  for (int64_t at = 0; at < width_; ++at) {
    if (std::isfinite(floats_[at])) continue;
    const double value = doubles_[at];
    if (std::isnan(value) && allows_missing_) {
      ++missing_;
      continue;
    }
    const std::string place =
        fmt::format("{}, sample {}, value {}", array_.name(), count_text(row_), count_text(at + 1));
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

int64_t target_width(const ArrayReader& array) {
  const Shape& shape = array.shape();
  Shape axes(shape.begin() + (shape.empty() ? 0 : 1), shape.end());
  std::erase(axes, 1);
  if (axes.size() > 1) {
    throw Error(fmt::format("{} has the shape {}: an image for each sample, as a mask is. convoy cannot yet predict a "
                            "value for each pixel",
                            array.name(), shape_text(shape)),
                "give one class for each sample, or a row of numbers to --regress or --regress-file");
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
                    "to predict several numbers, use --regress-file or --regress");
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

ByteView fill_missing_pixels(ByteView pixels, const Schema& schema, FunctionRef<std::string()> place, Bytes& filled) {
  std::vector<double> values(element_count(schema.input().shape));
  decode_values(schema.input().dtype, pixels.data(), values);
  const int64_t channels = schema.input().channels();
  for (int64_t channel = 0; channel < channels; ++channel) {
    double sum = 0;
    double count = 0;
    for (int64_t at = channel; at < std::ssize(values); at += channels) {
      if (std::isnan(values[at])) continue;
      sum += values[at];
      ++count;
    }
    if (count == 0) {
      throw BadSample(fmt::format("{}: the file marks all of its channel {} as missing", place(), channel + 1),
                      "fill that channel in, or save the array without it");
    }
    for (int64_t at = channel; at < std::ssize(values); at += channels) {
      if (std::isnan(values[at])) values[at] = sum / count;
    }
  }
  filled.resize(pixels.size());
  encode_values(values, schema.input().dtype, filled.data());
  return filled;
}

}  // namespace convoy
