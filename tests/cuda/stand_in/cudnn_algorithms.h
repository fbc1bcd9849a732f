#pragma once

// Which algorithm takes which convolution, and with how much workspace. All of them compute the same sums.

#include <vector>

#include "stand_in/cudnn_descriptors.h"

namespace stand_in {

/// One entry of the perf results.
struct Candidate {
  int algorithm;
  cudnnMathType_t math;
  cudnnStatus_t status;
  size_t workspace_bytes;
  bool deterministic;
};

/// That algorithm under the descriptor's math type. Throws if it does not take this convolution.
Candidate supported_candidate(const Convolution& conv, int algorithm);

/// Every algorithm under each of `maths` and the default one, the "fastest" first and those that failed last.
std::vector<Candidate> rank_candidates(const Convolution& conv, std::vector<cudnnMathType_t> maths,
                                       size_t workspace_limit);

int most_candidates(Pass pass);

}  // namespace stand_in
