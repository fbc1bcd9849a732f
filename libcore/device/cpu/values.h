#pragma once

#include <bit>
#include <type_traits>

#include "base/nearest_bfloat16.h"
#include "device/kernel.h"

// Activations are stored as float or as bf16. Arithmetic is in float.

namespace convoy::cpu {

struct Bf16 {
  uint16_t bits;
};

/// The float that remains of `value` once it has been stored as bf16.
inline float rounded_to_bf16(float value) { return std::bit_cast<float>(uint32_t{nearest_bfloat16(value)} << 16); }

/// A pointer to values of either type. Kernels do arithmetic on it, and the loops that they call look at its type once.
template <typename Byte>
class TypedPointer {
  template <typename Value>
  using Pointer = std::conditional_t<std::is_const_v<Byte>, const Value*, Value*>;

 public:
  TypedPointer() = default;
  TypedPointer(Pointer<void> start, bool is_bf16) : bytes_(static_cast<Byte*>(start)), is_bf16_(is_bf16) {}
  TypedPointer(Pointer<float> floats) : TypedPointer(floats, false) {}  // NOLINT(google-explicit-constructor)
  template <typename Writable>
  requires std::is_const_v<Byte> TypedPointer(TypedPointer<Writable> other)  // NOLINT(google-explicit-constructor)
      : TypedPointer(other.bytes(), other.is_bf16()) {}

  Byte* bytes() const { return bytes_; }
  bool is_bf16() const { return is_bf16_; }
  int64_t value_bytes() const { return is_bf16_ ? 2 : 4; }
  explicit operator bool() const { return bytes_ != nullptr; }

  /// A null pointer stays null.
  TypedPointer operator+(int64_t values) const {
    return {bytes_ == nullptr ? nullptr : bytes_ + values * value_bytes(), is_bf16_};
  }

  template <typename Value>
  Pointer<Value> as() const {
    return reinterpret_cast<Pointer<Value>>(bytes_);
  }

 private:
  Byte* bytes_ = nullptr;
  bool is_bf16_ = false;
};

using Values = TypedPointer<std::byte>;
using ConstValues = TypedPointer<const std::byte>;

inline Values operand(const KernelArgs& args, Role role) {
  return {args.operands[static_cast<size_t>(role)], args.is_narrow(role)};
}

/// A ramp whose bounds are those that its output has once it is stored. The backward pass finds clamped outputs by
/// them.
inline Activation with_stored_bounds(Activation op, bool is_bf16) {
  if (!is_bf16) return op;
  op.low = rounded_to_bf16(op.low);
  op.high = rounded_to_bf16(op.high);
  return op;
}

}  // namespace convoy::cpu
