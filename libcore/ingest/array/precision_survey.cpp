#include "ingest/array/precision_survey.h"

#include <algorithm>
#include <cmath>

namespace convoy {
namespace {

constexpr int64_t kSurveyedAtOnce = int64_t{1} << 20;

}  // namespace

bool fits_float32(const ElementType& type) {
  if (type.dtype == DType::F64) return false;
  return !type.coding || (!type.coding->is_packed() && (is_floating(type.dtype) || size_of(type.dtype) <= 2));
}

PrecisionSurvey::PrecisionSurvey(const ArrayGeometry& geometry)
    : channels_(geometry.shape[0]),
      run_(geometry.channels_first ? element_count(geometry.shape) / geometry.shape[0] : 1),
      left_in_run_(run_) {}

bool PrecisionSurvey::look_ahead(ArrayReader& array) {
  const int64_t values = element_count(array.shape());
  add(array.header(), array.peek(std::min(values, kSurveyedAtOnce)));
  return values <= kSurveyedAtOnce;
}

void PrecisionSurvey::read_until_settled(ArrayReader array) {
  check_holds_numbers(array.header(), array.name());
  for (int64_t left = element_count(array.shape()); left > 0 && !is_settled(); left -= kSurveyedAtOnce)
    add(array.header(), array.read(std::min(left, kSurveyedAtOnce)));
}

bool PrecisionSurvey::needs_doubles() const {
  return std::ranges::any_of(channels_, [](const Channel& channel) {
    return channel.is_rounded && needs_float64(channel.least, channel.most);
  });
}

bool PrecisionSurvey::is_settled() const {
  const auto is_large = [](const Channel& channel) {
    return channel.is_rounded &&
           (needs_float64(channel.least, channel.least) || needs_float64(channel.most, channel.most));
  };
  const auto is_wide = [](const Channel& channel) {
    const bool is_zero = channel.least == 0 && channel.most == 0;
    return is_zero || (channel.least < channel.most && !needs_float64(channel.least, channel.most));
  };
  return std::ranges::any_of(channels_, is_large) || std::ranges::all_of(channels_, is_wide);
}

void PrecisionSurvey::add(const ElementType& type, ByteView elements) {
  std::vector<double> values(std::ssize(elements) / size_of(type.dtype));
  decode_numbers(type, elements.data(), values);
  for (const double value : values) {
    if (std::abs(value) <= std::numeric_limits<float>::max()) {
      Channel& channel = channels_[channel_];
      channel.least = std::min(channel.least, value);
      channel.most = std::max(channel.most, value);
      channel.is_rounded |= static_cast<double>(static_cast<float>(value)) != value;
    }
    if (--left_in_run_ > 0) continue;
    left_in_run_ = run_;
    if (++channel_ == channels_.size()) channel_ = 0;
  }
}

}  // namespace convoy
