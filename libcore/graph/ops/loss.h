#pragma once

#include "graph/signature.h"

namespace convoy {

enum class LossKind : uint8_t { CrossEntropy, Mse, Mae, Huber };
constexpr EnumNames<LossKind, 4> kLossNames{{"cross-entropy", "mse", "mae", "huber"}};

/// One loss for each sample, from a network's outputs and the targets. It ends a plan and is never a layer of a graph.
/// The backward pass starts here, with the gradient of the losses' sum times the step's scale.
struct Loss : Weightless {
  LossKind kind = LossKind::CrossEntropy;  ///< Huber's loss has a delta of 1
  std::vector<float> class_weights;        ///< a factor on the loss of each class's samples; empty for none
  float smoothing = 0;                     ///< the share of a class's target that is spread over all the classes

  bool is_for_classes() const { return kind == LossKind::CrossEntropy; }

  /// The factor on the loss of a sample with this target.
  float weight_of(const float* target) const {
    return class_weights.empty() ? 1 : class_weights[static_cast<size_t>(*target)];
  }

  /// The floats of a sample's target: a class number, or one for each output.
  int64_t target_values(const Shape& input) const { return is_for_classes() ? 1 : input[0]; }

  std::string describe() const { return kLossNames.name(kind); }
  static Shape output_shape(const Shape& /*input*/) { return {1}; }

  static Signature signature(Pass pass) {
    return {{Role::Input, Role::Target}, {pass == Pass::BackwardData ? Role::InputGradient : Role::Output}};
  }
};

}  // namespace convoy
