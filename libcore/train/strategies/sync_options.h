#pragma once

#include "train/strategies/strategy_descriptor.h"

namespace convoy {

/// A new descriptor for each value of --sync. The default comes first.
std::vector<std::shared_ptr<StrategyDescriptor>> make_strategy_descriptors();

/// --sync, --compress and the strategies' own options, as they were given. Copies share the descriptors.
struct SyncOptions {
  std::vector<std::shared_ptr<StrategyDescriptor>> descriptors = make_strategy_descriptors();
  size_t chosen = 0;  ///< an index into `descriptors`
  std::string compress = "none";
  std::vector<std::pair<std::string, cli::Option>> owned;  ///< the strategies' own options, with the owners' names

  const StrategyDescriptor& strategy() const { return *descriptors[chosen]; }
};

void declare_sync_options(cli::Command& command, SyncOptions& sync);

/// Throws a usage Error if the sync options do not go together, or do not go with the other options.
void check_sync_options(const TrainOptions& options);

/// Throws a usage Error if the chosen strategy cannot run on these ranks or this device.
SyncSettings sync_settings(const TrainOptions& options, int ranks, bool is_on_host);

}  // namespace convoy
