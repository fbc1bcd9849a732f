#pragma once

#include <cstdint>

#include "base/stopwatch.h"

// What this process's main thread is doing, for the watchdog's thread to read. Each call takes nanoseconds.

namespace convoy {

enum class Stage : uint8_t { StartingMpi, FirstExchange, Preparing, Training, Validating, Saving, ShuttingDown };

struct Activity {
  int64_t step = 0;       ///< from 1
  int64_t crossings = 0;  ///< into and out of exchanges with other ranks
  Stage stage = Stage::StartingMpi;

  bool is_waiting() const { return crossings % 2 != 0; }
};

/// Totals over the training steps that this rank has finished, without validating and saving.
struct Effort {
  int64_t steps = 0;
  int64_t samples = 0;     ///< this rank's
  double own_seconds = 0;  ///< outside exchanges
  double seconds = 0;
};

struct Heartbeat {
  Activity activity;
  int64_t cpu_nanoseconds = 0;  ///< that the main thread has used
  bool is_verdict = false;      ///< the sender is ending the job, and says why
  Effort effort;
};

void enter_stage(Stage stage, int64_t step = 0);

/// Ends the step that enter_stage() began, in which this rank had `samples`. Returns its seconds in exchanges.
double finish_step(int64_t samples);

/// For another thread, whose exchanges are then not the rank's waits.
void leave_main_thread();

/// For any thread: a piece of a long exchange has come, so the ranks are not stuck.
void note_exchange_moved();

/// While one lives, this rank is waiting for others.
class Exchanging {
 public:
  Exchanging();
  ~Exchanging();
  Exchanging(const Exchanging&) = delete;
  Exchanging& operator=(const Exchanging&) = delete;

 private:
  Stopwatch time_;
};

Activity current_activity();
Effort current_effort();

}  // namespace convoy
