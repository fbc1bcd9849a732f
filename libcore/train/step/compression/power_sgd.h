#pragma once

#include <span>
#include <vector>

#include "base/random.h"
#include "comm/allreduce/allreduce.h"
#include "train/step/compression/compression.h"

namespace convoy {

/// PowerSGD (Vogels et al. 2019). Sums each matrix as a low-rank product P Q, found by one step of power iteration from
/// the last Q. The method is linear in the ranks' terms, so the number of ranks changes only the rounding.
class PowerSgd {
 public:
  PowerSgd(const GradientLayout& layout, const Compression& compression, RandomKey key);

  /// Collective. `array` and `residual` are laid out like the gradient, and `part` must hold whole tensors. For each
  /// factored matrix, `residual` gets what the product leaves out of this rank's term. The rest is summed exactly.
  void sum(Allreduce& allreduce, float* array, Range part, float* residual);

  /// Every Q, with rows of length 1. They are the same on every rank.
  std::vector<float>& bases() { return bases_; }

 private:
  struct Factored {
    GradientMatrix matrix;
    int64_t basis = 0;  ///< where the matrix's Q begins in bases_
  };

  /// Calls `visit(stretch)` for each stretch of `part` between the matrices.
  template <typename Visit>
  static void for_each_gap(std::span<const Factored> matrices, Range part, const Visit& visit);

  void sum_left_factors(Allreduce& allreduce, std::span<const Factored> matrices, float* array, Range part);
  void sum_right_factors(Allreduce& allreduce, std::span<const Factored> matrices, const float* array);

  int64_t rank_;
  std::vector<Factored> matrices_;
  std::vector<float> bases_;
  std::vector<float> left_;  // each P, column by column, and then the gaps
  std::vector<float> own_right_;
  std::vector<float> right_;
};

}  // namespace convoy
