#pragma once

#include <span>
#include <vector>

#include "base/random.h"
#include "comm/allreduce/allreduce.h"
#include "train/step/compression/compression.h"

namespace convoy {

/// Sums matrices as products P Q of few columns and rows (Vogels et al. 2019), with one round of power iteration from
/// the last Q. It is linear in the ranks' terms, so their number changes only the rounding.
class PowerSgd {
 public:
  PowerSgd(const GradientLayout& layout, const Compression& compression, RandomKey key);

  /// Collective. `array` and `residual` are laid out like the gradient, and `part` has whole tensors. Of its matrices,
  /// `residual` gets what the product leaves out of this rank's terms. All else is summed exactly.
  void sum(Allreduce& allreduce, float* array, Range part, float* residual);

  /// Every Q, with rows of length 1. They are the same on every rank.
  std::vector<float>& bases() { return bases_; }

 private:
  struct Factored {
    GradientMatrix matrix;
    int64_t basis = 0;  ///< where its Q begins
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
