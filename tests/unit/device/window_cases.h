#pragma once

#include "device/op_case.h"

// The table's rows for dense layers, convolutions and pools.

namespace convoy {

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
      // Winograd's: tiles that hang over, uneven padding, every width of strip, and a filter that is taken in pieces.
      {Conv{48, same3, false}, {16, 11, 14}},
      {Conv{112, {.kernel = {3, 3}, .padding = {0, 2}, .end_padding = {{1, 0}}}}, {32, 8, 7}},
      {Conv{16, {.kernel = {3, 3}, .padding = {4, 3}}}, {48, 6, 8}},
      {Conv{144, same3}, {144, 3, 11}},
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

inline std::vector<OpCase> grouped_and_dilated_cases() {
  using Pair = Window::Pair;
  std::vector<OpCase> cases;
  for (const Window& window : {
           Window{.kernel = {3, 3}, .padding = {1, 1}},
           Window{.kernel = {3, 3}, .stride = {2, 2}, .end_padding = Pair{1, 1}},
           Window{.kernel = {5, 5}, .stride = {2, 2}, .padding = {1, 2}, .end_padding = Pair{2, 0}},
           Window{.kernel = {3, 3}, .padding = {2, 2}, .dilation = {2, 2}},
           Window{.kernel = {3, 2}, .stride = {2, 3}, .padding = {4, 0}, .end_padding = Pair{0, 5}, .dilation = {3, 2}},
           Window{.kernel = {1, 4}, .padding = {0, 12}, .end_padding = Pair{0, 0}, .dilation = {1, 4}},
           Window{.stride = {2, 1}, .end_padding = Pair{2, 1}},
       }) {
    cases.push_back({Conv{10, window}, {16, 6, 7}});
    cases.push_back({Conv{6, window, true, 2}, {32, 6, 7}});
    cases.push_back({Conv{27, window, true, 27}, {27, 6, 7}});
    cases.push_back({Conv{32, window, false, 32}, {32, 6, 7}});
    cases.push_back({Conv{15, window, true, 5}, {5, 6, 7}});
  }
  for (const int64_t side : {1, 2, 3}) {
    for (const int64_t stride : {1, 2}) {
      const Window window{.kernel = {3, 3}, .stride = {stride, stride}, .padding = {1, 1}};
      cases.push_back({Conv{24, window, true, 24}, {24, side, side}});
    }
  }
  cases.push_back({Conv{24, {.kernel = {7, 7}, .padding = {3, 3}}, true, 24}, {24, 9, 11}});
  cases.push_back({Conv{16, {.kernel = {2, 13}, .padding = {3, 6}}, true, 16}, {16, 2, 3}});
  cases.push_back({Conv{32, {.kernel = {3, 3}, .padding = {1, 1}}, false, 8}, {32, 5, 5}});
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
      {MaxPool{.window = overlapping}, {8, 5, 4}, {-2, -1, 0, 1}},
      {MaxPool{.window = overlapping}, {19, 5, 4}, {-6, -5, -4, -3, -2, -1}},
  };
  for (const int64_t channels : {1, 10, 16, 19}) {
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
  for (const Shape& image : {Shape{16, 33, 35}, Shape{3, 70, 91}, Shape{515, 7, 7}, Shape{24, 7, 7}, Shape{5, 1, 1}})
    cases.push_back({AvgPool{.window = {.kernel = {image[1], image[2]}}}, image});
  return cases;
}

}  // namespace convoy
