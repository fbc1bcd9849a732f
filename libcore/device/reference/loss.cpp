#include <algorithm>
#include <cmath>
#include <span>

#include "device/reference/kernels.h"

namespace convoy::reference {
namespace {

// Each loss function returns one sample's loss, and sets `gradient`.

double cross_entropy(const Loss& op, std::span<const float> scores, size_t label, std::vector<double>& gradient) {
  const double largest = *std::ranges::max_element(scores);
  double total = 0;
  for (const float score : scores) total += std::exp(score - largest);
  double loss = 0;
  double mass = 0;
  for (size_t i = 0; i < scores.size(); ++i) {
    const double share = op.smoothing / static_cast<double>(scores.size()) + (i == label ? 1.0 - op.smoothing : 0);
    const double target = share * (op.class_weights.empty() ? 1 : op.class_weights[i]);
    if (target > 0) loss += target * (std::log(total) + largest - scores[i]);
    mass += target;
    gradient[i] = -target;
  }
  for (size_t i = 0; i < scores.size(); ++i) gradient[i] += mass * std::exp(scores[i] - largest) / total;
  return loss;
}

double mean_error(LossKind kind, std::span<const float> outputs, const float* targets, std::vector<double>& gradient) {
  const auto count = static_cast<double>(outputs.size());
  double total = 0;
  for (size_t i = 0; i < outputs.size(); ++i) {
    const double error = double{outputs[i]} - targets[i];
    if (kind == LossKind::Mse) {
      total += error * error;
      gradient[i] = 2 * error / count;
    } else if (kind == LossKind::Huber && std::abs(error) < 1) {
      total += error * error / 2;
      gradient[i] = error / count;
    } else {
      total += std::abs(error) - (kind == LossKind::Huber ? 0.5 : 0);
      gradient[i] = error == 0 ? 0 : std::copysign(1 / count, error);
    }
  }
  return total / count;
}

}  // namespace

void run(const Loss& op, const KernelSpec& spec, const KernelArgs& args) {
  const int64_t width = spec.input[0];
  std::vector<double> gradient(width);
  for (int64_t sample = 0; sample < args.samples; ++sample) {
    const std::span<const float> outputs(args[Role::Input] + sample * width, width);
    const float* targets = args[Role::Target] + sample * op.target_values(spec.input);
    const double loss = op.is_for_classes() ? cross_entropy(op, outputs, static_cast<size_t>(*targets), gradient)
                                            : mean_error(op.kind, outputs, targets, gradient);
    if (spec.pass == Pass::BackwardData) {
      for (double& value : gradient) value *= args.loss_scale;
      store_sums(gradient, args[Role::InputGradient] + sample * width);
    } else {
      args[Role::Output][sample] = static_cast<float>(loss);
    }
  }
}

}  // namespace convoy::reference
