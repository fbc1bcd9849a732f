#include "device/cpu/kernels.h"
#include "device/cpu/simd/loops.h"
#include "device/cpu/threads.h"

namespace convoy::cpu {

std::unique_ptr<Kernel> make_kernel(const Activation& op, const KernelSpec& spec) {
  return kernel_from([op, pass = spec.pass, width = element_count(spec.input)](const KernelArgs& args) {
    parallel_for({0, args.samples * width}, 1, [&](Range part) {
      const int64_t at = part.begin;
      if (pass == Pass::BackwardData) {
        activation_gradient(op, args[op.slope_source()] + at, args[Role::OutputGradient] + at,
                            args[Role::InputGradient] + at, part.size());
      } else {
        activate(op, args[Role::Input] + at, args[Role::Output] + at, part.size());
      }
    });
  });
}

std::unique_ptr<Kernel> make_kernel(const Dropout& op, const KernelSpec& spec) {
  return kernel_from([op, pass = spec.pass, width = element_count(spec.input)](const KernelArgs& args) {
    const float* source = args[source_role(pass)];
    float* destination = args[destination_role(pass)];
    parallel_for({0, args.samples}, width, [&](Range samples) {
      for (int64_t i = samples.begin; i < samples.end; ++i)
        drop_out(op, args.key.with(args.first_position + i), source + i * width, destination + i * width, width);
    });
  });
}

}  // namespace convoy::cpu
