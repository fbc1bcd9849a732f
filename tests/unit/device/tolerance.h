#pragma once

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cmath>

#include "base/dtype.h"
#include "device/kernel_harness.h"

// How near a device must come to the reference. In 16 bits both get operands that are already rounded, so all that may
// be added to the error of float arithmetic is the rounding of the results.

namespace convoy {

/// To the nearest, and never to infinity.
inline Floats rounded_to(Precision precision, Floats values) {
  if (precision == Precision::F32) return values;
  const DType dtype = precision == Precision::Bf16 ? DType::BF16 : DType::F16;
  const float largest = precision == Precision::Bf16 ? 0x1.fep127F : 65504;
  std::vector<double> exact(values.begin(), values.end());
  for (double& value : exact) value = std::abs(value) > largest ? std::copysign(largest, value) : value;
  std::vector<std::byte> bytes(2 * values.size());
  encode_values(exact, dtype, bytes.data());
  decode_values(dtype, bytes.data(), values);
  return values;
}

inline bool is_product(const Op& op) { return width_of(op) != nullptr; }

/// Rounds what a device with narrow activations reads in 16 bits.
inline void round_operands(const Op& op, Precision precision, Tensors& tensors) {
  for (auto& [role, values] : tensors) {
    if (is_activation(op, role) || (is_product(op) && role == Role::Weight))
      values = rounded_to(precision, std::move(values));
  }
}

/// The most that rounding to 16 bits moves a result: a share of it, and a floor.
struct Rounding {
  double share = 0;
  double floor = 0;
  double overflow = std::numeric_limits<double>::infinity();  ///< from where it is infinite
};

/// For biases, and gradients that are accumulated to, of at most 1.
inline Rounding rounding_of(const Device& device, const Op& op, Role role, Precision precision, bool accumulate) {
  if (precision == Precision::F32) return {};
  // Half a step, among the normal numbers and among the subnormal ones.
  const Rounding once = precision == Precision::Bf16 ? Rounding{0x1p-8, 0x1p-134} : Rounding{0x1p-11, 0x1p-25, 65520};
  // Attention also rounds the factors of its products: the scaled keys, the probabilities and their gradients.
  if (is_any<Attention>(op)) return {once.share, 3 * once.share};
  if (device.accelerator() == nullptr) return is_activation(op, role) ? once : Rounding{};
  // cuDNN rounds a filter's gradient, before it is accumulated.
  if (is_product(op) && !std::holds_alternative<Dense>(op) && role == Role::WeightGradient)
    return {once.share, once.floor + (accumulate ? once.share : 0)};
  // A product is rounded, and then again with its bias.
  if (is_product(op) && role == Role::Output &&
      std::ranges::count(signature_of(op, Pass::Forward).reads, Role::Bias) > 0)
    return {2 * once.share, 2 * once.floor + once.share};
  return is_activation(op, role) ? once : Rounding{};
}

/// The largest error is a share of the value plus a floor. Long sums cancel, so their floor is the largest value.
inline testing::AssertionResult matches(const Floats& found, const Floats& expected, bool long_sums,
                                        const Rounding& rounding = {}) {
  const double tolerance = long_sums ? 1e-5 : 1e-6;
  const float* found_values = found.data();
  const float* expected_values = expected.data();
  float floor = long_sums ? 0 : 1;
  for (size_t i = 0, size = long_sums ? expected.size() : 0; i < size; ++i) {
    if (std::abs(expected_values[i]) > floor) floor = std::abs(expected_values[i]);
  }
  for (size_t i = 0, size = expected.size(); i < size; ++i) {
    const float one = found_values[i];
    const float other = expected_values[i];
    if (one == other) continue;
    const float magnitude = std::abs(other);
    const double allowed = tolerance * (long_sums ? floor : floor + magnitude);
    if (std::abs(one - other) <= allowed + rounding.share * magnitude + rounding.floor) continue;
    if (magnitude >= rounding.overflow && one == std::copysign(std::numeric_limits<float>::infinity(), other)) continue;
    return testing::AssertionFailure() << fmt::format("value {} of {} is {}, not {}", i, size, one, other);
  }
  return testing::AssertionSuccess();
}

}  // namespace convoy
