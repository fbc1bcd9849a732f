#pragma once

#include <optional>
#include <string>

#include "optim/optimizer.h"
#include "optim/timetable.h"
#include "train/strategies/sync_settings.h"

namespace convoy {

struct TrainOptions;

/// As they were given. Those that belong to one strategy stay empty with another, so that a config file allows either.
struct SyncOptions {
  SyncKind kind = SyncKind::Allreduce;
  std::string compress = "none";
  std::optional<int64_t> every;
  std::optional<int64_t> delay;
  std::optional<std::string> exact_start;
  std::optional<double> outer_lr;
  std::optional<double> outer_momentum;
  std::optional<int64_t> staleness;
};

/// Throws a usage Error if they do not go together, or with the other options.
void check_sync_options(const TrainOptions& options);

/// Fills in the defaults. Throws a usage Error if the strategy cannot run on these ranks or this device.
SyncSettings settle_sync(const TrainOptions& options, const Timetable& timetable, int ranks, bool is_on_host);

}  // namespace convoy
