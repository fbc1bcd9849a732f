#pragma once

#include <cmath>
#include <cstdint>
#include <vector>

#include "comm/communicator.h"

namespace convoy {

/// What the scores must know in advance about the samples' weights.
struct Weighting {
  double largest = 0;  ///< of all ranks' samples; 0 if they have no weights

  bool is_weighted() const { return largest > 0; }
  int exponent() const { return is_weighted() ? std::ilogb(largest) : 0; }

  /// Scales a weight, without rounding, so that the largest is near 1 and products of weights do not overflow.
  double relative(double weight) const { return is_weighted() ? std::ldexp(weight, -exponent()) : weight; }
};

/// An array of counts, or of sums of weights. They are held in fixed point, so that neither the order of the additions
/// nor the ranks that make them change a bit. A weight is added exactly if it is over 1e-31 of the largest.
class WeightedCounts {
 public:
  WeightedCounts() = default;
  WeightedCounts(size_t cells, Weighting weighting);

  static int64_t memory_bytes(int64_t cells, Weighting weighting) {
    return 8 * cells * (weighting.is_weighted() ? int64_t{kDigits} : 1);
  }

  bool empty() const { return digits_.empty(); }

  /// `amount` is a weight times a count; without weights, a count. Threads may add to different cells at once.
  void add(size_t cell, double amount) {
    if (is_weighted_) return add_weight(cell, amount);
    digits_[cell] += static_cast<int64_t>(amount);
  }

  /// Collective. Adds the other ranks' counts to rank 0's.
  void gather(Communicator& ranks);

  double operator[](size_t cell) const;

 private:
  static constexpr size_t kDigits = 4;

  void add_weight(size_t cell, double amount);
  void carry(size_t cell);

  bool is_weighted_ = false;
  int exponent_ = 0;             // a unit of the first digit is 2 to this power
  std::vector<int64_t> digits_;  // [cell][digit], the most significant first; one digit without weights
};

}  // namespace convoy
