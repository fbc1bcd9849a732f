#include "ingest/array/array_values.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/encoding.h"
#include "base/text.h"
#include "data/schema.h"
#include "ingest/bad_sample.h"

namespace convoy {

NumberRows::NumberRows(ArrayReader array, int64_t width, bool are_targets)
    : array_(std::move(array)),
      width_(width),
      dtype_(array_.header().dtype == DType::F64 ? DType::F32 : array_.header().dtype) {
  if (are_targets) dtype_ = DType::F64;
  if (array_.header().text_length > 0) {
    throw Error(fmt::format("{} holds text, and numbers are needed here", array_.name()),
                "save a.astype(\"float32\"); class names go in --label or --label-file");
  }
}

ByteView NumberRows::next() {
  const DType stored = array_.header().dtype;
  const ByteView values = array_.read(width_);
  ++row_;
  if (!is_floating(dtype_)) return values;

  floats_.resize(width_);
  decode_values(stored, values.data(), floats_);
  const auto is_finite = [](float value) { return std::isfinite(value); };
  if (std::ranges::count_if(floats_, is_finite) < width_) {
    const int64_t at = std::ranges::find_if_not(floats_, is_finite) - floats_.begin();
    double value = 0;
    decode_values(stored, values.data() + at * size_of(stored), std::span(&value, 1));
    throw BadSample(
        fmt::format("{}, sample {}, value {}: {} is {}", array_.name(), count_text(row_), count_text(at + 1), value,
                    std::isfinite(value) ? "too large for float32" : "not a finite number"),
        "replace such values, as numpy.nan_to_num does");
  }
  if (dtype_ == DType::F64) {
    doubles_.resize(width_);
    decode_values(stored, values.data(), doubles_);
    return std::as_bytes(std::span(doubles_));
  }
  return dtype_ == stored ? values : std::as_bytes(std::span(floats_));
}

/// Of an element that is text or an integer, which a double might round.
std::optional<std::string> NameRows::exact_name(const std::byte* element) const {
  const ArrayHeader& header = array_.header();
  if (header.text_length > 0) {
    const std::string_view stored = text_of({element, static_cast<size_t>(header.element_bytes())});
    const size_t length = round_up(static_cast<int64_t>(stored.find_last_not_of('\0') + 1), header.unit_bytes());
    const std::string_view text = stored.substr(0, length);
    return std::string(trim(header.dtype == DType::U32 ? transcode(text, "UTF-32LE") : to_utf8(text)));
  }
  if (is_floating(header.dtype)) return std::nullopt;
  if (header.dtype == DType::U64 && load<int64_t>(element) < 0) return std::to_string(load<uint64_t>(element));
  double small = 0;
  decode_values(header.dtype, element, std::span(&small, 1));
  const int64_t value = size_of(header.dtype) == 8 ? load<int64_t>(element) : static_cast<int64_t>(small);
  const auto named = header.value_names.find(value);
  return named == header.value_names.end() ? std::to_string(value) : named->second;
}

std::string NameRows::next_class() {
  const ByteView bytes = array_.read(width_);
  ++row_;
  const auto place = [&] { return fmt::format("{}, label {}", array_.name(), count_text(row_)); };
  if (const std::optional<std::string> exact = width_ == 1 ? exact_name(bytes.data()) : std::nullopt) {
    if (exact->empty()) throw BadSample(place() + ": it is empty", "give every sample a class");
    return *exact;
  }
  std::vector<double> values(width_);
  decode_values(array_.header().dtype, bytes.data(), values);
  return class_of_numbers(values, place);
}

std::string NameRows::next_id() {
  const ByteView bytes = array_.read(width_);
  ++row_;
  std::string id;
  for (size_t at = 0; at < bytes.size(); at += bytes.size() / width_) {
    std::optional<std::string> part = exact_name(&bytes[at]);
    if (!part) {
      double value = 0;
      decode_values(array_.header().dtype, &bytes[at], std::span(&value, 1));
      part = std::isnan(value) ? "" : fmt::format("{}", value + 0.0);
    }
    if (part->empty()) {
      throw BadSample(fmt::format("{}, sample {}: its value is missing", array_.name(), count_text(row_)),
                      "give every sample one");
    }
    id += (at > 0 ? "-" : "") + *part;
  }
  return id;
}

int64_t target_width(const ArrayReader& array) {
  const Shape& shape = array.shape();
  const int64_t width = shape.size() == 2 ? shape[1] : 1;
  const bool is_text = array.header().text_length > 0;
  if (shape.empty() || shape.size() > 2 || width == 0 || width > kMaxTargets || (is_text && width > 1)) {
    throw Error(fmt::format("{} has the shape {}, and targets need [samples] or [samples, values]", array.name(),
                            shape_text(shape)),
                "check that the inputs and the targets have not changed places");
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

std::string narrowing_note(const ArrayReader& array) {
  return fmt::format("{}: {} values become float32", array.name(),
                     array.header().long_double ? "long double" : "float64");
}

}  // namespace convoy
