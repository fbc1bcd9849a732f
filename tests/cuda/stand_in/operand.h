#pragma once

// Strided arrays of any floating-point type, as cuBLAS, cuDNN and NCCL take them.

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "stand_in/memory.h"

namespace stand_in {

enum class Number { kF16, kBf16, kF32, kF64 };

/// What inputs are rounded to before they are multiplied.
enum class Rounding { kNone, kTf32, kF16, kBf16 };

size_t size_of(Number type);
double load(Number type, const void* array, int64_t index);
void store(Number type, void* array, int64_t index, double value);

/// Reads alpha or beta, which must be in host memory.
double read_scalar(Number type, const void* pointer, std::string_view what);

struct Operand {
  void* data = nullptr;
  Number type = Number::kF32;
  std::array<int64_t, 4> dims{};
  std::array<int64_t, 4> strides{};

  int64_t count() const { return dims[0] * dims[1] * dims[2] * dims[3]; }

  /// From the first element to the end of the last.
  size_t bytes() const;

  Operand at(const void* pointer) const { return {const_cast<void*>(pointer), type, dims, strides}; }
  Operand permuted(const std::array<int, 4>& axes) const;

  /// The elements, with the last axis innermost.
  std::vector<double> gather(Rounding rounding) const;

  /// Sets each element to alpha * value + beta * element. With beta 0 it is not read.
  void blend(std::span<const double> values, double alpha, double beta) const;
};

/// Whether they surely share memory. Operands with gaps may interleave, so those count only if they start together.
bool collide(const Operand& a, const Operand& b);

inline void add_scaled(double* __restrict sums, const double* __restrict terms, double scale, int64_t count) {
  for (int64_t i = 0; i < count; ++i) sums[i] += scale * terms[i];
}

}  // namespace stand_in
