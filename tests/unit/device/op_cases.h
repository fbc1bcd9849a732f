#pragma once

#include <vector>

#include "graph/op.h"

// The one table of cases. Each has its gradients checked on the reference device, and every other device is held to
// the reference on each. A new op needs only its rows here.

namespace convoy {

struct OpCase {
  Op op;
  Shape input;
  std::vector<float> input_values;  ///< to draw the inputs from; if empty, they are uniform in [-1, 1)
  Shape other;                      ///< of a join
};

inline std::vector<OpCase> linear_cases() {
  const Window same3{.kernel = {3, 3}, .padding = {1, 1}};
  const Window same5{.kernel = {5, 5}, .padding = {2, 2}};
  std::vector<OpCase> cases{
      {Dense{1}, {1}},
      {Dense{1}, {37}},
      {Dense{19}, {1}},
      {Dense{10}, {128}},
      {Dense{33, false}, {17}},
      {Dense{131}, {259}},

      {Conv{32, same3}, {1, 28, 28}},
      {Conv{64, same3}, {32, 14, 14}},
      {Conv{1, same3}, {1, 1, 1}},
      {Conv{1, same3}, {7, 5, 4}},
      {Conv{13, same3}, {7, 6, 9}},
      {Conv{33, same3, false}, {17, 5, 7}},
      {Conv{16, same3, false}, {1, 4, 13}},
      {Conv{16, same3}, {16, 1, 1}},
      {Conv{24, {.kernel = {3, 3}}}, {16, 7, 10}},
      {Conv{9, same5}, {11, 6, 7}},
      {Conv{16, same5}, {3, 2, 1}},
      {Conv{21, {}}, {19, 3, 5}},
      {Conv{32, {}, false}, {1, 5, 11}},
      {Conv{8, {.stride = {2, 2}}}, {16, 7, 6}},
      {Conv{6, {.kernel = {1, 5}, .padding = {0, 2}}}, {5, 4, 9}},
      {Conv{16, {.kernel = {4, 1}}}, {3, 9, 4}},
      {Conv{32, {.kernel = {2, 3}, .stride = {1, 2}, .padding = {1, 0}}}, {1, 6, 17}},
      {Conv{7, {.kernel = {5, 4}}}, {2, 5, 4}},
      {Conv{32, {.kernel = {3, 3}, .stride = {2, 2}, .padding = {1, 1}}}, {16, 9, 8}},
      {Conv{16, {.kernel = {7, 7}, .stride = {2, 2}, .padding = {3, 3}}}, {3, 15, 22}},
      // Many pixels, and windows whose rows are long and end inside a vector.
      {Conv{5, same3}, {11, 19, 29}},
      {Conv{19, same5}, {47, 3, 4}},
      {Conv{10, {.kernel = {2, 4}, .stride = {3, 5}, .padding = {0, 1}}}, {9, 7, 16}},
      // Strides that leave inputs unread.
      {Conv{5, {.kernel = {2, 2}, .stride = {3, 4}}}, {3, 10, 13}},
      // Padding that leaves outputs with little or nothing but the bias.
      {Conv{16, {.kernel = {3, 3}, .padding = {2, 2}}}, {1, 3, 6}},
      {Conv{16, {.kernel = {3, 3}, .padding = {2, 2}}}, {16, 3, 6}},
      {Conv{10, {.kernel = {3, 3}, .padding = {4, 3}}}, {3, 2, 5}},
      {Conv{5, {.padding = {1, 2}}}, {9, 3, 3}},
  };
  // First layers, with output channels around the vector widths.
  for (const int64_t channels : {5, 10, 16, 32, 40}) {
    cases.push_back({Conv{channels, same3}, {1, 5, 11}});
    cases.push_back({Conv{channels, same3}, {3, 4, 7}});
    cases.push_back({Conv{channels, {.kernel = {5, 5}}}, {1, 6, 14}});
    cases.push_back({Conv{channels, {.kernel = {5, 5}, .stride = {2, 2}, .padding = {2, 2}}}, {3, 5, 9}});
  }
  // Every remainder of a row that is cut into tiles.
  for (const int64_t width : {1, 2, 3, 4, 5, 6, 7, 8, 9, 12, 15, 17, 23, 29, 30}) {
    cases.push_back({Conv{32, same3}, {1, 3, width}});
    cases.push_back({Conv{16, same3}, {8, 2, width}});
  }
  return cases;
}

inline std::vector<OpCase> pooling_cases() {
  const Window halve{.kernel = {2, 2}, .stride = {2, 2}};
  const Window overlapping{.kernel = {3, 3}, .stride = {2, 2}, .padding = {1, 1}};
  std::vector<OpCase> cases{
      {MaxPool{.window = halve}, {32, 28, 28}},
      {AvgPool{.window = halve}, {32, 28, 28}},
      // Ties, and maxima that padding with zeros would beat.
      {MaxPool{.window = halve}, {19, 4, 6}, {-3, -2, -1, 0, 1, 2}},
      {MaxPool{.window = overlapping}, {19, 5, 4}, {-6, -5, -4, -3, -2, -1}},
  };
  for (const int64_t channels : {1, 10, 19}) {
    for (const Window& window : {halve, overlapping, Window{.kernel = {3, 2}}, Window{.kernel = {7, 9}},
                                 Window{.kernel = {2, 4}, .stride = {3, 1}, .padding = {1, 2}}}) {
      cases.push_back({MaxPool{.window = window}, {channels, 7, 9}});
      cases.push_back({AvgPool{.window = window}, {channels, 7, 9}});
    }
  }
  for (const Window& window : {
           Window{.kernel = {3, 3}, .stride = {2, 2}, .ceil_mode = true},
           Window{.kernel = {3, 4}, .stride = {2, 3}, .padding = {1, 1}, .ceil_mode = true},
           Window{.kernel = {3, 3}, .stride = {2, 2}, .end_padding = Window::Pair{1, 2}},
           Window{.kernel = {3, 2}, .padding = {2, 1}, .end_padding = Window::Pair{0, 1}, .dilation = {1, 3}},
           Window{.kernel = {3, 3}, .stride = {3, 2}, .padding = {1, 3}, .dilation = {2, 2}, .ceil_mode = true},
           // As large as the image, but not all of it.
           Window{.kernel = {8, 10}, .stride = {8, 10}, .padding = {1, 0}},
           Window{.kernel = {8, 10}, .end_padding = Window::Pair{0, 1}},
           Window{.kernel = {8, 10}, .stride = {9, 11}, .end_padding = Window::Pair{7, 0}, .dilation = {2, 1}},
       }) {
    cases.push_back({MaxPool{.window = window}, {19, 8, 10}});
    for (const bool counts : {true, false})
      cases.push_back({AvgPool{.window = window, .count_padding = counts}, {19, 8, 10}});
  }
  for (const Shape& image : {Shape{16, 33, 35}, Shape{3, 70, 91}, Shape{515, 7, 7}, Shape{5, 1, 1}})
    cases.push_back({AvgPool{.window = {.kernel = {image[1], image[2]}}}, image});
  return cases;
}

inline std::vector<OpCase> joining_cases() {
  std::vector<OpCase> cases;
  for (const auto& [one, other] : std::vector<std::pair<Shape, Shape>>{
           {{1}, {1}},
           {{37}, {37}},
           {{37}, {1}},
           {{19, 13, 17}, {19, 13, 17}},
           {{24, 27, 29}, {24, 1, 1}},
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
  for (int64_t axis = 0; axis < 5; ++axis) {
    Shape other{2, 3, 4, 2, 3};
    other[axis] = 5;
    cases.push_back({Concat{.axis = axis}, {2, 3, 4, 2, 3}, {}, other});
  }
  return cases;
}

inline std::vector<OpCase> normalizing_cases() {
  std::vector<OpCase> cases;
  for (const Shape& input :
       {Shape{37}, Shape{5, 11}, Shape{16, 33, 35}, Shape{1, 9, 31}, Shape{24, 9, 7}, Shape{259, 3, 7}}) {
    // A sample of one pixel has no variance, and a small epsilon would then magnify the rounding of its mean.
    cases.push_back({BatchNorm{.epsilon = input.size() == 1 ? 0.5 : 1e-5}, input});
    cases.push_back({BatchNorm{.epsilon = 0.01, .frozen = true}, input});
  }
  return cases;
}

/// The larger shapes are enough for a worker's threads to share the work.
inline std::vector<OpCase> op_cases() {
  std::vector<OpCase> cases{
      {Dropout{.rate = 0}, {5}},
      {Dropout{.rate = 0.5}, {1}},
      {Dropout{.rate = 0.3}, {37}},
      {Dropout{.rate = 0.9}, {19, 13, 17}},

      {Flatten{}, {7}},
      {Flatten{}, {1, 5, 3}},
      {Flatten{}, {19, 1, 1}},
      {Flatten{}, {19, 13, 17}},
      {Flatten{}, {64, 7, 7}},

      {Loss{.kind = LossKind::CrossEntropy}, {1}},
      {Loss{.kind = LossKind::CrossEntropy}, {2}},
      {Loss{.kind = LossKind::CrossEntropy}, {37}},
      {Loss{.kind = LossKind::CrossEntropy}, {10}, {-200, -90, -1, 0, 30, 89, 200}},
      {Loss{.kind = LossKind::CrossEntropy, .class_weights = {0.25, 0, 1, 0.5}}, {4}},
      {Loss{.kind = LossKind::CrossEntropy, .smoothing = 0.1}, {37}},
      {Loss{.kind = LossKind::CrossEntropy, .class_weights = {0.25, 0, 1, 0.5}, .smoothing = 0.3}, {4}},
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
  for (const std::string& name : kActivationNames.all()) {
    if (kActivationNames.find(name) > ActivationKind::Gelu) continue;
    const Activation op{.kind = kActivationNames.find(name).value()};
    cases.insert(cases.end(), {{op, {1}}, {op, {37}}, {op, {19, 13, 17}}, {op, {67}, extremes}});
  }
  for (const std::vector<OpCase>& more : {linear_cases(), pooling_cases(), joining_cases(), normalizing_cases()})
    cases.insert(cases.end(), more.begin(), more.end());
  return cases;
}

}  // namespace convoy
