#include <algorithm>
#include <cmath>
#include <span>

#include "device/reference/kernels.h"

namespace convoy::reference {
namespace {

using Numbers = std::vector<double>;

struct LossSums {
  double loss = 0;
  double weight = 0;
};

double log_partition(std::span<const float> scores) {
  const double largest = *std::ranges::max_element(scores);
  double total = 0;
  for (const float score : scores) total += std::exp(score - largest);
  return largest + std::log(total);
}

// Each loss function returns its loss, and adds to `gradient`.

double cross_entropy(const Loss& op, std::span<const float> scores, size_t label, double* gradient) {
  const double partition = log_partition(scores);
  double loss = 0;
  double mass = 0;
  for (size_t i = 0; i < scores.size(); ++i) {
    const double share = op.smoothing / static_cast<double>(scores.size()) + (i == label ? 1.0 - op.smoothing : 0);
    const double target = share * op.class_weight(i);
    if (target > 0) loss += target * (partition - scores[i]);
    mass += target;
    gradient[i] -= target;
  }
  for (size_t i = 0; i < scores.size(); ++i) gradient[i] += mass * std::exp(scores[i] - partition);
  return loss;
}

/// The loss of one output, times `share`.
double output_loss(LossKind kind, double output, double target, double share, double& gradient) {
  const double error = output - target;
  if (kind == LossKind::Bce) {
    gradient += share * (1 / (1 + std::exp(-output)) - target);
    return share * (std::max(output, 0.0) + std::log1p(std::exp(-std::abs(output))) - output * target);
  }
  if (kind == LossKind::Mse || (kind == LossKind::Huber && std::abs(error) < 1)) {
    const double factor = kind == LossKind::Mse ? share : share / 2;
    gradient += 2 * factor * error;
    return factor * error * error;
  }
  gradient += error == 0 ? 0 : std::copysign(share, error);
  return share * (std::abs(error) - (kind == LossKind::Huber ? 0.5 : 0));
}

/// The Dice loss, times `factor`.
double dice(std::span<const float> outputs, const float* labels, size_t classes, double factor, Numbers& gradient) {
  Numbers probabilities(outputs.size());
  Numbers numerators(classes, 1);
  Numbers denominators(classes, 1);
  const auto target = [&](size_t i) { return labels[i / classes] == static_cast<float>(i % classes) ? 1.0 : 0.0; };
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (labels[i / classes] < 0) continue;
    probabilities[i] = std::exp(outputs[i] - log_partition(outputs.subspan(i - i % classes, classes)));
    numerators[i % classes] += 2 * probabilities[i] * target(i);
    denominators[i % classes] += probabilities[i] + target(i);
  }
  const double share = factor / static_cast<double>(classes);
  for (size_t i = 0; i < outputs.size(); ++i) {
    const double denominator = denominators[i % classes];
    const double slope = share * (numerators[i % classes] - 2 * target(i) * denominator) / (denominator * denominator);
    for (size_t j = i - i % classes; j < i - i % classes + classes; ++j)
      gradient[j] += slope * probabilities[i] * ((i == j ? 1 : 0) - probabilities[j]);
  }
  double loss = factor;
  for (size_t c = 0; c < classes; ++c) loss -= share * numerators[c] / denominators[c];
  return loss;
}

/// Sums over the sample's pixels.
LossSums sample_sums(const Loss& op, std::span<const float> outputs, const float* targets, size_t width,
                     Numbers& gradient) {
  LossSums sums;
  const double share = 1 / static_cast<double>(width);
  for (size_t i = 0; i < outputs.size(); ++i) {
    const float target = targets[op.is_for_classes() ? i / width : i];
    if (op.is_for_classes() ? target < 0 : std::isnan(target)) continue;
    const bool is_label = target == static_cast<float>(i % width);
    sums.weight += !op.is_for_classes() ? share : is_label ? op.class_weight(i % width) : 0;
    if (op.has_cross_entropy() && is_label)
      sums.loss += cross_entropy(op, outputs.subspan(i - i % width, width), i % width, &gradient[i - i % width]);
    if (!op.has_cross_entropy() && !op.has_dice())
      sums.loss +=
          output_loss(op.kind, outputs[i], op.is_one_vs_rest ? (is_label ? 1 : 0) : target, share, gradient[i]);
  }
  if (op.has_dice()) sums.loss += dice(outputs, targets, width, sums.weight, gradient);
  return sums;
}

}  // namespace

void run(const Loss& op, const KernelSpec& spec, const KernelArgs& args) {
  const int64_t values = element_count(spec.input);
  const int64_t target_values = op.target_values(spec.input);
  for (int64_t sample = 0; sample < args.samples; ++sample) {
    const float* targets = args[Role::Target] + sample * target_values;
    Numbers gradient(values);
    const LossSums sums =
        sample_sums(op, std::span(args[Role::Input] + sample * values, values), targets, spec.input[0], gradient);
    const double factor =
        (op.is_weighted ? targets[target_values - 1] : 1) / static_cast<double>(pixel_count(spec.input));
    if (spec.pass == Pass::BackwardData) {
      for (double& value : gradient) value *= factor * args.loss_scale;
      store_sums(gradient, args[Role::InputGradient] + sample * values);
    } else {
      store_sums(Numbers{factor * sums.loss, factor * sums.weight}, args[Role::Output] + 2 * sample);
    }
  }
}

}  // namespace convoy::reference
