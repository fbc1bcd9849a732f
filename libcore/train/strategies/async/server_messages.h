#pragma once

#include <cstdint>

#include "graph/parameters.h"
#include "optim/step_status.h"

// What a ParameterClient and a ParameterServer say to each other. A client has one request at a time with each server.

namespace convoy {

/// What every rank learns of a step, from its own server.
struct StepOutcome {
  StepSums sums;
  StepStatus status = StepStatus::Apply;
  bool asks_to_save = false;
  bool asks_to_stop = false;
};

/// From a client to a server. If has_gradient(), the server's slice of the gradient follows.
struct ServerRequest {
  static constexpr int64_t kNoStep = -1;

  int64_t step = kNoStep;
  StepOutcome outcome;
  UpdateRule rule;
  int64_t known_updates = 0;    ///< the updates in the weights that the gradient was computed from
  int64_t least_steps = 0;      ///< the reply waits until its weights have all the steps before this one
  int64_t next_step = kNoStep;  ///< without a gradient: the step that the weights are for, or none for the true ones

  bool has_gradient() const { return step != kNoStep && outcome.status == StepStatus::Apply; }
};

/// From a server to a client. The server's slice of the weights follows.
struct ServerReply {
  int64_t whole_steps = 0;  ///< the weights include all the steps before this one
  int64_t updates = 0;      ///< all the steps applied, including any that came early
  int64_t ticket = 0;       ///< a new step for the client; only rank 0's counts, and only if the request had a step
};

/// A ticket is the right to compute one step. A client holds this many, so that it never waits to learn its next step.
constexpr int64_t kTicketsInHand = 2;

/// The slice of the trained weights that a rank serves.
inline Range shard_of(int64_t values, int rank, int ranks) {
  return Range{0, values}.part(rank, ranks, kParameterAlignment);
}

}  // namespace convoy
