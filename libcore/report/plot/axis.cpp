#include "report/plot/axis.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/text.h"

namespace convoy {
namespace {

constexpr double kAxisMargin = 0.05;
constexpr double kMostTicks = 7;
constexpr double kLargestShown = 1e100;

std::string with_minus(std::string number) { return number.starts_with('-') ? number.replace(0, 1, "−") : number; }

/// The smallest step of at least `least` that is 1, 2 or 5 times a power of ten.
double round_step(double least) {
  const double power = std::pow(10, std::floor(std::log10(least)));
  for (const double factor : {1, 2, 5}) {
    if (factor * power >= least) return factor * power;
  }
  return 10 * power;
}

/// A tick's label, with enough digits to tell it from its neighbours.
std::string even_tick_text(double value, double step, double largest) {
  const int place = static_cast<int>(std::floor(std::log10(step) + 1e-9));
  if (largest < 1e7 && place >= 0) return with_minus(count_text(std::llround(value)));
  if (largest < 1e7 && largest >= 1e-3) return with_minus(fmt::format("{:.{}f}", value, -place));
  return with_minus(fmt::format("{:.{}g}", value, static_cast<int>(std::floor(std::log10(largest))) - place + 1));
}

Tick with_raised_exponent(double value, const std::string& text) {
  const size_t mark = text.find('e');
  if (mark == std::string::npos) return {value, text};
  return {value, text.substr(0, mark) + "×10", with_minus(std::to_string(std::stoi(text.substr(mark + 1))))};
}

}  // namespace

AxisScale::AxisScale(const Axis& axis, std::span<const double> values)
    : is_log_(axis.kind == AxisKind::Log || axis.kind == AxisKind::Sizes) {
  if (!axis.categories.empty()) {
    low_ = -0.5;
    high_ = static_cast<double>(axis.categories.size()) - 0.5;
    for (const std::string& category : axis.categories)
      ticks_.push_back({static_cast<double>(ticks_.size()), category});
    return;
  }
  std::vector<double> warped;
  for (const double value : values) {
    if (shows(value)) warped.push_back(warp(value));
  }
  if (!warped.empty()) {
    low_ = std::ranges::min(warped);
    high_ = std::ranges::max(warped);
  }
  const double magnitude = is_log_ ? 1 : std::max({std::abs(low_), std::abs(high_), 1 / kLargestShown});
  const double around_one = axis.kind == AxisKind::Linear && high_ != 0 ? magnitude / 10 : 1;
  const double margin = high_ - low_ > 1e-9 * magnitude ? kAxisMargin * (high_ - low_) : around_one;
  low_ -= margin;
  high_ += margin;
  if (axis.kind == AxisKind::Sizes) {
    add_byte_ticks();
  } else if (is_log_ && high_ - low_ >= 1) {
    add_decades();
  } else {
    add_even_ticks(is_log_ ? std::pow(10, low_) : low_, is_log_ ? std::pow(10, high_) : high_,
                   axis.kind == AxisKind::Whole ? 1 : 0);
  }
}

bool AxisScale::shows(double value) const {
  return std::abs(value) <= kLargestShown && (!is_log_ || value >= 1 / kLargestShown);
}

double AxisScale::warp(double value) const { return is_log_ ? std::log10(value) : value; }

void AxisScale::add_even_ticks(double first, double last, double least_step) {
  const double step = round_step(std::max(least_step, (last - first) / kMostTicks));
  for (int64_t i = std::llround(std::ceil(first / step)); static_cast<double>(i) * step <= last; ++i) {
    const double value = static_cast<double>(i) * step;
    ticks_.push_back(with_raised_exponent(value, even_tick_text(value, step, std::max(-first, last))));
  }
}

void AxisScale::add_decades() {
  const double decades = high_ - low_;
  const auto stride = static_cast<int>(std::ceil(decades / kMostTicks));
  const bool is_plain = low_ > -4 && high_ < 5;
  for (auto power = static_cast<int>(std::floor(low_)); power <= high_; ++power) {
    for (int digit = 1; digit <= (stride == 1 ? 9 : 1); ++digit) {
      Tick tick{digit * std::pow(10, power)};
      if (warp(tick.value) < low_ || warp(tick.value) > high_) continue;
      const bool is_named = digit == 1 ? power % stride == 0 : decades < 2 && (digit == 2 || digit == 5);
      if (is_named && is_plain) {
        tick.text = even_tick_text(tick.value, tick.value, 1);
      } else if (is_named) {
        tick = {tick.value, digit == 1 ? "10" : fmt::format("{}×10", digit), with_minus(std::to_string(power))};
      }
      ticks_.push_back(tick);
    }
  }
}

void AxisScale::add_byte_ticks() {
  constexpr std::array kUnits{"B", "KiB", "MiB", "GiB", "TiB", "PiB"};
  const double first = low_ / std::log10(2);
  const double last = high_ / std::log10(2);
  const auto stride = static_cast<int>(round_step(std::max(1.0, (last - first) / 6)));
  for (int power = std::max(0, static_cast<int>(std::ceil(first))); power <= last && power < 10 * std::ssize(kUnits);
       ++power)
    ticks_.push_back({std::ldexp(1, power),
                      power % stride == 0 ? fmt::format("{} {}", 1 << (power % 10), kUnits.at(power / 10)) : ""});
}

bool spans_ratio(std::span<const double> values, double ratio) {
  return !values.empty() && std::ranges::min(values) > 0 &&
         std::ranges::max(values) >= ratio * std::ranges::min(values);
}

}  // namespace convoy
