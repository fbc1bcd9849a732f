#pragma once

#include <algorithm>
#include <type_traits>

#include "device/cuda/kernels.h"
#include "device/cuda/launch.h"
#include "device/cuda/values.h"

// Vectorised loads and stores. A kernel is written for a "pack" of neighbouring values, and compiled both for packs of
// 16 bytes and for packs of one value.

namespace convoy::cuda {

/// The most that a thread loads or stores with one instruction.
constexpr size_t kPackBytes = 16;

template <typename Value, Index Size>
struct alignas(std::min(kPackBytes, Size * sizeof(Value))) Pack {
  static constexpr Index kSize = Size;

  CONVOY_ANYWHERE Value& operator[](Index i) { return values[i]; }
  CONVOY_ANYWHERE const Value& operator[](Index i) const { return values[i]; }

  Value values[Size];
};

/// A float for each value of the pack P.
template <typename P>
using Floats = Pack<float, P::kSize>;

/// The pack of the floats `value(i)`, each rounded to the nearest.
template <typename P, typename Function>
CONVOY_KERNEL P pack_of(Function value) {
  P pack;
  using Value = std::remove_reference_t<decltype(pack[0])>;
  if constexpr (P::kSize == 1) {
    pack[0] = stored_as<Value>(value(0));
  } else {
    for (Index i = 0; i < P::kSize; i += 2) {
      const auto pair = stored_pair(Value(), {value(i), value(i + 1)});
      pack[i] = pair.x;
      pack[i + 1] = pair.y;
    }
  }
  return pack;
}

/// An operand as an array of packs or of values. Null if the pass has no such operand.
template <typename P>
P* operand(const KernelArgs& args, Role role) {
  return static_cast<P*>(args.operands[static_cast<size_t>(role)]);
}

/// The number of values in a pack: a full pack's if that divides `run_length`, and otherwise 1.
inline int64_t pack_size(const Context& context, int64_t run_length) {
  const int64_t full = with_value_type(context.precision, [](auto value) { return kPackBytes / sizeof(value); });
  return run_length % full == 0 ? full : 1;
}

/// A kernel that calls `run(Value(), args)`, with the type of the context's activations.
template <typename Run>
std::unique_ptr<Kernel> kernel_of_values(const Context& context, Run run, int64_t scratch_bytes = 0) {
  return kernel_from([precision = context.precision, own = std::move(run)](
                         const KernelArgs& args) { with_value_type(precision, [&](auto value) { own(value, args); }); },
                     scratch_bytes);
}

/// A kernel that calls `run(P(), args)`, with the pack of `size` activations, which is a result of pack_size().
template <typename Run>
std::unique_ptr<Kernel> kernel_of_packs(const Context& context, int64_t size, Run run, int64_t scratch_bytes = 0) {
  return kernel_of_values(
      context,
      [size, run](auto value, const KernelArgs& args) {
        using Value = decltype(value);
        if (size == 1) return run(Pack<Value, 1>(), args);
        run(Pack<Value, kPackBytes / sizeof(Value)>(), args);
      },
      scratch_bytes);
}

}  // namespace convoy::cuda
