#include <algorithm>
#include <cmath>

#include "device/cpu/vector_loops.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "device/cpu/vector_pooling.cpp"
#include <hwy/foreach_target.h>  // must come before the other Highway headers

#include "device/cpu/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace convoy::cpu::HWY_NAMESPACE {
namespace {

/// The input pixels under one place of the window.
struct Patch {
  Range rows;
  Range columns;
  Window::Pair step;
  int64_t width;
  float share = 0;  ///< of each pixel in an average

  int64_t first() const { return rows.begin * width + columns.begin; }

  template <typename Visit>
  HWY_INLINE void for_each_pixel(const Visit& visit) const {
    for (int64_t row = rows.begin; row < rows.end; row += step[0]) {
      for (int64_t column = columns.begin; column < columns.end; column += step[1]) visit(row * width + column);
    }
  }
};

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
      for_lanes(0, channels,
                [&](auto tag, int64_t channel) HWY_ATTR { body(tag, patch, image + channel, out + channel); });
    }
  }
}

}  // namespace

void max_pool(const WindowShapes& shapes, Range rows, const float* input, float* output, int32_t* record) {
  const int64_t channels = shapes.input[0];
  for_each_patch<false>(shapes, rows, [=](auto tag, const Patch& patch, int64_t in, int64_t out) HWY_ATTR {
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

void avg_pool(const WindowShapes& shapes, Range rows, const float* input, float* output) {
  const int64_t channels = shapes.input[0];
  for_each_patch<true>(shapes, rows, [=](auto tag, const Patch& patch, int64_t in, int64_t out) HWY_ATTR {
    auto sum = hn::Zero(tag);
    patch.for_each_pixel([&](int64_t pixel) HWY_ATTR { sum += hn::LoadU(tag, input + in + pixel * channels); });
    hn::StoreU(sum * hn::Set(tag, patch.share), tag, output + out);
  });
}

void avg_pool_gradient(const WindowShapes& shapes, const float* output_gradient, float* input_gradient) {
  const int64_t channels = shapes.input[0];
  std::fill_n(input_gradient, element_count(shapes.input), 0.0F);
  for_each_patch<true>(shapes, {0, shapes.output[1]},
                       [=](auto tag, const Patch& patch, int64_t in, int64_t out) HWY_ATTR {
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
HWY_EXPORT(avg_pool);
HWY_EXPORT(avg_pool_gradient);

void max_pool(const WindowShapes& shapes, Range rows, const float* input, float* output, int32_t* record) {
  HWY_DYNAMIC_DISPATCH(max_pool)(shapes, rows, input, output, record);
}

void avg_pool(const WindowShapes& shapes, Range rows, const float* input, float* output) {
  HWY_DYNAMIC_DISPATCH(avg_pool)(shapes, rows, input, output);
}

void avg_pool_gradient(const WindowShapes& shapes, const float* output_gradient, float* input_gradient) {
  HWY_DYNAMIC_DISPATCH(avg_pool_gradient)(shapes, output_gradient, input_gradient);
}

}  // namespace convoy::cpu
#endif
