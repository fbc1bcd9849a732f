#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/random.h"
#include "train/step/compression/compression.h"

namespace convoy {

/// How the ranks sum an array, whatever the strategy.
struct SyncSettings {
  Compression compression;
  RandomKey key;         ///< draws PowerSGD's first factors
  bool overlaps = true;  ///< a sum may run beside the backward pass
  bool may_time = true;  ///< see AllreduceSettings
  bool spans_hosts = false;
};

/// The saved array that holds what compression has left out so far.
constexpr const char* kResidualArray = "residual";

/// What a checkpoint keeps of a strategy, for all the ranks together.
struct SyncState {
  /// Arrays that are laid out like the gradient, by the names that StrategyDescriptor::saved_arrays() gives.
  std::map<std::string, std::vector<float>> arrays;
  std::vector<float> bases;  ///< PowerSGD's right factors, or empty
};

}  // namespace convoy
