#include "device/cuda/activations.h"
#include "device/cuda/dropout_draws.h"
#include "device/cuda/indexing.h"
#include "device/cuda/launch.h"
#include "device/cuda/packs.h"

namespace convoy::cuda {
namespace {

// Relu has kernels of its own, which need so few registers that a GPU can run all its threads.

template <typename P>
void apply_activation(cudaStream_t stream, Activation op, int64_t packs, const KernelArgs& args) {
  const P* x = operand<P>(args, Role::Input);
  P* y = operand<P>(args, Role::Output);
  if (op.kind == ActivationKind::Relu) {
    return launch_each(stream, packs, [=] CONVOY_KERNEL(Index i) {
      const P input = x[i];
      y[i] = pack_of<P>([&](Index j) { return relu(widen(input[j])); });
    });
  }
  launch_each(stream, packs, [=] CONVOY_KERNEL(Index i) {
    const P input = x[i];
    y[i] = pack_of<P>([&](Index j) { return activate(op, widen(input[j])); });
  });
}

template <typename P>
void apply_slope(cudaStream_t stream, Activation op, int64_t packs, const KernelArgs& args) {
  const P* dy = operand<P>(args, Role::OutputGradient);
  const P* source = operand<P>(args, op.slope_source());
  P* dx = operand<P>(args, Role::InputGradient);
  if (op.kind == ActivationKind::Relu) {
    return launch_each(stream, packs, [=] CONVOY_KERNEL(Index i) {
      const P gradient = dy[i];
      const P kept = source[i];
      dx[i] = pack_of<P>([&](Index j) { return widen(gradient[j]) * relu_slope(widen(kept[j])); });
    });
  }
  launch_each(stream, packs, [=] CONVOY_KERNEL(Index i) {
    const P gradient = dy[i];
    const P kept = source[i];
    // A clamped output equals its bound only as both are stored.
    Activation stored = op;
    stored.low = widen(pack_of<P>([&](Index) { return op.low; })[0]);
    stored.high = widen(pack_of<P>([&](Index) { return op.high; })[0]);
    dx[i] = pack_of<P>([&](Index j) { return widen(gradient[j]) * slope_at(stored, widen(kept[j])); });
  });
}

template <typename P>
void drop_values(cudaStream_t stream, const Dropout& op, Pass pass, Divisor sample_packs, const KernelArgs& args) {
  const P* source = operand<P>(args, source_role(pass));
  P* destination = operand<P>(args, destination_role(pass));
  const DropoutDraws draws(op, args);
  launch_each(stream, args.samples * sample_packs.value(), [=] CONVOY_KERNEL(Index i) {
    const P values = source[i];
    const RandomKey key = draws.key_of(i / sample_packs);
    const Index first = i % sample_packs * P::kSize;
    destination[i] = pack_of<P>([&](Index j) { return draws.apply(widen(values[j]), key, first + j); });
  });
}

/// Rounds the bounds to the storage precision, so that a clamped output still equals its bound once it is stored.
Activation with_stored_bounds(Activation op, Precision precision) {
  with_value_type(precision, [&](auto value) {
    op.low = widen(stored_as<decltype(value)>(op.low));
    op.high = widen(stored_as<decltype(value)>(op.high));
  });
  return op;
}

}  // namespace

std::unique_ptr<Kernel> make_kernel(const Activation& op, const KernelSpec& spec, const Context& context) {
  const cudaStream_t stream = context.stream;
  const int64_t size = pack_size(context, element_count(spec.input));
  const int64_t packs = element_count(spec.input) / size;
  if (spec.pass != Pass::BackwardData) {
    return kernel_of_packs(context, size, [=](auto pack, const KernelArgs& args) {
      apply_activation<decltype(pack)>(stream, op, args.samples * packs, args);
    });
  }
  const Activation stored = with_stored_bounds(op, context.precision);
  return kernel_of_packs(context, size, [=](auto pack, const KernelArgs& args) {
    apply_slope<decltype(pack)>(stream, stored, args.samples * packs, args);
  });
}

std::unique_ptr<Kernel> make_kernel(const Dropout& op, const KernelSpec& spec, const Context& context) {
  const int64_t size = pack_size(context, element_count(spec.input));
  const Divisor packs(element_count(spec.input) / size);
  return kernel_of_packs(context, size,
                         [op, packs, pass = spec.pass, stream = context.stream](auto pack, const KernelArgs& args) {
                           drop_values<decltype(pack)>(stream, op, pass, packs, args);
                         });
}

}  // namespace convoy::cuda
