#include "device/cpu/simd/depthwise.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "device/cpu/simd/depthwise.cpp"
#include <hwy/foreach_target.h>  // must come before the other Highway headers

#include "device/cpu/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace convoy::cpu::HWY_NAMESPACE {
namespace {

/// `Pixels` results side by side. A `Stride` of 0 stands for any, with runs of one tap.
template <typename ValueType, int64_t Pixels, int64_t Taps, int64_t Stride>
struct PixelBlock {
  using Value = ValueType;
  static constexpr int64_t kPixels = Pixels;
  static constexpr int64_t kTaps = Taps;

  /// Calls `visit(pixel, tap, source)` for the taps of `run` that fall within the row. Each source is loaded once.
  template <typename Visit>
  static HWY_INLINE void slide(const DepthwiseRow& row, const TapRun& run, int64_t first, FirstLanes lanes,
                               int64_t channel, const Visit& visit) {
    constexpr int64_t kStep = std::max<int64_t>(1, Stride);
    const int64_t gap = Stride == 0 ? row.stride : 1;
    int64_t column = run.column + first * row.stride;
    int64_t at = run.row + column * row.channels + channel;
#pragma GCC unroll 20
    for (int64_t i = 0; i < (Pixels - 1) * kStep + Taps; ++i, column += gap, at += gap * row.channels) {
      asm("" : "+r"(column), "+r"(at));  // or the compiler keeps every offset, and runs out of registers
      if (HWY_UNLIKELY(static_cast<uint64_t>(column) >= static_cast<uint64_t>(row.source_columns))) continue;
      const Vector source = load(lanes, row.source.as<Value>() + at);
#pragma GCC unroll 7
      for (int64_t tap = 0; tap < Taps; ++tap) {
        if (i >= tap && (i - tap) % kStep == 0 && (i - tap) / kStep < Pixels) visit((i - tap) / kStep, tap, source);
      }
    }
  }
};

template <typename Block>
HWY_NOINLINE void convolve_block(const DepthwiseRow row, Range pixels, const float* weights, const float* bias,
                                 const Epilogue epilogue, typename Block::Value* result) {
  for (int64_t channel = 0; channel < row.channels; channel += kLanes) {
    const FirstLanes lanes{std::min(kLanes, row.channels - channel)};
    Vector sums[Block::kPixels];
    std::fill_n(sums, Block::kPixels, bias == nullptr ? zeros() : load(lanes, bias + channel));
    for (const TapRun& run : row.runs) {
      Vector factors[Block::kTaps];
#pragma GCC unroll 7
      for (int64_t tap = 0; tap < Block::kTaps; ++tap)
        factors[tap] = load(lanes, weights + run.weight + tap * row.channels + channel);
      Block::slide(row, run, pixels.begin, lanes, channel, [&](int64_t pixel, int64_t tap, Vector source) HWY_ATTR {
        sums[pixel] = hn::MulAdd(factors[tap], source, sums[pixel]);
      });
    }
#pragma GCC unroll 8
    for (int64_t i = 0; i < Block::kPixels; ++i) {
      if (i < pixels.size()) finish(epilogue, lanes, sums[i], result, (pixels.begin + i) * row.result_step + channel);
    }
  }
}

template <typename Block>
HWY_NOINLINE void correlate_block(const DepthwiseRow row, Range pixels, const typename Block::Value* gradient,
                                  float* sums) {
  for (int64_t channel = 0; channel < row.channels; channel += kLanes) {
    const FirstLanes lanes{std::min(kLanes, row.channels - channel)};
    Vector factors[Block::kPixels];
#pragma GCC unroll 8
    for (int64_t i = 0; i < Block::kPixels; ++i)
      factors[i] = i < pixels.size() ? load(lanes, gradient + (pixels.begin + i) * row.result_step + channel) : zeros();
    for (const TapRun& run : row.runs) {
      Vector products[Block::kTaps];
      std::fill_n(products, Block::kTaps, zeros());
      Block::slide(row, run, pixels.begin, lanes, channel, [&](int64_t pixel, int64_t tap, Vector source) HWY_ATTR {
        products[tap] = hn::MulAdd(factors[pixel], source, products[tap]);
      });
#pragma GCC unroll 7
      for (int64_t tap = 0; tap < Block::kTaps; ++tap) {
        float* sum = sums + run.weight + tap * row.channels + channel;
        store(lanes, load(lanes, sum) + products[tap], sum);
      }
    }
  }
}

template <typename Value, int64_t Taps, int64_t Stride, typename Body>
HWY_INLINE void for_blocks_of(const DepthwiseRow& row, const Body& body) {
  for (int64_t first = 0; first < row.pixels; first += 8) {
    const Range pixels{first, std::min(first + 8, row.pixels)};
    if (pixels.size() > 4) {
      body(PixelBlock<Value, 8, Taps, Stride>(), pixels);
    } else {
      body(PixelBlock<Value, 4, Taps, Stride>(), pixels);
    }
  }
}

/// Calls `body(block, pixels)` over the row, where the type of `block` is the PixelBlock to use.
template <typename Body>
HWY_INLINE void for_blocks(const DepthwiseRow& row, const Body& body) {
  with_type(row.source, [&]<typename Value>(Value) HWY_ATTR {
    const bool skips = row.stride == 2;
    switch (row.run_length) {
      case 7: return for_blocks_of<Value, 7, 1>(row, body);
      case 5: return skips ? for_blocks_of<Value, 5, 2>(row, body) : for_blocks_of<Value, 5, 1>(row, body);
      case 3: return skips ? for_blocks_of<Value, 3, 2>(row, body) : for_blocks_of<Value, 3, 1>(row, body);
      case 2: return for_blocks_of<Value, 2, 1>(row, body);
      default: return for_blocks_of<Value, 1, 0>(row, body);
    }
  });
}

}  // namespace

void depthwise_convolve(const DepthwiseRow& row, const float* weights, const float* bias, const Epilogue& epilogue,
                        Values result) {
  for_blocks(row, [&]<typename Block>(Block, Range pixels) HWY_ATTR {
    convolve_block<Block>(row, pixels, weights, bias, epilogue, result.as<typename Block::Value>());
  });
}

void depthwise_weight_gradient(const DepthwiseRow& row, ConstValues gradient, float* sums) {
  for_blocks(row, [&]<typename Block>(Block, Range pixels)
                      HWY_ATTR { correlate_block<Block>(row, pixels, gradient.as<typename Block::Value>(), sums); });
}

}  // namespace convoy::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace convoy::cpu {

HWY_EXPORT(depthwise_convolve);
HWY_EXPORT(depthwise_weight_gradient);

void depthwise_convolve(const DepthwiseRow& row, const float* weights, const float* bias, const Epilogue& epilogue,
                        Values result) {
  HWY_DYNAMIC_DISPATCH(depthwise_convolve)(row, weights, bias, epilogue, result);
}

void depthwise_weight_gradient(const DepthwiseRow& row, ConstValues gradient, float* sums) {
  HWY_DYNAMIC_DISPATCH(depthwise_weight_gradient)(row, gradient, sums);
}

}  // namespace convoy::cpu
#endif
