#pragma once

#include <memory>
#include <span>

#include "comm/communicator.h"
#include "eval/answer.h"
#include "eval/metrics.h"

namespace convoy {

/// Turns one rank's answers into sums and counts as they come, so that memory does not grow with the data.
class Scorer {
 public:
  virtual ~Scorer() = default;

  /// `target` is the model's number of the class, or the numbers in their own units.
  virtual void add(int64_t position, const Answer& answer, std::span<const double> target) = 0;

  /// Collective. Adds the other ranks' samples to rank 0's.
  virtual void gather(Communicator& ranks) = 0;

  /// Sets the part of `metrics` that is for this kind of target. There must have been a sample.
  virtual void finish(Metrics& metrics) = 0;
};

/// `samples` is the count over all ranks.
std::unique_ptr<Scorer> make_scorer(const Targets& targets, int64_t samples);

/// The most that such a scorer holds.
int64_t scorer_memory_bytes(const Targets& targets, int64_t samples);

}  // namespace convoy
