#pragma once

#include <vector>

#include "device/token_cases.h"
#include "device/volume_cases.h"
#include "device/window_cases.h"

// The one table of cases. Each has its gradients checked on the reference device, and every other device is held to
// the reference on each. A new op needs only its rows here.

namespace convoy {

inline std::vector<OpCase> joining_cases() {
  std::vector<OpCase> cases;
  for (const auto& [one, other] : std::vector<std::pair<Shape, Shape>>{
           {{1}, {1}},
           {{37}, {37}},
           {{37}, {1}},
           {{19, 13, 17}, {19, 13, 17}},
           {{24, 27, 29}, {24, 1, 1}},
           {{6, 2, 2}, {6, 2, 2}},
           {{16, 3, 5}, {16, 1, 5}},
           {{16, 3, 5}, {16, 1, 1}},
           {{5, 9, 11}, {5, 1, 1}},
           {{259, 2, 3}, {259, 1, 1}},
           {{7, 5, 6}, {1, 1, 1}},
           {{19, 13, 17}, {1, 13, 17}},
           {{19, 1, 1}, {1, 4, 5}},
           {{3, 4, 1}, {3, 1, 5}},
           {{2, 1, 4, 1, 3}, {1, 3, 4, 2, 3}},
       }) {
    for (const Op& op : {Op(Add{}), Op(Multiply{})}) {
      cases.push_back({op, one, {}, other});
      if (one != other) cases.push_back({op, other, {}, one});
    }
  }
  cases.push_back({Concat{}, {3}, {}, {18}});
  cases.push_back({Concat{}, {19, 13, 17}, {}, {5, 13, 17}});
  cases.push_back({Concat{}, {16, 3, 5}, {}, {8, 3, 5}});
  cases.push_back({Concat{.axis = 2}, {4, 3, 2}, {}, {4, 3, 6}});
  for (int64_t axis = 0; axis < 5; ++axis) {
    Shape other{2, 3, 4, 2, 3};
    other[axis] = 5;
    cases.push_back({Concat{.axis = axis}, {2, 3, 4, 2, 3}, {}, other});
  }
  return cases;
}

inline std::vector<OpCase> normalizing_cases() {
  std::vector<OpCase> cases;
  for (const Shape& input : {Shape{37}, Shape{40}, Shape{5, 11}, Shape{16, 33, 35}, Shape{1, 9, 31}, Shape{24, 9, 7},
                             Shape{12, 5, 13}, Shape{259, 3, 7}}) {
    // A sample of one pixel has no variance, and a small epsilon would then magnify the rounding of its mean.
    cases.push_back({BatchNorm{.epsilon = input.size() == 1 ? 0.5 : 1e-5}, input});
    cases.push_back({BatchNorm{.epsilon = 0.01, .frozen = true}, input});
  }
  for (const bool affine : {true, false}) {
    for (const Shape& input : {Shape{1}, Shape{259}, Shape{5, 11}, Shape{35, 13, 11}})
      cases.push_back({LayerNorm{{.epsilon = 0.01, .affine = affine}}, input});
    for (const int64_t groups : {1, 3, 24}) cases.push_back({GroupNorm{{.affine = affine}, groups}, {24, 13, 11}});
    cases.push_back({GroupNorm{{.epsilon = 0.01, .affine = affine}, 2}, {38}});
    cases.push_back({GroupNorm{{.affine = affine}, 2}, {70, 2, 3}});
  }
  for (const Shape& input : {Shape{1}, Shape{259}, Shape{5, 11}, Shape{35, 13, 11}})
    cases.push_back({Softmax{}, input});
  cases.push_back({Softmax{}, {19, 3}, {-1e4, -200, -90, -1, 0, 1, 2}});
  cases.push_back({Softmax{}, {19}, {200, 201, 202}});
  return cases;
}

inline std::vector<OpCase> reshaping_cases() {
  std::vector<OpCase> cases{
      {Flatten{}, {7}},
      {Flatten{}, {1, 5, 3}},
      {Flatten{}, {19, 1, 1}},
      {Flatten{}, {19, 13, 17}},
      {Flatten{}, {64, 7, 7}},
      {Flatten{}, {2, 3, 4, 5}},
      {Flatten{.channels_last = true}, {19, 13, 17}},

      {Reshape{.shape = {3, -1, 2}}, {30}},
      {Reshape{.shape = {6, 20}}, {6, 4, 5}},
      {Reshape{.shape = {2, 3, 4, 5}}, {6, 4, 5}},
      {Reshape{.shape = {5, 2, 1, 4, 3}}, {8, 15}},

      {Transpose{.axes = {0}}, {7}},
      {Transpose{.axes = {1, 0}}, {5, 9}},
      {Transpose{.axes = {1, 2, 0}}, {19, 13, 17}},
      {Transpose{.axes = {0, 2, 1}}, {6, 4, 5}},
      {Transpose{.axes = {3, 0, 4, 2, 1}}, {2, 3, 4, 1, 5}},

      {Pad{.before = {-2, 1, 0}, .after = {1, -3, 2}, .value = 1.5}, {5, 6, 4}},
      {Pad{.before = {-3}, .after = {-1}}, {9}},
      {Pad{.before = {0, 7}, .after = {4, 8}, .mode = PadMode::Circular}, {2, 3}},

      {Constant{.shape = {1}}, {}},
      {Constant{.shape = {19, 13, 17}}, {}},
      {Constant{.shape = {3, 4}, .trained = false}, {}},
  };
  for (const PadMode mode : {PadMode::Constant, PadMode::Reflect, PadMode::Replicate, PadMode::Circular}) {
    cases.push_back({Pad{.before = {3}, .after = {2}, .mode = mode}, {4}});
    cases.push_back({Pad{.before = {0, 1, 2}, .after = {0, 3, 0}, .mode = mode}, {19, 13, 11}});
    cases.push_back({Pad{.before = {0, 2, 3}, .after = {0, 2, 1}, .mode = mode}, {16, 3, 4}});
    cases.push_back({Pad{.before = {1, 0, 1, 0, 2}, .after = {2, 1, 0, 0, 1}, .mode = mode}, {3, 2, 2, 1, 3}});
  }
  return cases;
}

inline std::vector<OpCase> resizing_cases() {
  using enum ResizeCoordinates;
  std::vector<OpCase> cases;
  for (Resize op : {Resize{}, Resize{.coordinates = HalfPixel, .rounding = ResizeRounding::RoundPreferCeil},
                    Resize{.mode = ResizeMode::Linear, .coordinates = HalfPixel},
                    Resize{.mode = ResizeMode::Linear, .coordinates = AlignCorners}}) {
    op.scale = {2};
    for (const Shape& input : {Shape{1, 1}, Shape{16, 13, 17}, Shape{5, 2, 3, 4}}) cases.push_back({op, input});
    op.scale = {0.4, 1.7};
    cases.push_back({op, {19, 11, 6}});
    op.scale.clear();
    op.size = {1, 7, 2};
    cases.push_back({op, {8, 3, 4, 9}});
  }
  cases.push_back({Resize{.mode = ResizeMode::Linear, .size = {1, 9}, .coordinates = PytorchHalfPixel}, {3, 4, 5}});
  return cases;
}

inline std::vector<OpCase> item_cases() {
  // The first two and the last two lie outside the tables.
  const std::vector<float> indices{-3, -0.5, 0, 1, 1.5, 2, 6, 7, 1e20};
  std::vector<OpCase> cases{
      {Embedding{.categories = 1, .width = 1}, {1}, {0}},
      {Embedding{.categories = 7, .width = 19}, {1}, indices},
      {Embedding{.categories = 7, .width = 16}, {5}, indices},
      {Embedding{.categories = 7, .width = 67}, {1, 131}, indices},
      // bf16 has neither index.
      {Embedding{.categories = 1030, .width = 2}, {9}, {257, 1029}},
  };
  for (const Op& op : {Op(MaskedAvgPool{}), Op(MaskedMaxPool{})}) {
    for (const Shape& input : {Shape{1, 1}, Shape{16, 2}, Shape{19, 37}, Shape{67, 9, 11}, Shape{8, 2, 3, 4}}) {
      cases.push_back({op, input, {}, input});
      cases.back().other[0] = 1;
    }
  }
  return cases;
}

/// The larger shapes are enough for a worker's threads to share the work.
inline std::vector<OpCase> op_cases() {
  std::vector<OpCase> cases{
      {Dropout{.rate = 0}, {5}},
      {Dropout{.rate = 0.5}, {1}},
      {Dropout{.rate = 0.3}, {37}},
      {Dropout{.rate = 0.3}, {6, 4, 5}},
      {Dropout{.rate = 0.9}, {19, 13, 17}},

      {Loss{.kind = LossKind::CrossEntropy}, {1}},
      {Loss{.kind = LossKind::CrossEntropy}, {2}},
      {Loss{.kind = LossKind::CrossEntropy}, {37}},
      {Loss{.kind = LossKind::CrossEntropy}, {10}, {-200, -90, -1, 0, 30, 89, 200}},
      {Loss{.kind = LossKind::CrossEntropy, .class_weights = {0.25, 0, 1, 0.5}}, {4}},
      {Loss{.kind = LossKind::CrossEntropy, .smoothing = 0.1}, {37}},
      {Loss{.kind = LossKind::CrossEntropy, .class_weights = {0.25, 0, 1, 0.5}, .smoothing = 0.3}, {4}},
      {Loss{.kind = LossKind::CrossEntropy, .is_weighted = true}, {5}},
      {Loss{.kind = LossKind::CrossEntropy}, {2, 23, 29}},
      {Loss{.kind = LossKind::CrossEntropy, .class_weights = {0.25, 0, 1}, .smoothing = 0.2, .is_weighted = true},
       {3, 7}},
      {Loss{.kind = LossKind::Dice}, {3, 2, 3, 4}},
      {Loss{.kind = LossKind::CrossEntropyDice, .class_weights = {0.5, 1}, .is_weighted = true}, {2, 25, 27}},
      {Loss{.kind = LossKind::Bce, .is_weighted = true}, {6}},
      {Loss{.kind = LossKind::Bce}, {9}, {-200, -30, -1, 0.5, 30, 200}},
      {Loss{.kind = LossKind::Bce, .is_one_vs_rest = true}, {4}},
      {Loss{.kind = LossKind::Bce, .is_one_vs_rest = true}, {2, 5, 3}},
      {Loss{.kind = LossKind::Mse, .is_weighted = true}, {3, 4, 5}},
      {Loss{.kind = LossKind::Mse}, {1}},
      {Loss{.kind = LossKind::Mse}, {19}},
      {Loss{.kind = LossKind::Mae}, {1}},
      {Loss{.kind = LossKind::Mae}, {19}},
      {Loss{.kind = LossKind::Huber}, {1}},
      {Loss{.kind = LossKind::Huber}, {19}, {-3, -1, -0.25, 0, 0.5, 1.5, 3}},
  };
  // Around where exp() saturates, overflows and underflows.
  const std::vector<float> extremes{-1e30, -1e4, -104, -88, -17, -9, -4, -1e-3, -1e-20, 0,
                                    1e-20, 1e-3, 3,    6,   10,  45, 89, 1e4,   1e30};
  std::vector<Activation> activations{
      {.kind = ActivationKind::Elu, .slope = 1.5},
      {.kind = ActivationKind::LeakyRelu, .slope = 0},
      {.kind = ActivationKind::HardSigmoid, .slope = 2, .offset = 0.25, .low = 0, .high = 1},
      {.kind = ActivationKind::Clip, .low = -0.5, .high = 0.25},
      {.kind = ActivationKind::Scale, .slope = -1.5, .offset = 0.25},
  };
  for (const std::string& name : kActivationNames.all())
    activations.push_back(Activation::usual(kActivationNames.find(name).value()));
  for (const Activation& op : activations) {
    cases.insert(cases.end(), {{op, {1}}, {op, {37}}, {op, {6, 4, 5}}, {op, {19, 13, 17}}, {op, {67}, extremes}});
  }
  for (const std::vector<OpCase>& more :
       {linear_cases(), grouped_and_dilated_cases(), pooling_cases(), joining_cases(), normalizing_cases(),
        reshaping_cases(), any_shape_ops_on_volumes(), transposed_cases(), conv3d_cases(), pool3d_cases(),
        resizing_cases(), item_cases(), token_cases()})
    cases.insert(cases.end(), more.begin(), more.end());
  return cases;
}

}  // namespace convoy
