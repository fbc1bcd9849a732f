#pragma once

#include "plan/program.h"

// The passes of make_program(), in the order in which it runs them. Each has a source file of its own.

namespace convoy {

/// Returns a Program with the calls of the forward pass, the loss and, in training, the backward pass, derived from the
/// ops' signatures. Tensors in the arena have their sizes, but no offsets until place_tensors().
Program lower(const Graph& graph, const Loss& loss, const PlanOptions& options);

/// Fuses residual adds, clamps and (in inference) batch norms into the convolution or batch norm just before them; see
/// Fusion. Makes one call of the two passes of a loss over a vocabulary.
void fuse_calls(Program& program);

/// Recomputes some outputs in the backward pass, from inputs that are kept for that pass anyway. This applies to a
/// batch norm, where it saves both memory and memory traffic, and to a convolution whose output is a large share of the
/// memory but a small share of the work.
void recompute_outputs(Program& program);

/// Marks the sequences of a text as packed, if no call's results depend on the padding.
void pack_tokens(Program& program, int64_t mean_tokens);

/// Fills in Program::groups. It may put off the weight gradients that are tiled, so that several share a group.
void group_calls(Program& program, const PlanOptions& options);

/// Assigns each activation its offset in Space::Arena or Space::Piece. With `reuse`, tensors whose lifetimes do not
/// overlap share memory.
void place_tensors(Program& program, bool reuse);

/// Checks a program without running it. Throws std::logic_error if a tensor has the wrong size, or is read before it is
/// written, before its batch-norm sync or after its memory was reused. Also throws if the tasks of a group
/// could disturb each other, or if a gradient is called finished before it is written.
void verify(const Program& program);

}  // namespace convoy
