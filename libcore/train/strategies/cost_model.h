#pragma once

#include "comm/link.h"
#include "train/config/train_setup.h"
#include "train/step/gradient_reducer.h"

namespace convoy {

/// The inputs from which --forecast predicts a strategy's exchanges. Each rank is taken to be one host on `link`.
struct CostModel {
  /// What a core sends and receives over TCP, in bytes a second. That work does not hide behind computing.
  static constexpr double kCoreBandwidth = 3e9;

  struct SumCost {
    double seconds = 0;
    double core_seconds = 0;  ///< the part of `seconds` that keeps a core busy
  };

  /// The cost of summing a part of the gradient over the ranks, with compression.
  SumCost cost_of(Range part) const {
    const double compressing =
        compression_seconds * static_cast<double>(part.size()) / static_cast<double>(setup.program.gradient_values);
    SumCost cost{compressing, compressing};
    for (const int64_t bytes : setup.gradient_layout.message_bytes(sync.compression, part)) {
      const double seconds = sum_seconds(bytes);
      cost.seconds += seconds;
      cost.core_seconds +=
          std::min(seconds, static_cast<double>(allreduce_bytes(bytes, setup.rank_count)) / kCoreBandwidth);
    }
    return cost;
  }

  double sum_seconds(int64_t bytes) const { return link.sum_seconds(bytes, setup.rank_count); }

  const TrainSetup& setup;  ///< for a SyncAlternative, the setup of the strategy that was asked for
  const SyncSettings& sync;
  const Link& link;
  double compute_seconds;      ///< a step without exchanges
  double lag_seconds;          ///< how much longer the slowest rank takes
  double compression_seconds;  ///< compressing one whole gradient
};

}  // namespace convoy
