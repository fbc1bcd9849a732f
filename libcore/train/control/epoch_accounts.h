#pragma once

#include "comm/communicator.h"
#include "data/loading/sample_ledger.h"

namespace convoy {

/// Proves that the ranks, between them, train on each sample of an epoch exactly once.
class EpochAccounts {
 public:
  EpochAccounts(const std::vector<BlockEntry>& blocks, int rank, int ranks);

  /// The first `done` positions of the order are those of other jobs: earlier ones, or other parts.
  void start_epoch(const SampleOrder& order, int64_t done);

  void enter(const SampleLedger& used) { used_ += used; }

  /// Collective. Throws SharedError unless the ranks have used `expected` samples of the epoch, and, if those are all
  /// that it has, each one once. Epochs count from 0.
  void audit(Communicator& ranks, int64_t epoch, int64_t expected) const;

 private:
  int rank_;
  int ranks_;
  SampleLedger stored_;  // this rank's part of the data set
  SampleLedger used_;
};

}  // namespace convoy
