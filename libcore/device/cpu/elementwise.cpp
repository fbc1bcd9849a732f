#include "device/cpu/kernels.h"
#include "device/cpu/threads.h"
#include "device/cpu/vector_loops.h"
#include "device/host_device.h"

namespace convoy::cpu {
namespace {

void transpose(const float* source, int64_t rows, int64_t columns, float* destination) {
  if (rows == 1 || columns == 1) {
    std::copy_n(source, rows * columns, destination);
    return;
  }
  for (int64_t column = 0; column < columns; ++column) {
    for (int64_t row = 0; row < rows; ++row) destination[column * rows + row] = source[row * columns + column];
  }
}

/// A kernel that calls `map(args, sample, source, destination)` on each sample's `width` values, in either direction.
template <typename Map>
std::unique_ptr<Kernel> map_samples(const KernelSpec& spec, Map map) {
  const bool backward = spec.pass == Pass::BackwardData;
  return kernel_from([backward, map, width = element_count(spec.input)](const KernelArgs& args) {
    const float* source = args[backward ? Role::OutputGradient : Role::Input];
    float* destination = args[backward ? Role::InputGradient : Role::Output];
    share_out({0, args.samples}, width, [&](Range samples) {
      for (int64_t i = samples.begin; i < samples.end; ++i) map(args, i, source + i * width, destination + i * width);
    });
  });
}

}  // namespace

std::unique_ptr<Kernel> make_kernel(const Activation& op, const KernelSpec& spec) {
  return kernel_from([op, pass = spec.pass, width = element_count(spec.input)](const KernelArgs& args) {
    share_out({0, args.samples * width}, 1, [&](Range part) {
      const int64_t at = part.begin;
      if (pass == Pass::BackwardData) {
        activation_gradient(op.kind, args[op.slope_source()] + at, args[Role::OutputGradient] + at,
                            args[Role::InputGradient] + at, part.size());
      } else {
        activate(op.kind, args[Role::Input] + at, args[Role::Output] + at, part.size());
      }
    });
  });
}

std::unique_ptr<Kernel> make_kernel(const Dropout& op, const KernelSpec& spec) {
  return map_samples(spec, [op, width = element_count(spec.input)](const KernelArgs& args, int64_t sample,
                                                                   const float* source, float* destination) {
    drop_out(op, args.key.with(args.first_position + sample), source, destination, width);
  });
}

std::unique_ptr<Kernel> make_kernel(const Flatten& /*op*/, const KernelSpec& spec) {
  int64_t columns = spec.input[0];
  int64_t rows = element_count(spec.input) / columns;
  if (spec.pass == Pass::BackwardData) std::swap(rows, columns);
  return map_samples(spec, [rows, columns](const KernelArgs& /*args*/, int64_t /*sample*/, const float* source,
                                           float* destination) { transpose(source, rows, columns, destination); });
}

}  // namespace convoy::cpu
