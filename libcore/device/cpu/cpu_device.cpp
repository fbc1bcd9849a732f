#include "device/cpu/cpu_device.h"

#include <hwy/targets.h>

#include "base/error.h"
#include "device/cpu/kernels.h"
#include "device/cpu/threads.h"
#include "device/cpu/vector_loops.h"
#include "device/host_device.h"

namespace convoy {
namespace {

class CpuDevice final : public HostDevice {
 public:
  std::string describe() const override { return "cpu (" + cpu_instruction_sets().front() + ")"; }

  void enter_worker(int threads) const override { cpu::prepare_threads(threads); }

  std::unique_ptr<Kernel> make_kernel(const KernelSpec& spec) const override {
    return std::visit([&](const auto& op) { return cpu::make_kernel(op, spec); }, spec.op);
  }

  double reduce(float* total, std::span<const float* const> others, Range slice) const override {
    return cpu::reduce_gradients(total, others, slice);
  }

  void update(const UpdateRule& rule, const UpdateArrays& arrays, Range slice) const override {
    cpu::share_out(slice, 1, [&](Range part) { cpu::update_weights(rule, arrays, part); });
  }
};

}  // namespace

std::unique_ptr<Device> make_cpu_device(Precision precision) {
  if (precision != Precision::F32) throw Error("the cpu device has only --precision f32");
  return std::make_unique<CpuDevice>();
}

std::vector<std::string> cpu_instruction_sets() {
  std::vector<std::string> names;
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) names.emplace_back(hwy::TargetName(target));
  return names;
}

void use_cpu_instruction_set(const std::string& name) {
  hwy::SetSupportedTargetsForTest(0);
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    if (name == hwy::TargetName(target)) hwy::SetSupportedTargetsForTest(target);
  }
}

}  // namespace convoy
