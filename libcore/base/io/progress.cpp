#include "base/io/progress.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/io/console.h"
#include "base/text.h"

namespace convoy {
namespace {

constexpr double kRedrawSeconds = 0.2;
constexpr double kLogSeconds = 30;
constexpr int64_t kBarWidth = 16;
// A line that wraps cannot be redrawn.
constexpr size_t kLineWidth = 79;

}  // namespace

Progress::Progress(std::string label, int64_t total, Unit unit)
    : label_(std::move(label)), total_(total), unit_(unit), live_(console_is_live()) {}

Progress::~Progress() {
  if (live_) show_status("");
}

void Progress::advance(int64_t amount) {
  done_ += amount;
  const double seconds = stopwatch_.seconds();
  if (seconds - last_shown_ < (live_ ? kRedrawSeconds : kLogSeconds)) return;
  last_shown_ = seconds;
  if (live_) {
    show_status(describe(seconds).substr(0, kLineWidth));
  } else {
    note(describe(seconds));
  }
}

std::string Progress::describe(double seconds) const {
  const std::string rate = unit_ == Unit::Samples ? "  " + rate_text(static_cast<double>(done_) / seconds) : "";
  if (total_ == 0 || done_ == 0) return fmt::format("{}  {}{}", label_, count_text(done_), rate);
  const double share = std::min(1.0, static_cast<double>(done_) / static_cast<double>(total_));
  const std::string filled(static_cast<size_t>(share * kBarWidth), '#');
  return fmt::format("{}  {}{:3.0f}%{}  {} left", label_, live_ ? fmt::format("[{:.<{}}] ", filled, kBarWidth) : "",
                     std::floor(100 * share), rate, seconds_text(seconds * (1 - share) / share));
}

}  // namespace convoy
