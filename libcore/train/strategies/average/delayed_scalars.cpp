#include "train/strategies/average/delayed_scalars.h"

#include <utility>

namespace convoy {
namespace {

enum LateValue : uint8_t { kLoss, kWeight, kSaves, kStops, kBadGradients, kBadLosses, kFailures, kLateValues };

}  // namespace

DelayedScalars::DelayedScalars(Communicator& ranks, int64_t window_steps)
    : window_steps_(window_steps), allreduce_(ranks, {.may_time = false}) {}

void DelayedScalars::push(StepResult own) {
  if (windows_.empty() || windows_.back().job != 0) windows_.emplace_back();
  Window& window = windows_.back();
  const auto count = [](bool is_so) { return is_so ? 1.0 : 0.0; };
  window.sums.insert(window.sums.end(),
                     {own.sums.loss, own.sums.weight, count(own.requests.save), count(own.requests.stop),
                      count(own.status == StepStatus::BadGradient), count(own.status == StepStatus::BadLoss),
                      count(own.status == StepStatus::RankFailed)});
  window.results.push_back(std::move(own));
  if (window.results.size() == window_steps_) send(window);
}

StepResult DelayedScalars::pop() {
  Window& window = windows_.front();
  if (window.job == 0) send(window);
  progress_thread_.await(window.job);
  const double* sums = &window.sums[window.taken * kLateValues];
  StepResult result = std::move(window.results[window.taken]);
  result.sums = {.loss = sums[kLoss], .weight = sums[kWeight]};
  result.requests = {sums[kSaves] > 0, sums[kStops] > 0};
  if (sums[kBadGradients] > 0) result.status = StepStatus::BadGradient;
  if (sums[kBadLosses] > 0) result.status = StepStatus::BadLoss;
  if (sums[kFailures] > 0) result.status = StepStatus::RankFailed;
  if (++window.taken == window.results.size()) windows_.pop_front();
  return result;
}

void DelayedScalars::send(Window& window) {
  window.job = progress_thread_.post([this, &window] { allreduce_.sum(window.sums); });
}

}  // namespace convoy
