#include <algorithm>
#include <cmath>
#include <span>

#include "device/cpu/kernels.h"
#include "device/cpu/simd/loops.h"

namespace convoy::cpu {
namespace {

/// As row_odds(), which is slower on rows that hardly fill a vector.
Odds odds_of(std::span<const float> scores, float* odds) {
  if (std::ssize(scores) >= 2 * kWidestVector) return row_odds(scores.data(), std::ssize(scores), odds);
  Odds sums{*std::ranges::max_element(scores), 0};
  for (size_t i = 0; i < scores.size(); ++i) {
    const float term = std::exp(scores[i] - sums.largest);
    sums.total += term;
    if (odds != nullptr) odds[i] = term;
  }
  return sums;
}

// Each loss function returns one sample's loss and, unless `gradient` is null, writes its gradient times `scale`.

float cross_entropy(std::span<const float> scores, size_t label, float scale, float* gradient) {
  const auto [largest, total] = odds_of(scores, gradient);
  if (gradient != nullptr) {
    const auto share = static_cast<float>(scale / total);
    for (size_t i = 0; i < scores.size(); ++i) gradient[i] *= share;
    gradient[label] -= scale;
  }
  return static_cast<float>(std::log(total)) + (largest - scores[label]);
}

/// Cross-entropy with label smoothing. Each class's target is its class weight times `smoothing / classes`, and the
/// label's gets its weight times `1 - smoothing` more. Unlike cross_entropy(), this applies the class weights itself.
float smoothed_cross_entropy(const Loss& op, std::span<const float> scores, size_t label, float scale,
                             float* gradient) {
  const double spread = op.smoothing / static_cast<double>(scores.size());
  const auto target = [&](size_t i) {
    return (op.class_weights.empty() ? 1 : op.class_weights[i]) * (i == label ? spread + 1 - op.smoothing : spread);
  };
  const auto [largest, total] = odds_of(scores, gradient);
  double mass = 0;
  double shortfall = 0;
  for (size_t i = 0; i < scores.size(); ++i) {
    mass += target(i);
    shortfall += target(i) * (largest - scores[i]);
  }
  const double share = mass / total;
  for (size_t i = 0; i < scores.size() && gradient != nullptr; ++i)
    gradient[i] = static_cast<float>(scale * (share * gradient[i] - target(i)));
  return static_cast<float>(mass * std::log(total) + shortfall);
}

/// The loss for one output's error, and its derivative.
struct Penalty {
  float cost;
  float slope;
};

Penalty penalty_of(LossKind kind, float error) {
  if (kind == LossKind::Mse) return {error * error, 2 * error};
  const float size = std::abs(error);
  if (kind == LossKind::Mae) return {size, error == 0 ? 0 : std::copysign(1.0F, error)};
  return {size < 1 ? error * error / 2 : size - 0.5F, std::clamp(error, -1.0F, 1.0F)};
}

float mean_penalty(LossKind kind, std::span<const float> outputs, const float* targets, float scale, float* gradient) {
  const auto count = static_cast<float>(outputs.size());
  double total = 0;
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Penalty penalty = penalty_of(kind, outputs[i] - targets[i]);
    total += penalty.cost;
    if (gradient != nullptr) gradient[i] = penalty.slope * (scale / count);
  }
  return static_cast<float>(total / count);
}

float sample_loss(const Loss& op, std::span<const float> outputs, const float* targets, float scale, float* gradient) {
  if (!op.is_for_classes()) return mean_penalty(op.kind, outputs, targets, scale, gradient);
  const auto label = static_cast<size_t>(*targets);
  if (op.smoothing > 0) return smoothed_cross_entropy(op, outputs, label, scale, gradient);
  const float weight = op.weight_of(targets);
  return weight * cross_entropy(outputs, label, weight * scale, gradient);
}

}  // namespace

std::unique_ptr<Kernel> make_kernel(const Loss& op, const KernelSpec& spec) {
  const bool backward = spec.pass == Pass::BackwardData;
  return kernel_from(
      [op, backward, width = spec.input[0], target_values = op.target_values(spec.input)](const KernelArgs& args) {
        for (int64_t sample = 0; sample < args.samples; ++sample) {
          const std::span<const float> outputs(args[Role::Input] + sample * width, width);
          const float* targets = args[Role::Target] + sample * target_values;
          float* gradient = backward ? args[Role::InputGradient] + sample * width : nullptr;
          const float loss = sample_loss(op, outputs, targets, args.loss_scale, gradient);
          if (!backward) args[Role::Output][sample] = loss;
        }
      });
}

}  // namespace convoy::cpu
