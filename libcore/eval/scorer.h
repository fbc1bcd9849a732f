#pragma once

#include <memory>
#include <span>

#include "comm/communicator.h"
#include "eval/answer.h"
#include "eval/metrics.h"

namespace convoy {

/// Turns one rank's answers into sums and counts as they arrive, so that memory does not grow with the data.
class Scorer {
 public:
  virtual ~Scorer() = default;

  /// `target` holds the class's index in the model, or the numeric targets in their own units.
  virtual void add(int64_t position, const Answer& answer, std::span<const double> target) = 0;

  /// Collective. Adds the other ranks' samples to rank 0's.
  virtual void gather(Communicator& ranks) = 0;

  /// Sets `metrics.classes` or `metrics.numbers`, by the kind of target. At least one sample must have been added.
  virtual void finish(Metrics& metrics) = 0;
};

/// `samples` is the count over all ranks.
std::unique_ptr<Scorer> make_scorer(const Targets& targets, int64_t samples);

/// The most memory that the scorer from make_scorer() needs.
int64_t scorer_memory_bytes(const Targets& targets, int64_t samples);

}  // namespace convoy
