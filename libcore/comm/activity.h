#pragma once

#include <cstdint>

#include "base/stopwatch.h"

// Records what this process's main thread is doing, for the watchdog's thread to read. Each call takes nanoseconds.

namespace convoy {

enum class Stage : uint8_t { StartingMpi, FirstExchange, Preparing, Training, Validating, Saving, ShuttingDown };

struct Activity {
  int64_t step = 0;       ///< counts from 1
  int64_t crossings = 0;  ///< entries into and exits from exchanges with other ranks; odd during an exchange
  Stage stage = Stage::StartingMpi;

  bool is_waiting() const { return crossings % 2 != 0; }
};

/// Totals over the training steps that this rank has finished. Validating and saving are not counted.
struct StepTotals {
  int64_t steps = 0;
  int64_t samples = 0;     ///< processed by this rank
  double own_seconds = 0;  ///< spent outside exchanges with other ranks
  double seconds = 0;
};

struct Heartbeat {
  Activity activity;
  int64_t cpu_nanoseconds = 0;  ///< processor time that the main thread has used
  bool is_abort = false;        ///< the sender is aborting the job, and prints the reason
  StepTotals effort;
};

void enter_stage(Stage stage, int64_t step = 0);

/// Ends the step that enter_stage() began, in which this rank processed `samples`. Returns the seconds that the step
/// spent in exchanges.
double finish_step(int64_t samples);

/// Marks the calling thread as a background thread, so that its exchanges do not count as the rank's waiting.
void mark_background_thread();

/// Tells the watchdog that part of a long exchange has finished, so the ranks are not stuck. Any thread may call it.
void note_exchange_moved();

/// Marks this rank as waiting for other ranks, for the object's lifetime. Scopes may nest.
class ExchangeScope {
 public:
  ExchangeScope();
  ~ExchangeScope();
  ExchangeScope(const ExchangeScope&) = delete;
  ExchangeScope& operator=(const ExchangeScope&) = delete;

 private:
  Stopwatch time_;
};

Activity current_activity();
StepTotals current_effort();

}  // namespace convoy
