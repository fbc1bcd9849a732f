#include "device/cpu/kernels.h"
#include "device/cpu/simd/loops.h"
#include "device/cpu/threads.h"

namespace convoy::cpu {

std::unique_ptr<Kernel> make_kernel(const Activation& op, const KernelSpec& spec) {
  const Activation stored = with_stored_bounds(op, spec.is_bf16);
  return kernel_from([stored, pass = spec.pass, width = element_count(spec.input)](const KernelArgs& args) {
    parallel_for({0, args.samples * width}, 1, [&](Range part) {
      const int64_t at = part.begin;
      if (pass == Pass::BackwardData) {
        activation_gradient(stored, operand(args, stored.slope_source()) + at, operand(args, Role::OutputGradient) + at,
                            operand(args, Role::InputGradient) + at, part.size());
      } else {
        activate(stored, operand(args, Role::Input) + at, operand(args, Role::Output) + at, part.size());
      }
    });
  });
}

std::unique_ptr<Kernel> make_kernel(const Dropout& op, const KernelSpec& spec) {
  return kernel_from(
      [op, pass = spec.pass, width = spec.input[0], pixels = pixel_count(spec.input)](const KernelArgs& args) {
        const ConstValues source = operand(args, source_role(pass));
        const Values destination = operand(args, destination_role(pass));
        parallel_for({0, args.samples}, width * pixels, [&](Range samples) {
          for (int64_t i = samples.begin; i < samples.end; ++i) {
            const Range rows = args.tokens_of(i, pixels);
            drop_out(op, args.key.with(args.first_position + i), source + rows.begin * width,
                     destination + rows.begin * width, rows.size() * width);
          }
        });
      });
}

}  // namespace convoy::cpu
