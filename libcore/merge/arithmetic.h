#pragma once

#include <cfenv>
#include <span>

#include "base/dtype.h"

// The inner loops of a merge.

namespace convoy {

/// Adds `weight` times each value at `source` to the matching element of `sums`.
void add_weighted(DType dtype, const std::byte* source, double weight, std::span<double> sums);

/// The least magnitude that rounds to infinity in a floating-point type.
double overflow_limit(DType dtype);

/// Divides the sums in place. Returns whether the magnitude of every result is below `limit`.
bool divide_within(std::span<double> sums, double divisor, double limit);

/// Keeps subnormal numbers on this thread for the object's lifetime. A thread that has run a network would otherwise
/// flush them to zero.
class ExactArithmetic {
 public:
  ExactArithmetic() {
    std::fegetenv(&before_);
    std::fesetenv(FE_DFL_ENV);
  }
  ~ExactArithmetic() { std::fesetenv(&before_); }
  ExactArithmetic(const ExactArithmetic&) = delete;
  ExactArithmetic& operator=(const ExactArithmetic&) = delete;

 private:
  std::fenv_t before_{};
};

}  // namespace convoy
