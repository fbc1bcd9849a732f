#include "comm/activity.h"

#include <atomic>
#include <mutex>

namespace convoy {
namespace {

std::atomic<int64_t> current_step;
std::atomic<int64_t> crossings_made;
std::atomic<Stage> current_stage;

// Thread-local, because tests run ranks as threads.
thread_local Stopwatch stage_time;
thread_local double seconds_waited = 0;  // in this stage
thread_local int open_exchanges = 0;

std::mutex effort_mutex;
StepTotals total_effort;

}  // namespace

void enter_stage(Stage stage, int64_t step) {
  current_step.store(step, std::memory_order_relaxed);
  current_stage.store(stage, std::memory_order_relaxed);
  stage_time = {};
  seconds_waited = 0;
}

double finish_step(int64_t samples) {
  const double seconds = stage_time.seconds();
  const std::scoped_lock lock(effort_mutex);
  ++total_effort.steps;
  total_effort.samples += samples;
  total_effort.own_seconds += seconds - seconds_waited;
  total_effort.seconds += seconds;
  return seconds_waited;
}

void mark_background_thread() { ++open_exchanges; }

void note_exchange_moved() { crossings_made.fetch_add(2, std::memory_order_relaxed); }

ExchangeScope::ExchangeScope() {
  if (open_exchanges++ == 0) crossings_made.fetch_add(1, std::memory_order_relaxed);
}

ExchangeScope::~ExchangeScope() {
  if (--open_exchanges > 0) return;
  crossings_made.fetch_add(1, std::memory_order_relaxed);
  seconds_waited += time_.seconds();
}

Activity current_activity() { return {current_step, crossings_made, current_stage}; }

StepTotals current_effort() {
  const std::scoped_lock lock(effort_mutex);
  return total_effort;
}

}  // namespace convoy
