#pragma once

#include <cstdint>
#include <vector>

#include "plan/program.h"
#include "train/checkpoint/checkpoint.h"

namespace convoy {

/// Of the weight of a stem that updates_rows.
enum class RowLayout : uint8_t {
  ByInput,   ///< RowUpdate's
  ByOutput,  ///< PyTorch's, and so that of files
};

/// These turn that weight, or the optimiser's state for it, from the other layout. Without such a stem they do nothing.
void lay_out_weights(const Program& program, RowLayout layout, std::vector<float>& weights);
void lay_out_state(const Program& program, RowLayout layout, OptimizerState& state);

}  // namespace convoy
