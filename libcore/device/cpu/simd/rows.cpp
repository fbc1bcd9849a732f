#include <algorithm>
#include <array>
#include <cmath>

#include "device/cpu/simd/loops.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "device/cpu/simd/rows.cpp"
#include <hwy/foreach_target.h>  // must come before the other Highway headers

#include "device/cpu/simd/decay-inl.h"
#include "device/cpu/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace convoy::cpu::HWY_NAMESPACE {
namespace {

// The sums of several rows do not wait for each other.
constexpr int64_t kRowsAtOnce = 8;

/// The sum of `term(lanes, index)` over a row.
template <typename Term>
HWY_INLINE float row_sum(int64_t width, const Term& term) {
  // Floats would lose digits over a long row.
  constexpr int64_t kStretch = 32 * kLanes;
  double total = 0;
  for (int64_t first = 0; first < width; first += kStretch) {
    Vector sum = zeros();
    for_lanes(first, std::min(first + kStretch, width),
              [&](auto lanes, int64_t i) HWY_ATTR { sum += only(lanes, term(lanes, i)); });
    total += hn::GetLane(hn::SumOfLanes(Tag(), sum));
  }
  return static_cast<float>(total);
}

HWY_INLINE float row_maximum(const float* row, int64_t width) {
  if (width < kLanes) return *std::max_element(row, row + width);
  Vector largest = load(AllLanes(), row + width - kLanes);
  for (int64_t i = 0; i + kLanes < width; i += kLanes) largest = hn::Max(largest, load(AllLanes(), row + i));
  return hn::GetLane(hn::MaxOfLanes(Tag(), largest));
}

/// A normalised row: minus its mean, and divided by its standard deviation.
template <typename Value>
struct NormalRow {
  const Value* values = nullptr;
  float centre = 0;
  float remainder = 0;  ///< The rest of the mean, which one float does not hold precisely enough far from zero.
  float scale = 1;

  template <typename Lanes>
  HWY_INLINE Vector operator()(Lanes lanes, int64_t i) const {
    return (load(lanes, values + i) - splat(centre) - splat(remainder)) * splat(scale);
  }
};

/// Calls `body(normal_rows, offset of the first)` on a few rows at a time.
template <typename Value, typename Body>
HWY_INLINE void for_normal_rows(const RowNorm& norm, int64_t rows, const Value* input, const Body& body) {
  const float share = 1 / static_cast<float>(norm.width);
  for (int64_t first = 0; first < rows; first += kRowsAtOnce) {
    std::array<NormalRow<Value>, kRowsAtOnce> room;
    const std::span<NormalRow<Value>> some = std::span(room).first(std::min(kRowsAtOnce, rows - first));
    for (int64_t i = 0; i < std::ssize(some); ++i) {
      const Value* row = some[i].values = input + (first + i) * norm.width;
      if (!norm.is_centred) continue;
      some[i].centre = share * row_sum(norm.width, [=](auto lanes, int64_t at) HWY_ATTR {
                         hwy::Prefetch(row + at + kRowsAtOnce * norm.width);
                         return load(lanes, row + at);
                       });
    }
    for (NormalRow<Value>& row : some) {
      const auto deviation = [row](auto lanes, int64_t at)
                                 HWY_ATTR { return load(lanes, row.values + at) - splat(row.centre); };
      if (norm.is_centred) row.remainder = row_sum(norm.width, deviation) / static_cast<float>(norm.width);
    }
    for (NormalRow<Value>& row : some) {
      const auto square = [row](auto lanes, int64_t at) HWY_ATTR { return row(lanes, at) * row(lanes, at); };
      row.scale = 1 / std::sqrt(share * row_sum(norm.width, square) + norm.epsilon);
    }
    body(some, first * norm.width);
  }
}

}  // namespace

void layer_norm(const RowNorm& norm, const float* bias, int64_t rows, ConstValues input, Values output) {
  with_type(input, [=]<typename Value>(Value) HWY_ATTR {
    for_normal_rows(norm, rows, input.as<Value>(), [=](auto some, int64_t at) HWY_ATTR {
      for (const NormalRow<Value> normal : some) {
        for_lanes(0, norm.width, [=](auto lanes, int64_t i) HWY_ATTR {
          const Vector value = hn::MulAdd(normal(lanes, i), load(lanes, norm.weight + i), load(lanes, bias + i));
          store(lanes, value, output.as<Value>() + at + i);
        });
        at += norm.width;
      }
    });
  });
}

