#include "optim/timetable.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace convoy {
namespace {

constexpr int64_t kMostPortions = 10'000;

Range positions_of_part(int64_t samples, Portion part) {
  if (samples >= part.count) return Range{0, samples}.part(part.index, part.count);
  throw usage_error(fmt::format("the data has only {}, too few for {}", count_text(samples, "sample"),
                                count_text(part.count, "part")),
                    "use fewer parts");
}

}  // namespace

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

Portion parse_portion(const std::optional<std::string>& text, const std::string& option) {
  if (!text) return {};
  const std::vector<std::string_view> numbers = split(*text, '/');
  const int64_t number = parse_integer(trim(numbers.front())).value_or(0);
  const int64_t count = parse_integer(trim(numbers.back())).value_or(0);
  if (numbers.size() == 2 && number >= 1 && number <= count && count <= kMostPortions) return {number - 1, count};
  throw usage_error(fmt::format("{} {} is not I/N, with I from 1 to N", option, in_quotes(*text)),
                    fmt::format("write the second of four as 2/4; N can be up to {}", count_text(kMostPortions)));
}

Timetable::Timetable(int64_t samples, int64_t batch_size, Interval length, Portion part, Portion round)
    : positions_(positions_of_part(samples, part)),
      batch_size_(std::min(batch_size, positions_.size())),
      steps_per_epoch_(ceil_div(positions_.size(), batch_size_)),
      scheduled_steps_(steps_in(length)) {
  if (scheduled_steps_ > kMaxElements / batch_size_)
    throw usage_error("the run would take over 2^48 samples", "lower --epochs or --steps");
  if (scheduled_steps_ < round.count) {
    throw usage_error(fmt::format("the run has only {}, too few for {}", count_text(scheduled_steps_, "step"),
                                  count_text(round.count, "round")),
                      "raise --epochs or --steps, which are those of all rounds together");
  }
  steps_ = Range{0, scheduled_steps_}.part(round.index, round.count);
}

int64_t Timetable::steps_in(Interval interval) const {
  return interval.in_epochs ? std::min(interval.count, 2 * kMaxElements / steps_per_epoch_) * steps_per_epoch_
                            : interval.count;
}

Range Timetable::steps_of(int64_t epoch) const {
  return {epoch * steps_per_epoch_, std::min(steps_.end, (epoch + 1) * steps_per_epoch_)};
}

Range Timetable::batch_of(int64_t step) const {
  const int64_t first = positions_.begin + step % steps_per_epoch_ * batch_size_;
  return {first, std::min(positions_.end, first + batch_size_)};
}

int64_t Timetable::samples_before(int64_t step) const {
  return step / steps_per_epoch_ * positions_.size() + step % steps_per_epoch_ * batch_size_;
}

}  // namespace convoy
