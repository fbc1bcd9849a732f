#pragma once

#include "comm/communicator.h"
#include "data/loading/sample_checksum.h"

namespace convoy {

/// Proves that the ranks, between them, train on each sample of an epoch exactly once.
class SampleAudit {
 public:
  SampleAudit(const std::vector<BlockEntry>& blocks, int rank, int ranks);

  /// Counts the first `done` positions of `order` as used. They belong to earlier jobs, or to other parts of the run.
  void start_epoch(const SampleOrder& order, int64_t done);

  void enter(const SampleChecksum& used) {
    used_ += used;
    entered_ += used.count;
  }

  /// The samples that this rank has entered, over all epochs.
  int64_t samples_entered() const { return entered_; }

  /// Collective. Throws SharedError unless the ranks have used `expected` samples of the epoch. At the end of an epoch,
  /// also checks that each sample was used once. Epochs count from 0.
  void audit(Communicator& ranks, int64_t epoch, int64_t expected) const;

 private:
  int rank_;
  int ranks_;
  SampleChecksum stored_;  // this rank's part of the data set
  SampleChecksum used_;
  int64_t entered_ = 0;
};

}  // namespace convoy
