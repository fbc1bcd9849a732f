#pragma once

#include "comm/communicator.h"
#include "data/loading/batch.h"
#include "eval/answer.h"

namespace convoy {

/// Receives the answers of an evaluation. Each rank has its own sink, which gets that rank's samples in stored order.
class AnswerSink {
 public:
  virtual ~AnswerSink() = default;

  /// Receives the answer for sample `index` of `batch`.
  virtual void add(const Batch& batch, int64_t index, const Answer& answer) = 0;

  /// Whether add() reads the probabilities of classes.
  virtual bool wants_probabilities() const { return false; }

  /// Whether this rank should wait for gather() before it adds more.
  virtual bool is_full() const { return false; }

  /// Collective, and fails on all ranks together. Sends the answers added so far to rank 0.
  virtual void gather(Communicator& /*ranks*/) {}

  /// Call it on rank 0, once every answer has been gathered.
  virtual void finish() {}
};

}  // namespace convoy
