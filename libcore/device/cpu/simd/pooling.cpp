#include <algorithm>
#include <cmath>

#include "device/cpu/simd/loops.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "device/cpu/simd/pooling.cpp"
#include <hwy/foreach_target.h>  // must come before the other Highway headers

#include "device/cpu/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace convoy::cpu::HWY_NAMESPACE {
namespace {

/// The input pixels under one place of the window.
struct Patch {
  Range rows;
  Range columns;
  Window::Pair step;
  int64_t width;
  float share = 0;  ///< The weight of each pixel in an average.

  int64_t first() const { return rows.begin * width + columns.begin; }
  bool is_square(int64_t side) const {
    return rows.size() == side && columns.size() == side && step[0] == 1 && step[1] == 1;
  }

  template <typename Visit>
  HWY_INLINE void for_each_pixel(const Visit& visit) const {
    for (int64_t row = rows.begin; row < rows.end; row += step[0]) {
      for (int64_t column = columns.begin; column < columns.end; column += step[1]) visit(row * width + column);
    }
  }
};

/// The usual patches, whose loops the compiler can unroll.
template <int64_t Side>
struct SquarePatch {
  int64_t corner;
  int64_t width;
  float share;

  int64_t first() const { return corner; }

  template <typename Visit>
  HWY_INLINE void for_each_pixel(const Visit& visit) const {
#pragma GCC unroll 9
    for (int64_t i = 0; i < Side * Side; ++i) visit(corner + i / Side * width + i % Side);
  }
};

/// Whether each pixel of the input is under exactly one window.
bool windows_tile(const WindowShapes& shapes) {
  const Window& window = shapes.window;
  return window.kernel == window.stride && window.dilation == Window::Pair{1, 1} &&
         window.start(0, shapes.output[1]) >= shapes.input[1] && window.start(1, shapes.output[2]) >= shapes.input[2];
}

/// The rows (axis 0) or columns that count in the average at output `place`.
int64_t counted_taps(const WindowShapes& shapes, size_t axis, int64_t place) {
  const Window& window = shapes.window;
  const int64_t size = shapes.input[axis + 1];
  const int64_t room = size + window.padding_after()[axis] - window.start(axis, place);
  const int64_t span =
      shapes.count_padding ? std::min(room, window.reach(axis)) : window.covered(axis, place, size).size();
  return window.dilation[axis] == 1 ? span : ceil_div(span, window.dilation[axis]);
}

/// Calls `body(tag, patch, input offset, output offset)` for each vector of channels of each output pixel in `rows`.
/// The input offset is that of those channels in the sample's first pixel.
template <bool Averages, typename Body>
HWY_INLINE void for_each_patch(const WindowShapes& shapes, Range rows, const Body& body) {
  const Window window = shapes.window;
  const int64_t channels = shapes.input[0];
  const int64_t height = shapes.input[1];
  const int64_t width = shapes.input[2];
  const int64_t output_height = shapes.output[1];
  const int64_t output_width = shapes.output[2];
  for (int64_t row = rows.begin; row < rows.end; ++row) {
    const int64_t image = row / output_height * height * width * channels;
    const Range covered_rows = window.covered(0, row % output_height, height);
    const int64_t counted_rows = Averages ? counted_taps(shapes, 0, row % output_height) : 0;
    for (int64_t column = 0; column < output_width; ++column) {
      Patch patch{covered_rows, window.covered(1, column, width), window.dilation, width};
      if (Averages) patch.share = 1 / static_cast<float>(counted_rows * counted_taps(shapes, 1, column));
      const int64_t out = (row * output_width + column) * channels;
      const auto visit = [&](const auto& pixels) HWY_ATTR {
        for_lanes(0, channels,
                  [&](auto tag, int64_t channel) HWY_ATTR { body(tag, pixels, image + channel, out + channel); });
      };
      if (patch.is_square(2)) {
        visit(SquarePatch<2>{patch.first(), width, patch.share});
      } else if (patch.is_square(3)) {
        visit(SquarePatch<3>{patch.first(), width, patch.share});
      } else {
        visit(patch);
      }
    }
  }
}

}  // namespace

