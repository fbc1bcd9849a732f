#include "train/stopping.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <csignal>

#include "base/error.h"
#include "base/text.h"

namespace convoy {
namespace {

constexpr double kSafetyFactor = 1.5;
constexpr double kSpareShare = 0.03;  // of the limit, for starting and ending the job
constexpr double kStepMemory = 0.95;  // a slow step counts for a few dozen more

std::atomic<bool> is_training;
std::atomic<bool> stop_is_asked;
std::array<void (*)(int), NSIG> earlier_handlers;

void ask_to_stop(int signal) {
  const bool is_urgent = signal == SIGINT || signal == SIGTERM;
  const bool is_repeated = stop_is_asked.exchange(true) && signal == SIGINT;
  if (!is_urgent || (is_training && !is_repeated)) return;
  std::signal(signal, earlier_handlers[signal]);
  std::raise(signal);
}

double clock_seconds(const std::vector<std::string_view>& fields) {
  double seconds = 0;
  for (size_t i = 0; i < fields.size(); ++i) {
    const int64_t field = parse_integer(fields[i]).value_or(-1);
    if (field < 0 || (i > 0 && field >= 60)) return 0;
    seconds = 60 * seconds + static_cast<double>(field);
  }
  return seconds;
}

}  // namespace

double parse_duration(const std::string& text, const std::string& option) {
  const std::vector<std::string_view> fields = split(text, ':');
  double seconds = fields.size() == 3 ? clock_seconds(fields) : 0;
  for (const auto& [unit, length] : {std::pair('s', 1), std::pair('m', 60), std::pair('h', 3600)}) {
    if (text.ends_with(unit)) seconds = length * parse_number(text.substr(0, text.size() - 1)).value_or(0);
  }
  if (seconds > 0 && std::isfinite(seconds)) return seconds;
  throw usage_error(fmt::format("{} {} is not a duration", option, in_quotes(text)),
                    "write it as 90s, 10m, 2h or HH:MM:SS");
}

void stop_on_signals() {
  for (const int signal : {SIGUSR1, SIGUSR2, SIGINT, SIGTERM}) {
    earlier_handlers[signal] = std::signal(signal, ask_to_stop);
    if (earlier_handlers[signal] == SIG_IGN) std::signal(signal, SIG_IGN);
  }
}

Requests Pacer::requests(double now, int milestones) const {
  is_training = true;
  // A milestone may write three models. If this step is not the last, the next chance to stop is after the next.
  const double milestone = std::max(milestone_, validation_guess_ * step_ + 3 * save_);
  const double needed = kSafetyFactor * (2 * step_ + milestones * milestone + save_);
  const bool is_late = time_limit_ && now + needed > (1 - kSpareShare) * *time_limit_;
  return {now - saved_at_.value_or(0) >= save_every_, stop_is_asked || is_late};
}

void Pacer::took_step(double seconds) { step_ = std::max(seconds, kStepMemory * step_); }

void Pacer::took_milestone(double seconds, bool validated) {
  milestone_ = std::max(milestone_, seconds);
  if (validated) validation_guess_ = 0;
}

void Pacer::took_save(double seconds, double now) {
  save_ = has_saved() ? std::max(save_, seconds) : seconds;
  saved_at_ = now;
}

}  // namespace convoy
