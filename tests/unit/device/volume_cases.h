#pragma once

#include "device/op_case.h"

// The table's rows for transposed convolutions, and for ops on volumes.

namespace convoy {

inline std::vector<OpCase> transposed_cases() {
  const Window doubling{.kernel = {2, 2}, .stride = {2, 2}};
  const Window3d doubling3d{.kernel = {2, 2, 2}, .stride = {2, 2, 2}};
  return {
      {ConvTranspose{1, {}}, {1, 1, 1}},
      {ConvTranspose{16, doubling}, {32, 9, 7}},
      {ConvTranspose{7, doubling, false}, {5, 3, 4}},
      {ConvTranspose{6, {.kernel = {1, 2}, .stride = {1, 2}}}, {9, 1, 11}},
      {ConvTranspose{8, {.kernel = {4, 4}, .stride = {2, 2}, .padding = {1, 1}}}, {3, 5, 4}},
      {ConvTranspose{6, {.kernel = {3, 3}, .stride = {2, 3}, .padding = {1, 0}}, true, 2, {1, 2}}, {4, 4, 3}},
      // Winograd's, a depthwise one, and one too sparse for the direct kernels.
      {ConvTranspose{16, {.kernel = {3, 3}, .padding = {1, 1}}}, {32, 8, 7}},
      {ConvTranspose{16, {.kernel = {4, 4}, .stride = {2, 2}, .padding = {1, 1}}, true, 16}, {16, 3, 5}},
      {ConvTranspose{2, {.kernel = {2, 2}, .dilation = {60, 60}}}, {4, 2, 3}},
      // Outputs that get only the bias, uneven padding, and output padding of more than the stride.
      {ConvTranspose{5, {.kernel = {1, 2}, .stride = {2, 3}}, true, 1, {1, 0}}, {3, 3, 2}},
      {ConvTranspose{4, {.kernel = {3, 3}, .stride = {2, 2}, .padding = {0, 3}, .end_padding = {{1, 0}}}}, {3, 4, 5}},
      {ConvTranspose{3, {.kernel = {3, 2}, .padding = {2, 1}, .dilation = {3, 2}}, true, 1, {2, 1}}, {2, 3, 4}},

      {ConvTranspose3d{16, doubling3d}, {32, 3, 4, 5}},
      {ConvTranspose3d{5, doubling3d, false}, {3, 1, 1, 1}},
      {ConvTranspose3d{4, {.kernel = {1, 2, 2}, .stride = {1, 2, 2}}}, {7, 2, 3, 2}},
      {ConvTranspose3d{6, {.kernel = {3, 3, 3}, .stride = {2, 2, 2}, .padding = {1, 1, 1}}, true, 2, {1, 0, 1}},
       {4, 3, 2, 3}},
      {ConvTranspose3d{3, {.kernel = {2, 1, 2}, .stride = {3, 1, 2}}, true, 1, {2, 0, 0}}, {2, 2, 3, 2}},
      {ConvTranspose3d{16, {.kernel = {3, 3, 3}, .padding = {1, 1, 1}}}, {16, 3, 4, 7}},
  };
}

inline std::vector<OpCase> conv3d_cases() {
  const Window3d same{.kernel = {3, 3, 3}, .padding = {1, 1, 1}};
  return {
      {Conv3d{1, same}, {1, 1, 1, 1}},
      {Conv3d{16, same, false}, {1, 5, 6, 7}},
      {Conv3d{7, same}, {5, 3, 4, 2}},
      {Conv3d{3, {}}, {19, 2, 3, 5}},
      {Conv3d{16, {.kernel = {1, 3, 3}, .padding = {0, 1, 1}}}, {16, 3, 8, 4}},
      {Conv3d{5, {.kernel = {5, 1, 2}, .padding = {2, 0, 1}}}, {3, 4, 3, 3}},
      {Conv3d{8, {.kernel = {3, 3, 3}, .stride = {2, 2, 2}, .padding = {1, 1, 1}}}, {4, 7, 6, 5}},
      {Conv3d{9, {.kernel = {2, 2, 2}, .stride = {2, 2, 2}}}, {3, 5, 4, 6}},
      {Conv3d{4, {.kernel = {1, 1, 1}, .stride = {3, 1, 2}, .padding = {1, 0, 0}}}, {3, 6, 2, 3}},
      {Conv3d{
           6, {.kernel = {3, 2, 2}, .stride = {2, 1, 1}, .end_padding = {{3, 0, 1}}, .dilation = {2, 1, 2}}, true, 2},
       {4, 6, 3, 4}},
      {Conv3d{8, same, true, 8}, {8, 3, 4, 5}},
      // Winograd's: tiles that hang over, one slice, uneven padding, and a filter that is taken in pieces.
      {Conv3d{16, same}, {16, 5, 7, 10}},
      {Conv3d{32, same, false}, {14, 1, 8, 8}},
      {Conv3d{16, {.kernel = {3, 3, 3}, .padding = {0, 2, 1}, .end_padding = {{3, 0, 1}}}}, {16, 3, 4, 8}},
      {Conv3d{80, same}, {112, 2, 3, 4}},
  };
}

inline std::vector<OpCase> pool3d_cases() {
  std::vector<OpCase> cases;
  for (const auto& [window, input] : std::vector<std::pair<Window3d, Shape>>{
           {{.kernel = {2, 2, 2}, .stride = {2, 2, 2}}, {16, 7, 12, 13}},
           {{.kernel = {1, 2, 2}, .stride = {1, 2, 2}}, {1, 1, 4, 5}},
           {{.kernel = {3, 3, 3}, .stride = {2, 2, 1}, .padding = {1, 1, 1}}, {19, 5, 4, 3}},
           {{.kernel = {3, 2, 2}, .stride = {2, 3, 2}, .padding = {1, 0, 0}, .ceil_mode = true}, {5, 6, 7, 5}},
           {{.kernel = {2, 2, 3}, .end_padding = {{1, 0, 1}}, .dilation = {2, 1, 2}}, {8, 4, 3, 6}},
       }) {
    cases.insert(cases.end(), {{MaxPool3d{.window = window}, input},
                               {MaxPool3d{.window = window}, input, {-1, 0, 1}},
                               {AvgPool3d{.window = window}, input},
                               {AvgPool3d{.window = window, .count_padding = false}, input}});
  }
  return cases;
}

/// The ops that take any number of axes. A global pool reaches a kernel as the pool of an image.
inline std::vector<OpCase> any_shape_ops_on_volumes() {
  const Shape volume{12, 3, 4, 5};
  return {
      {BatchNorm{}, volume},
      {GroupNorm{{}, 3}, volume},
      {LayerNorm{{.epsilon = 0.01}}, volume},
      {Softmax{}, volume},
      {Dropout{.rate = 0.3}, volume},
      {Pad{.before = {0, 0, 1, 0}, .after = {0, 1, 1, 2}}, volume},
      {Pad{.before = {0, 2, 1, 0}, .after = {0, 1, 1, 2}, .mode = PadMode::Reflect}, volume},
      {Concat{}, volume, {}, {5, 3, 4, 5}},
  };
}

}  // namespace convoy
