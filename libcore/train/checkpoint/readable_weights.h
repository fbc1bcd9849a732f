#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "plan/program.h"
#include "runtime/execution_context.h"
#include "train/checkpoint/checkpoint.h"
#include "train/config/train_setup.h"

namespace convoy {

/// The layout of the first layer's weight, in a program that updates_rows().
enum class RowLayout : uint8_t {
  ByInput,   ///< a row for each input, as RowUpdate needs
  ByOutput,  ///< a row for each output, as in PyTorch and in files
};

/// Transpose the first layer's weight, or the optimiser's state for it, into `layout` from the other layout. Both do
/// nothing unless the program updates_rows().
void lay_out_weights(const Program& program, RowLayout layout, std::vector<float>& weights);
void lay_out_state(const Program& program, RowLayout layout, OptimizerState& state);

/// An ExecutionContext's weights as a file stores them: in host memory, and in PyTorch's layout. They are copied only
/// if they are on an accelerator or need transposing.
class ReadableWeights {
 public:
  /// Both arguments must outlive this object.
  ReadableWeights(ExecutionContext& context, const TrainSetup& setup) : context_(context), setup_(setup) {}

  void read();

  /// values() and are_finite() are valid from read() until the next step begins.
  std::span<const float> values() const { return values_; }
  bool are_finite() const;

 private:
  ExecutionContext& context_;
  const TrainSetup& setup_;
  std::span<const float> values_;  // the context's own weights, or else copy_
  std::vector<float> copy_;
};

}  // namespace convoy
