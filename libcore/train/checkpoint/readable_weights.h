#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "plan/program.h"
#include "runtime/execution_context.h"
#include "train/checkpoint/checkpoint.h"
#include "train/config/train_setup.h"

namespace convoy {

/// Of the weight of a stem that updates_rows.
enum class RowLayout : uint8_t {
  ByInput,   ///< RowUpdate's
  ByOutput,  ///< PyTorch's, and so that of files
};

/// These turn that weight, or the optimiser's state for it, from the other layout. Without such a stem they do nothing.
void lay_out_weights(const Program& program, RowLayout layout, std::vector<float>& weights);
void lay_out_state(const Program& program, RowLayout layout, OptimizerState& state);

/// A workshop's weights as a file has them: in the host's memory, and in PyTorch's layout. They are copied only from an
/// accelerator, or to turn a stem's rows.
class ReadableWeights {
 public:
  /// Both must outlive it.
  ReadableWeights(ExecutionContext& context, const TrainSetup& setup) : context_(context), setup_(setup) {}

  void read();

  /// These two are for after read(), until the next step begins.
  std::span<const float> values() const { return values_; }
  bool are_finite() const;

 private:
  ExecutionContext& context_;
  const TrainSetup& setup_;
  std::span<const float> values_;  // the workshop's own, or else the copy
  std::vector<float> copy_;
};

}  // namespace convoy
