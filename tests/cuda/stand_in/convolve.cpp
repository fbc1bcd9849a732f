#include "stand_in/convolve.h"

#include <limits>
#include <random>

#include "stand_in/settings.h"

namespace stand_in {
namespace {

constexpr std::array kNhwc{0, 2, 3, 1};
constexpr std::array kRsck{2, 3, 1, 0};
constexpr std::array kRskc{2, 3, 0, 1};

Rounding dnn_rounding(const Convolution& conv) {
  const bool tf32 = conv.x.type == Number::kF32 && conv.how.math != CUDNN_FMA_MATH && settings().tf32;
  return tf32 ? Rounding::kTf32 : Rounding::kNone;
}

/// Calls `visit(x, tap, y)` for each product of pixels: where the two start in packed NHWC, and which of the filter's
/// R * S taps joins them.
template <typename Visit>
void for_each_tap(const Convolution& conv, Visit visit) {
  const auto [batch, channels, height, width] = conv.x.dims;
  const int64_t rows = conv.w.dims[2], columns = conv.w.dims[3];
  const ConvolutionDescriptor& how = conv.how;
  int64_t y = 0;
  for (int64_t n = 0; n < batch; ++n) {
    for (int64_t p = 0; p < conv.y.dims[2]; ++p) {
      for (int64_t q = 0; q < conv.y.dims[3]; ++q, y += conv.y.dims[1]) {
        for (int64_t tap = 0; tap < rows * columns; ++tap) {
          const int64_t i = p * how.stride[0] - how.padding[0] + tap / columns * how.dilation[0];
          const int64_t j = q * how.stride[1] - how.padding[1] + tap % columns * how.dilation[1];
          if (i < 0 || i >= height || j < 0 || j >= width) continue;
          visit(((n * height + i) * width + j) * channels, how.flipped ? rows * columns - 1 - tap : tap, y);
        }
      }
    }
  }
}

/// The output in NHWC, or the filter's gradient in RSKC.
std::vector<double> sums_of(const Convolution& conv) {
  const Rounding rounding = dnn_rounding(conv);
  const auto read = [&](const Operand& operand, const std::array<int, 4>& axes) {
    return &operand == &conv.output() ? std::vector<double>(operand.count()) : operand.permuted(axes).gather(rounding);
  };
  std::vector<double> x = read(conv.x, kNhwc);
  std::vector<double> w = read(conv.w, conv.pass == Pass::kForward ? kRsck : kRskc);
  std::vector<double> y = read(conv.y, kNhwc);
  const int64_t groups = conv.how.groups, filters = conv.w.dims[0];
  const int64_t inputs = conv.w.dims[1], outputs = filters / groups;  // Of one group.

  if (conv.pass == Pass::kForward) {
    for_each_tap(conv, [&](int64_t at_x, int64_t tap, int64_t at_y) {
      for (int64_t g = 0; g < groups; ++g) {
        for (int64_t c = 0; c < inputs; ++c) {
          add_scaled(&y[at_y + g * outputs], &w[(tap * inputs + c) * filters + g * outputs], x[at_x + g * inputs + c],
                     outputs);
        }
      }
    });
    return y;
  }
  const bool to_data = conv.pass == Pass::kBackwardData;
  for_each_tap(conv, [&](int64_t at_x, int64_t tap, int64_t at_y) {
    for (int64_t g = 0; g < groups; ++g) {
      double* pixel = &x[at_x + g * inputs];
      for (int64_t k = g * outputs; k < (g + 1) * outputs; ++k) {
        double* weights = &w[(tap * filters + k) * inputs];
        add_scaled(to_data ? pixel : weights, to_data ? weights : pixel, y[at_y + k], inputs);
      }
    }
  });
  return to_data ? std::move(x) : std::move(w);
}

}  // namespace

void convolve(const Convolution& conv, double alpha, double beta, bool deterministic) {
  std::vector<double> sums = sums_of(conv);
  if (!deterministic) {
    static std::minstd_rand noise{std::random_device()()};
    const double unit =
        conv.x.type == Number::kF64 ? std::numeric_limits<double>::epsilon() : std::numeric_limits<float>::epsilon();
    for (double& sum : sums) sum *= noise() % 2 == 0 ? 1 : 1 + unit;
  }
  conv.output().permuted(conv.pass == Pass::kBackwardFilter ? kRskc : kNhwc).blend(sums, alpha, beta);
}

}  // namespace stand_in
