#pragma once

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>

namespace convoy {

/// A sum whose bits do not depend on the order of its terms, for up to 2^28 terms. Each term is cut to a float's 24
/// bits, and added exactly in fixed point. Two sums are joined by adding their `parts`, in any order.
struct ExactSum {
  static constexpr int kBits = 24;
  static constexpr int kLowestExponent = -192;
  static constexpr size_t kLimbs = 21;  // enough for squares of the largest floats

  /// Whole numbers, each counting 2^kBits of the one before. The last part holds the terms that are not finite.
  std::array<double, kLimbs + 1> parts{};

  void add(double term) {
    const auto bits = std::bit_cast<uint64_t>(term);
    const int shift = static_cast<int>(bits >> 52 & 0x7ff) - 1023 - (kBits - 1) - kLowestExponent;
    if (shift < 0) return;
    const size_t limb = shift / kBits;
    if (limb + 1 >= kLimbs) {
      parts.back() += term * HUGE_VAL;
      return;
    }
    constexpr uint64_t kMask = (uint64_t{1} << kBits) - 1;
    const uint64_t digits = ((bits >> (53 - kBits) & kMask) | uint64_t{1} << (kBits - 1)) << shift % kBits;
    parts[limb] += std::copysign(static_cast<double>(digits & kMask), term);
    parts[limb + 1] += std::copysign(static_cast<double>(digits >> kBits), term);
  }

  void add(const ExactSum& other) {
    for (size_t i = 0; i < parts.size(); ++i) parts[i] += other.parts[i];
  }

  double value() const {
    double sum = 0;
    for (size_t limb = kLimbs; limb-- > 0;) sum = sum * (1 << kBits) + parts[limb];
    return std::ldexp(sum, kLowestExponent) + parts.back();
  }
};

}  // namespace convoy