void layer_norm_gradient(const RowNorm& norm, int64_t rows, ConstValues input, ConstValues output_gradient,
                         Values input_gradient) {
  const auto count = static_cast<float>(norm.width);
  with_type(input, [=]<typename Value>(Value) HWY_ATTR {
    for_normal_rows(norm, rows, input.as<Value>(), [=](auto some, int64_t at) HWY_ATTR {
      for (const NormalRow<Value> normal : some) {
        // Adding zero keeps the product out of later multiply-adds, so that all three uses see one rounding of it.
        const auto value = [=](auto lanes, int64_t i) HWY_ATTR {
          return hn::MulAdd(load(lanes, output_gradient.as<Value>() + at + i), load(lanes, norm.weight + i), zeros());
        };
        const auto product = [=](auto lanes, int64_t i) HWY_ATTR { return value(lanes, i) * normal(lanes, i); };
        const float mean = norm.is_centred ? row_sum(norm.width, value) / count : 0;
        const float along = row_sum(norm.width, product) / count;
        for_lanes(0, norm.width, [=](auto lanes, int64_t i) HWY_ATTR {
          const Vector rest = hn::NegMulAdd(normal(lanes, i), splat(along), value(lanes, i) - splat(mean));
          store(lanes, rest * splat(normal.scale), input_gradient.as<Value>() + at + i);
        });
        at += norm.width;
      }
    });
  });
}

void layer_norm_weight_gradient(const RowNorm& norm, int64_t rows, ConstValues input, ConstValues output_gradient,
                                double* weight_sums, double* bias_sums) {
  with_type(input, [=]<typename Value>(Value) HWY_ATTR {
    for_normal_rows(norm, rows, input.as<Value>(), [=](auto some, int64_t at) HWY_ATTR {
      for_lanes(0, norm.width, [=](auto lanes, int64_t i) HWY_ATTR {
        Vector products = zeros();
        Vector gradients = zeros();
        for (int64_t row = 0; row < std::ssize(some); ++row) {
          const Vector gradient = load(lanes, output_gradient.as<Value>() + at + row * norm.width + i);
          products = hn::MulAdd(gradient, some[row](lanes, i), products);
          gradients += gradient;
        }
        add_to_doubles(products, weight_sums + i);
        add_to_doubles(gradients, bias_sums + i);
      });
    });
  });
}

Odds row_odds(const float* scores, int64_t width, float* odds) {
  const float largest = row_maximum(scores, width);
  return {largest, row_sum(width, [=](auto lanes, int64_t i) HWY_ATTR {
            const auto below = load(lanes, scores + i) - splat(largest);
            const auto power = hn::IfThenElse(hn::IsNaN(below), below, decay(below));
            if (odds != nullptr) store(lanes, power, odds + i);
            return power;
          })};
}

void softmax_rows(int64_t rows, int64_t width, const float* input, float* output) {
  for (int64_t row = 0; row < rows * width; row += width) {
    const auto sum = static_cast<float>(row_odds(input + row, width, output + row).total);
    for_lanes(row, row + width, [=](auto lanes, int64_t i) HWY_ATTR {
      store(lanes, load(lanes, output + i) * splat(1 / sum), output + i);
    });
  }
}

void softmax_gradient(int64_t rows, int64_t width, const float* output, const float* output_gradient,
                      float* input_gradient) {
  for (int64_t row = 0; row < rows * width; row += width) {
    const float mean = row_sum(width, [=](auto lanes, int64_t i) HWY_ATTR {
      return load(lanes, output + row + i) * load(lanes, output_gradient + row + i);
    });
    for_lanes(row, row + width, [=](auto lanes, int64_t i) HWY_ATTR {
      const auto above = load(lanes, output_gradient + i) - splat(mean);
      store(lanes, load(lanes, output + i) * above, input_gradient + i);
    });
  }
}

}  // namespace convoy::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace convoy::cpu {

HWY_EXPORT(layer_norm);
HWY_EXPORT(layer_norm_gradient);
HWY_EXPORT(layer_norm_weight_gradient);
HWY_EXPORT(row_odds);
HWY_EXPORT(softmax_rows);
HWY_EXPORT(softmax_gradient);

void layer_norm(const RowNorm& norm, const float* bias, int64_t rows, ConstValues input, Values output) {
  HWY_DYNAMIC_DISPATCH(layer_norm)(norm, bias, rows, input, output);
}

void layer_norm_gradient(const RowNorm& norm, int64_t rows, ConstValues input, ConstValues output_gradient,
                         Values input_gradient) {
  HWY_DYNAMIC_DISPATCH(layer_norm_gradient)(norm, rows, input, output_gradient, input_gradient);
}

void layer_norm_weight_gradient(const RowNorm& norm, int64_t rows, ConstValues input, ConstValues output_gradient,
                                double* weight_sums, double* bias_sums) {
  HWY_DYNAMIC_DISPATCH(layer_norm_weight_gradient)(norm, rows, input, output_gradient, weight_sums, bias_sums);
}

Odds row_odds(const float* scores, int64_t width, float* odds) {
  return HWY_DYNAMIC_DISPATCH(row_odds)(scores, width, odds);
}

void softmax_rows(int64_t rows, int64_t width, const float* input, float* output) {
  HWY_DYNAMIC_DISPATCH(softmax_rows)(rows, width, input, output);
}

void softmax_gradient(int64_t rows, int64_t width, const float* output, const float* output_gradient,
                      float* input_gradient) {
  HWY_DYNAMIC_DISPATCH(softmax_gradient)(rows, width, output, output_gradient, input_gradient);
}

}  // namespace convoy::cpu
#endif
