#pragma once

#include "stand_in/cudnn_descriptors.h"

namespace stand_in {

/// Computes the pass into its output. Unless `deterministic`, the last bit of each sum changes from run to run.
void convolve(const Convolution& conv, double alpha, double beta, bool deterministic);

}  // namespace stand_in
