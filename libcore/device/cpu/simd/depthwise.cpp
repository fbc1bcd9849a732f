#include <array>

#include "device/cpu/simd/loops.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "device/cpu/simd/depthwise.cpp"
#include <hwy/foreach_target.h>  // must come before the other Highway headers

#include "device/cpu/simd/lanes-inl.h"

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

/// Takes as many groups of `Pixels` as fit from `first` on, and returns where they end.
template <int64_t Pixels>
HWY_INLINE int64_t weigh_pixels(const DepthwiseRun& run, int64_t first) {
  for (; first + Pixels <= run.pixels; first += Pixels) {
    for_channels(0, run.channels, [&](auto tag, int64_t channel) HWY_ATTR {
      std::array<hn::Vec<decltype(tag)>, Pixels> sums;
      sums.fill(run.bias == nullptr ? hn::Zero(tag) : hn::LoadU(tag, run.bias + channel));
      for (const DepthwiseTap& row : run.rows) {
        const float* line = run.source + row.source + first * run.source_step + channel;
#pragma GCC unroll 1
        for (const DepthwiseTap& column : run.columns) {
          const auto weight = hn::LoadU(tag, run.weights + row.weight + column.weight + channel);
          for (int64_t i = 0; i < Pixels; ++i)
            sums[i] = hn::MulAdd(weight, hn::LoadU(tag, line + column.source + i * run.source_step), sums[i]);
        }
      }
#pragma GCC unroll 8
      for (int64_t i = 0; i < Pixels; ++i) {
        const int64_t at = (first + i) * run.result_step + channel;
        hn::StoreU(with_epilogue_applied(run.epilogue, tag, sums[i], at), tag, run.result + at);
      }
    });
  }
  return first;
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

void depthwise_convolve(const DepthwiseRun& given) {
  const DepthwiseRun run = given;  // A local copy, which the compiler knows that no store aliases.
  weigh_pixels<1>(run, weigh_pixels<2>(run, weigh_pixels<6>(run, 0)));
}

}  // namespace convoy::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace convoy::cpu {

HWY_EXPORT(depthwise_weight_gradient);
HWY_EXPORT(depthwise_convolve);

void depthwise_weight_gradient(const WindowShapes& shapes, Range rows, const float* input, const float* output_gradient,
                               float* sums) {
  HWY_DYNAMIC_DISPATCH(depthwise_weight_gradient)(shapes, rows, input, output_gradient, sums);
}

void depthwise_convolve(const DepthwiseRun& run) { HWY_DYNAMIC_DISPATCH(depthwise_convolve)(run); }

}  // namespace convoy::cpu
#endif
