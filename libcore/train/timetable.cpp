#include "train/timetable.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace convoy {

Interval parse_interval(const std::string& text, const std::string& option, int64_t least) {
  const size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  const std::string_view unit = trim(std::string_view(text).substr(digits));
  const int64_t count = parse_integer(std::string_view(text).substr(0, digits)).value_or(-1);
  const bool in_epochs = unit.empty() || unit == "epoch" || unit == "epochs";
  if (count < least || !(in_epochs || unit == "step" || unit == "steps")) {
    throw usage_error(fmt::format("{} {} is not a number of epochs or steps", option, in_quotes(text)),
                      "write it as 2epochs or 500steps");
  }
  return {count, in_epochs};
}

Timetable::Timetable(int64_t samples, int64_t batch_size, Interval length)
    : samples_(samples),
      batch_size_(std::min(batch_size, samples)),
      steps_per_epoch_(ceil_div(samples, batch_size_)),
      steps_(steps_in(length)) {
  if (steps_ > kMaxElements / batch_size_)
    throw usage_error("the run would take over 2^48 samples", "lower --epochs or --steps");
}

int64_t Timetable::steps_in(Interval interval) const {
  return interval.in_epochs ? std::min(interval.count, 2 * kMaxElements / steps_per_epoch_) * steps_per_epoch_
                            : interval.count;
}

Range Timetable::steps_of(int64_t epoch) const {
  return {epoch * steps_per_epoch_, std::min(steps_, (epoch + 1) * steps_per_epoch_)};
}

Range Timetable::batch_of(int64_t step) const {
  const int64_t first = step % steps_per_epoch_ * batch_size_;
  return {first, std::min(samples_, first + batch_size_)};
}

int64_t Timetable::samples_in(int64_t steps) const {
  return steps / steps_per_epoch_ * samples_ + steps % steps_per_epoch_ * batch_size_;
}

}  // namespace convoy