void max_pool(const WindowShapes& shapes, Range rows, const float* input, float* output, int32_t* record) {
  const int64_t channels = shapes.input[0];
  for_each_patch<false>(shapes, rows, [=](auto tag, const auto& patch, int64_t in, int64_t out) HWY_ATTR {
    const hn::RebindToSigned<decltype(tag)> integers;
    auto best = hn::Set(tag, -HUGE_VALF);
    auto winner = hn::Set(integers, static_cast<int32_t>(patch.first()));
    patch.for_each_pixel([&](int64_t pixel) HWY_ATTR {
      const auto value = hn::LoadU(tag, input + in + pixel * channels);
      const auto wins = hn::Or(value > best, hn::IsNaN(value));
      best = hn::IfThenElse(wins, value, best);
      winner = hn::IfThenElse(hn::RebindMask(integers, wins), hn::Set(integers, static_cast<int32_t>(pixel)), winner);
    });
    hn::StoreU(best, tag, output + out);
    if (record != nullptr) hn::StoreU(winner, integers, record + out);
  });
}

void max_pool_gradient(const WindowShapes& shapes, const float* output_gradient, const int32_t* record,
                       float* input_gradient) {
  const int64_t channels = shapes.input[0];
  const bool tiles = windows_tile(shapes);
  if (!tiles) std::fill_n(input_gradient, element_count(shapes.input), 0.0F);
  for_each_patch<false>(
      shapes, {0, shapes.output[1]}, [=](auto tag, const auto& patch, int64_t in, int64_t out) HWY_ATTR {
        const hn::RebindToSigned<decltype(tag)> integers;
        const auto gradient = hn::LoadU(tag, output_gradient + out);
        const auto winner = hn::LoadU(integers, record + out);
        patch.for_each_pixel([&](int64_t pixel) HWY_ATTR {
          const auto wins = hn::RebindMask(tag, winner == hn::Set(integers, static_cast<int32_t>(pixel)));
          const auto share = hn::IfThenElseZero(wins, gradient);
          float* cell = input_gradient + in + pixel * channels;
          hn::StoreU(tiles ? share : hn::LoadU(tag, cell) + share, tag, cell);
        });
      });
}

void avg_pool(const WindowShapes& shapes, Range rows, const float* input, float* output) {
  const int64_t channels = shapes.input[0];
  for_each_patch<true>(shapes, rows, [=](auto tag, const auto& patch, int64_t in, int64_t out) HWY_ATTR {
    auto sum = hn::Zero(tag);
    patch.for_each_pixel([&](int64_t pixel) HWY_ATTR { sum += hn::LoadU(tag, input + in + pixel * channels); });
    hn::StoreU(sum * hn::Set(tag, patch.share), tag, output + out);
  });
}

void avg_pool_gradient(const WindowShapes& shapes, const float* output_gradient, float* input_gradient) {
  const int64_t channels = shapes.input[0];
  std::fill_n(input_gradient, element_count(shapes.input), 0.0F);
  for_each_patch<true>(shapes, {0, shapes.output[1]},
                       [=](auto tag, const auto& patch, int64_t in, int64_t out) HWY_ATTR {
                         const auto gradient = hn::LoadU(tag, output_gradient + out) * hn::Set(tag, patch.share);
                         patch.for_each_pixel([&](int64_t pixel) HWY_ATTR {
                           float* cell = input_gradient + in + pixel * channels;
                           hn::StoreU(hn::LoadU(tag, cell) + gradient, tag, cell);
                         });
                       });
}

}  // namespace convoy::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace convoy::cpu {

HWY_EXPORT(max_pool);
HWY_EXPORT(max_pool_gradient);
HWY_EXPORT(avg_pool);
HWY_EXPORT(avg_pool_gradient);

void max_pool(const WindowShapes& shapes, Range rows, const float* input, float* output, int32_t* record) {
  HWY_DYNAMIC_DISPATCH(max_pool)(shapes, rows, input, output, record);
}

void max_pool_gradient(const WindowShapes& shapes, const float* output_gradient, const int32_t* record,
                       float* input_gradient) {
  HWY_DYNAMIC_DISPATCH(max_pool_gradient)(shapes, output_gradient, record, input_gradient);
}

void avg_pool(const WindowShapes& shapes, Range rows, const float* input, float* output) {
  HWY_DYNAMIC_DISPATCH(avg_pool)(shapes, rows, input, output);
}

void avg_pool_gradient(const WindowShapes& shapes, const float* output_gradient, float* input_gradient) {
  HWY_DYNAMIC_DISPATCH(avg_pool_gradient)(shapes, output_gradient, input_gradient);
}

}  // namespace convoy::cpu
#endif
