#pragma once

#include <algorithm>
#include <vector>

#include "base/names.h"
#include "base/random.h"
#include "train/step/compression/compression.h"

namespace convoy {

enum class SyncKind : uint8_t { Allreduce, Average, Async, Hogwild };
constexpr EnumNames<SyncKind, 4> kSyncNames{{"allreduce", "average", "async", "hogwild"}};

/// Nesterov's SGD on the mean change of the weights. As it is, it makes their plain average.
struct OuterRule {
  double lr = 1;
  double momentum = 0;
};

/// What the replicas exchange, and when.
struct SyncSettings {
  static constexpr int64_t kUsualEvery = 32;

  SyncKind kind = SyncKind::Allreduce;
  Compression compression;
  RandomKey key;  ///< of PowerSGD's first factors

  int64_t every = kUsualEvery;  ///< these four are for averaging, and the first three in steps
  int64_t delay = 0;            ///< from an average's start to its use; below `every`
  int64_t exact_steps = 0;
  OuterRule outer;

  int64_t staleness = 0;       ///< of the steps before an asynchronous one, how many its weights may lack
  int64_t staleness_ramp = 0;  ///< a run may lack one step more after each so many, up to `staleness`; 0 for no ramp

  bool overlaps = true;
  bool may_time = true;  ///< see AllreduceSettings

  int64_t staleness_at(int64_t step) const {
    return staleness_ramp == 0 ? staleness : std::min(staleness, step / staleness_ramp);
  }

  /// Whether a step's gradient is that of one replica alone.
  bool is_local() const { return kind != SyncKind::Allreduce; }

  /// Whether each step goes whole to whichever replica is free.
  bool deals_steps() const { return kind == SyncKind::Async || kind == SyncKind::Hogwild; }
};

/// What a checkpoint keeps of a strategy, for all the ranks together. An array that it does not need is empty.
struct SyncState {
  std::vector<float> residual;  ///< these three are laid out like the gradient
  std::vector<float> anchor;
  std::vector<float> outer_velocity;
  std::vector<float> bases;  ///< PowerSGD's
};

/// With the sizes that these settings need.
inline SyncState blank_sync_state(const SyncSettings& settings, const GradientLayout& layout) {
  const bool averages = settings.kind == SyncKind::Average;
  const auto array_if = [&](bool is_needed) { return std::vector<float>(is_needed ? layout.size : 0); };
  return {array_if(!averages && settings.compression.is_lossy()), array_if(averages),
          array_if(averages && settings.outer.momentum > 0),
          std::vector<float>(layout.basis_values(settings.compression))};
}

}  // namespace convoy
