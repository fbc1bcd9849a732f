#include "device/reference/reference_device.h"

#include "device/host_device.h"
#include "device/reference/kernels.h"

namespace convoy {
namespace {

void update_one(const UpdateRule& rule, const UpdateArrays& arrays, int64_t i) {
  double weight = arrays.weights[i];
  double gradient = rule.gradient_scale * arrays.gradient[i];
  if (rule.kind == OptimizerKind::AdamW) {
    weight *= 1 - rule.lr * rule.weight_decay;
  } else {
    gradient += rule.weight_decay * weight;
  }

  double direction = gradient;
  if (rule.needs_exp_avg_sq()) {
    const double exp_avg = rule.momentum * arrays.exp_avg[i] + (1 - rule.momentum) * gradient;
    const double exp_avg_sq = rule.beta2 * arrays.exp_avg_sq[i] + (1 - rule.beta2) * gradient * gradient;
    direction = exp_avg / rule.bias_correction1() / (std::sqrt(exp_avg_sq / rule.bias_correction2()) + rule.epsilon);
    arrays.exp_avg[i] = static_cast<float>(exp_avg);
    arrays.exp_avg_sq[i] = static_cast<float>(exp_avg_sq);
  } else if (rule.needs_exp_avg()) {
    direction = rule.momentum * arrays.exp_avg[i] + gradient;
    arrays.exp_avg[i] = static_cast<float>(direction);
  }
  arrays.weights[i] = static_cast<float>(weight - rule.lr * direction);
}

class ReferenceDevice final : public HostDevice {
 public:
  std::string describe() const override { return "reference"; }

  void enter_worker(int /*threads*/) const override {}

  std::unique_ptr<Kernel> make_kernel(const KernelSpec& spec) const override {
    return kernel_from([spec](const KernelArgs& args) {
      std::visit([&](const auto& op) { reference::run(op, spec, args); }, spec.op);
    });
  }

  double reduce(float* total, std::span<const float* const> others, Range slice) const override {
    double squares = 0;
    for (int64_t i = slice.begin; i < slice.end; ++i) {
      double sum = total[i];
      for (const float* other : others) sum += other[i];
      total[i] = static_cast<float>(sum);
      squares += double{total[i]} * total[i];
    }
    return squares;
  }

  void update(const UpdateRule& rule, const UpdateArrays& arrays, Range slice) const override {
    for (int64_t i = slice.begin; i < slice.end; ++i) update_one(rule, arrays, i);
  }
};

}  // namespace

std::unique_ptr<Device> make_reference_device() { return std::make_unique<ReferenceDevice>(); }

}  // namespace convoy
