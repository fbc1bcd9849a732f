#pragma once

#include <cstdint>

// What this process's main thread is doing, for the watchdog's thread to read. Each call is an atomic or two.

namespace convoy {

enum class Stage : uint8_t { StartingMpi, FirstExchange, Preparing, Training, Validating, Saving };

struct Activity {
  int64_t step = 0;       ///< from 1
  int64_t crossings = 0;  ///< into and out of exchanges with other ranks
  Stage stage = Stage::StartingMpi;

  bool is_waiting() const { return crossings % 2 != 0; }
};

void enter_stage(Stage stage, int64_t step = 0);

/// While one lives, this rank is waiting for others. They do not nest.
class Exchanging {
 public:
  Exchanging();
  ~Exchanging();
  Exchanging(const Exchanging&) = delete;
  Exchanging& operator=(const Exchanging&) = delete;
};

Activity current_activity();

}  // namespace convoy
