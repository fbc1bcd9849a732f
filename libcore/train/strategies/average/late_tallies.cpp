#include "train/strategies/average/late_tallies.h"

#include <utility>

namespace convoy {
namespace {

enum LateValue : uint8_t { kLoss, kWeight, kSaves, kStops, kBadGradients, kBadLosses, kFailures, kLateValues };

}  // namespace

LateTallies::LateTallies(Communicator& ranks, int64_t window_steps)
    : window_steps_(window_steps), allreduce_(ranks, {.may_time = false}) {}

void LateTallies::push(StepResult own) {
  if (windows_.empty() || windows_.back().job != 0) windows_.emplace_back();
  Window& window = windows_.back();
  const auto count = [](bool is_so) { return is_so ? 1.0 : 0.0; };
  window.sums.insert(window.sums.end(),
                     {own.sums.loss, own.sums.weight, count(own.requests.save), count(own.requests.stop),
                      count(own.verdict == Verdict::BadGradient), count(own.verdict == Verdict::BadLoss),
                      count(own.verdict == Verdict::RankFailed)});
  window.results.push_back(std::move(own));
  if (window.results.size() == window_steps_) send(window);
}

StepResult LateTallies::pop() {
  Window& window = windows_.front();
  if (window.job == 0) send(window);
  courier_.await(window.job);
  const double* sums = &window.sums[window.taken * kLateValues];
  StepResult result = std::move(window.results[window.taken]);
  result.sums = {.loss = sums[kLoss], .weight = sums[kWeight]};
  result.requests = {sums[kSaves] > 0, sums[kStops] > 0};
  if (sums[kBadGradients] > 0) result.verdict = Verdict::BadGradient;
  if (sums[kBadLosses] > 0) result.verdict = Verdict::BadLoss;
  if (sums[kFailures] > 0) result.verdict = Verdict::RankFailed;
  if (++window.taken == window.results.size()) windows_.pop_front();
  return result;
}

void LateTallies::send(Window& window) {
  window.job = courier_.post([this, &window] { allreduce_.sum(window.sums); });
}

}  // namespace convoy
