#pragma once

#include "graph/signature.h"

namespace convoy {

enum class LossKind : uint8_t { CrossEntropy, Mse, Mae, Huber, Bce, Dice, CrossEntropyDice };
constexpr EnumNames<LossKind, 7> kLossNames{
    {"cross-entropy", "mse", "mae", "huber", "bce", "dice", "cross-entropy+dice"}};

/// What a Loss gives for one sample. The loss of some samples is the sum of their `sum` over the sum of their `weight`,
/// so sample weights, class weights, ignored pixels and padding are all one mechanism.
struct SampleLoss {
  float sum;
  float weight;
};

/// Computes a SampleLoss from the network's outputs and the targets. A Loss is the last forward op of a Program, and is
/// never a layer of a Graph. Its backward pass gives the gradient of the samples' `sum`, times KernelArgs::loss_scale.
///
/// A sample's targets are a class index for each pixel, or else a value for each output; a row is one pixel. A negative
/// class and a NaN value are ignored. Both `sum` and `weight` are means over the sample's pixels or values.
///
/// The Dice loss of a sample is 1 minus the mean over the classes of (2 sum(p t) + 1) / (sum(p) + sum(t) + 1), where p
/// is the softmax and t is 1 for the pixel's class. It is multiplied by the sample's `weight`.
struct Loss : Weightless {
  LossKind kind = LossKind::CrossEntropy;  ///< The loss function. Huber's has a delta of 1. Bce takes logits.
  std::vector<float> class_weights;        ///< For each class, a factor on its pixels' loss. Empty for none.
  float smoothing = 0;                     ///< Label smoothing: the share of the target spread over all classes.
  bool is_one_vs_rest = false;             ///< Whether Bce's targets are classes, which stand for their one-hots.
  bool is_weighted = false;                ///< Whether the sample's weight follows its targets.

  bool has_cross_entropy() const { return is_one_of(kind, LossKind::CrossEntropy, LossKind::CrossEntropyDice); }
  bool has_dice() const { return is_one_of(kind, LossKind::Dice, LossKind::CrossEntropyDice); }
  bool is_for_classes() const { return has_cross_entropy() || has_dice() || is_one_vs_rest; }

  /// Whether this is plain cross-entropy on a sequence with so many classes that a sample's scores are large.
  bool is_over_vocabulary(const Shape& input) const {
    constexpr int64_t kLeastClasses = 256;
    return kind == LossKind::CrossEntropy && smoothing == 0 && input.size() == 2 && input[0] >= kLeastClasses;
  }

  float class_weight(size_t label) const { return class_weights.empty() ? 1 : class_weights[label]; }

  /// The number of floats in a sample's Role::Target.
  int64_t target_values(const Shape& input) const {
    return (is_for_classes() ? pixel_count(input) : element_count(input)) + (is_weighted ? 1 : 0);
  }

  std::string describe() const { return kLossNames.name(kind); }
  static Shape output_shape(const Shape& /*input*/) { return {sizeof(SampleLoss) / sizeof(float)}; }

  static Signature signature(Pass pass) {
    return {{Role::Input, Role::Target}, {pass == Pass::BackwardData ? Role::InputGradient : Role::Output}};
  }
};

}  // namespace convoy
