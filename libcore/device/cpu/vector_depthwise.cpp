#include <algorithm>
#include <array>

#include "device/cpu/vector_loops.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "device/cpu/vector_depthwise.cpp"
#include <hwy/foreach_target.h>  // must come before the other Highway headers

#include "device/cpu/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace convoy::cpu::HWY_NAMESPACE {
namespace {

/// Like for_lanes(), but with shorter vectors before single lanes: channels often come in eights.
template <size_t Lanes = kWidestVector, typename Body>
HWY_INLINE void for_channels(int64_t begin, int64_t end, const Body& body) {
  const hn::CappedTag<float, Lanes> tag;
  const auto lanes = static_cast<int64_t>(hn::Lanes(tag));
  for (; begin + lanes <= end; begin += lanes) body(tag, begin);
  if constexpr (Lanes > 1) for_channels<Lanes == kWidestVector ? 8 : 1>(begin, end, body);
}

/// The output columns at which a tap lies on the input.
Range columns_with(const WindowShapes& shapes, int64_t tap) {
  const Window& window = shapes.window;
  const auto first_reaching = [&](int64_t column) {
    const int64_t distance = std::max<int64_t>(column + window.padding[1] - tap * window.dilation[1], 0);
    return std::min(ceil_div(distance, window.stride[1]), shapes.output[2]);
  };
  return {first_reaching(0), first_reaching(shapes.input[2])};
}

/// Adds the products of an output row's gradient with an input row, for `Taps` taps from `first_tap`.
template <int Taps>
HWY_INLINE void add_row_products(const WindowShapes& shapes, int64_t first_tap, const float* input,
                                 const float* gradient, float* sums) {
  const int64_t channels = shapes.input[0];
  const int64_t length = shapes.input[2] * channels;
  const int64_t columns = shapes.output[2];
  const int64_t step = shapes.window.stride[1] * channels;
  const int64_t gap = shapes.window.dilation[1] * channels;
  const int64_t start = first_tap * gap - shapes.window.padding[1] * channels;
  for_channels(0, channels, [=](auto tag, int64_t channel) HWY_ATTR {
    std::array<hn::Vec<decltype(tag)>, Taps> products;
    products.fill(hn::Zero(tag));
    for (int64_t column = 0, corner = start; column < columns; ++column, corner += step) {
      const auto factor = hn::LoadU(tag, gradient + column * channels + channel);
      const auto add = [&](int tap) HWY_ATTR {
        products[tap] = hn::MulAdd(factor, hn::LoadU(tag, input + corner + tap * gap + channel), products[tap]);
      };
      if (corner >= 0 && corner + (Taps - 1) * gap < length) {
        for (int tap = 0; tap < Taps; ++tap) add(tap);
      } else {
        for (int tap = 0; tap < Taps; ++tap) {
          if (corner + tap * gap >= 0 && corner + tap * gap < length) add(tap);
        }
      }
    }
    for (int tap = 0; tap < Taps; ++tap) {
      float* sum = sums + (first_tap + tap) * channels + channel;
      hn::StoreU(hn::LoadU(tag, sum) + products[tap], tag, sum);
    }
  });
}

void add_row_products(const WindowShapes& shapes, const float* input, const float* gradient, float* sums) {
  const int64_t taps = shapes.window.kernel[1];
  int64_t tap = 0;
  for (; tap + 7 <= taps; tap += 7) add_row_products<7>(shapes, tap, input, gradient, sums);
  for (; tap + 5 <= taps; tap += 5) add_row_products<5>(shapes, tap, input, gradient, sums);
  for (; tap + 3 <= taps; tap += 3) add_row_products<3>(shapes, tap, input, gradient, sums);
  for (; tap < taps; ++tap) add_row_products<1>(shapes, tap, input, gradient, sums);
}

/// Adds an output row's gradient, times a row of the weights, to an input row's.
void spread_row(const WindowShapes& shapes, const float* weight, const float* gradient, float* input_gradient) {
  const int64_t channels = shapes.input[0];
  for (int64_t tap = 0; tap < shapes.window.kernel[1]; ++tap) {
    const Range columns = columns_with(shapes, tap);
    for (int64_t column = columns.begin; column < columns.end; ++column) {
      float* pixel = input_gradient + (shapes.window.start(1, column) + tap * shapes.window.dilation[1]) * channels;
      for_channels(0, channels, [=](auto tag, int64_t i) HWY_ATTR {
        const auto factor = hn::LoadU(tag, gradient + column * channels + i);
        const auto sum = hn::MulAdd(factor, hn::LoadU(tag, weight + tap * channels + i), hn::LoadU(tag, pixel + i));
        hn::StoreU(sum, tag, pixel + i);
      });
    }
  }
}

}  // namespace

void depthwise_weight_gradient(const WindowShapes& shapes, Range rows, const float* input, const float* output_gradient,
                               float* sums) {
  const Window& window = shapes.window;
  const int64_t channels = shapes.input[0];
  for (int64_t row = rows.begin; row < rows.end; ++row) {
    const float* gradient = output_gradient + row * shapes.output[2] * channels;
    for (int64_t tap = 0; tap < window.kernel[0]; ++tap) {
      const int64_t input_row = window.start(0, row % shapes.output[1]) + tap * window.dilation[0];
      if (input_row < 0 || input_row >= shapes.input[1]) continue;
      const int64_t first_pixel = (row / shapes.output[1] * shapes.input[1] + input_row) * shapes.input[2];
      add_row_products(shapes, input + first_pixel * channels, gradient, sums + tap * window.kernel[1] * channels);
    }
  }
}

void depthwise_input_gradient(const WindowShapes& shapes, Range rows, const float* weight, const float* output_gradient,
                              float* input_gradient) {
  const Window& window = shapes.window;
  const int64_t channels = shapes.input[0];
  for (int64_t row = rows.begin; row < rows.end; ++row) {
    float* result = input_gradient + row * shapes.input[2] * channels;
    std::fill_n(result, shapes.input[2] * channels, 0.0F);
    for (int64_t tap = 0; tap < window.kernel[0]; ++tap) {
      const int64_t distance = row % shapes.input[1] + window.padding[0] - tap * window.dilation[0];
      const int64_t output_row = distance / window.stride[0];
      if (distance < 0 || distance % window.stride[0] != 0 || output_row >= shapes.output[1]) continue;
      const int64_t first_pixel = (row / shapes.input[1] * shapes.output[1] + output_row) * shapes.output[2];
      spread_row(shapes, weight + tap * window.kernel[1] * channels, output_gradient + first_pixel * channels, result);
    }
  }
}

}  // namespace convoy::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace convoy::cpu {

HWY_EXPORT(depthwise_weight_gradient);
HWY_EXPORT(depthwise_input_gradient);

void depthwise_weight_gradient(const WindowShapes& shapes, Range rows, const float* input, const float* output_gradient,
                               float* sums) {
  HWY_DYNAMIC_DISPATCH(depthwise_weight_gradient)(shapes, rows, input, output_gradient, sums);
}

void depthwise_input_gradient(const WindowShapes& shapes, Range rows, const float* weight, const float* output_gradient,
                              float* input_gradient) {
  HWY_DYNAMIC_DISPATCH(depthwise_input_gradient)(shapes, rows, weight, output_gradient, input_gradient);
}

}  // namespace convoy::cpu
#endif
