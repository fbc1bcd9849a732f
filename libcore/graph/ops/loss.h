#pragma once

#include "graph/signature.h"

namespace convoy {

enum class LossKind : uint8_t { CrossEntropy, Mse, Mae, Huber };
constexpr EnumNames<LossKind, 4> kLossNames{{"cross-entropy", "mse", "mae", "huber"}};

/// Computes one loss for each sample, from the network's outputs and the targets. A Loss is the last forward op of a
/// Program, and is never a layer of a Graph. Its backward pass gives the gradient of the sum of the losses, times
/// KernelArgs::loss_scale.
struct Loss : Weightless {
  LossKind kind = LossKind::CrossEntropy;  ///< The loss function. Huber's has a delta of 1.
  std::vector<float> class_weights;        ///< For each class, a factor on its samples' loss. Empty for none.
  float smoothing = 0;                     ///< Label smoothing: the share of the target spread over all classes.

  bool is_for_classes() const { return kind == LossKind::CrossEntropy; }

  /// The factor on the loss of a sample with this target.
  float weight_of(const float* target) const {
    return class_weights.empty() ? 1 : class_weights[static_cast<size_t>(*target)];
  }

  /// The number of floats in a sample's target: one class index, or a value for each output.
  int64_t target_values(const Shape& input) const { return is_for_classes() ? 1 : input[0]; }

  std::string describe() const { return kLossNames.name(kind); }
  static Shape output_shape(const Shape& /*input*/) { return {1}; }

  static Signature signature(Pass pass) {
    return {{Role::Input, Role::Target}, {pass == Pass::BackwardData ? Role::InputGradient : Role::Output}};
  }
};

}  // namespace convoy
