#pragma once

#include "comm/communicator.h"
#include "data/loading/batch_filler.h"
#include "eval/answer.h"

namespace convoy {

/// Receives the answers of an evaluation. Each rank has its own sink, which gets that rank's samples in stored order.
class AnswerSink {
 public:
  virtual ~AnswerSink() = default;

  /// Receives the answer for sample `index` of `batch`.
  virtual void add(const Batch& batch, int64_t index, const Answer& answer) = 0;

  /// Whether this rank should wait for gather() before it adds more.
  virtual bool is_full() const { return false; }

  /// Collective, and fails on all ranks together. Sends the answers added so far to rank 0.
  virtual void gather(Communicator& /*ranks*/) {}
};

}  // namespace convoy
