#include <algorithm>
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

/// The sum of `term(tag, index)` over a row.
template <typename Term>
HWY_INLINE float row_sum(int64_t width, const Term& term) {
  // Floats would lose digits over a long row.
  constexpr int64_t kStretch = 256;
  const hn::ScalableTag<float> whole;
  const auto lanes = static_cast<int64_t>(hn::Lanes(whole));
  double total = 0;
  int64_t i = 0;
  while (i + lanes <= width) {
    auto sum = hn::Zero(whole);
    for (const int64_t end = std::min(i + kStretch, width); i + lanes <= end; i += lanes) sum += term(whole, i);
    total += hn::GetLane(hn::SumOfLanes(whole, sum));
  }
  for (; i < width; ++i) total += hn::GetLane(term(hn::CappedTag<float, 1>(), i));
  return static_cast<float>(total);
}

HWY_INLINE float row_maximum(const float* row, int64_t width) {
  const hn::ScalableTag<float> whole;
  const auto lanes = static_cast<int64_t>(hn::Lanes(whole));
  if (width < lanes) return *std::max_element(row, row + width);
  auto largest = hn::LoadU(whole, row + width - lanes);
  for (int64_t i = 0; i + lanes < width; i += lanes) largest = hn::Max(largest, hn::LoadU(whole, row + i));
  return hn::GetLane(hn::MaxOfLanes(whole, largest));
}

/// A normalised row: minus its mean, and divided by its standard deviation.
class NormalRow {
 public:
  HWY_INLINE NormalRow(const RowNorm& norm, const float* row) : row_(row) {
    const auto count = static_cast<float>(norm.width);
    const auto value = [&](auto tag, int64_t i) HWY_ATTR { return at(tag, i); };
    centre_ = row_sum(norm.width, value) / count;
    remainder_ = row_sum(norm.width, value) / count;
    const float squares = row_sum(norm.width, [&](auto tag, int64_t i) HWY_ATTR { return at(tag, i) * at(tag, i); });
    scale_ = 1 / std::sqrt(squares / count + norm.epsilon);
  }

  template <typename Tag>
  HWY_INLINE hn::Vec<Tag> at(Tag tag, int64_t i) const {
    return (hn::LoadU(tag, row_ + i) - hn::Set(tag, centre_) - hn::Set(tag, remainder_)) * hn::Set(tag, scale_);
  }

  float scale() const { return scale_; }

 private:
  const float* row_;
  float centre_ = 0;
  float remainder_ = 0;  // The rest of the mean, which one float does not hold precisely enough far from zero.
  float scale_ = 1;
};

}  // namespace

void layer_norm(const RowNorm& norm, const float* bias, int64_t rows, const float* input, float* output) {
  for (int64_t row = 0; row < rows * norm.width; row += norm.width) {
    const NormalRow normal(norm, input + row);
    for_lanes(0, norm.width, [=](auto tag, int64_t i) HWY_ATTR {
      const auto value = hn::MulAdd(normal.at(tag, i), hn::LoadU(tag, norm.weight + i), hn::LoadU(tag, bias + i));
      hn::StoreU(value, tag, output + row + i);
    });
  }
}

void layer_norm_gradient(const RowNorm& norm, int64_t rows, const float* input, const float* output_gradient,
                         float* input_gradient) {
  const auto count = static_cast<float>(norm.width);
  for (int64_t row = 0; row < rows * norm.width; row += norm.width) {
    const NormalRow normal(norm, input + row);
    // The products are stored, so that all three uses see the same rounding of them.
    float* gradient = input_gradient + row;
    for_lanes(0, norm.width, [=](auto tag, int64_t i) HWY_ATTR {
      hn::StoreU(hn::LoadU(tag, output_gradient + row + i) * hn::LoadU(tag, norm.weight + i), tag, gradient + i);
    });
    const auto value = [=](auto tag, int64_t i) HWY_ATTR { return hn::LoadU(tag, gradient + i); };
    const float mean = row_sum(norm.width, value) / count;
    const float along =
        row_sum(norm.width, [=](auto tag, int64_t i) HWY_ATTR { return value(tag, i) * normal.at(tag, i); }) / count;
    for_lanes(0, norm.width, [=](auto tag, int64_t i) HWY_ATTR {
      const auto rest = hn::NegMulAdd(normal.at(tag, i), hn::Set(tag, along), value(tag, i) - hn::Set(tag, mean));
      hn::StoreU(rest * hn::Set(tag, normal.scale()), tag, gradient + i);
    });
  }
}

void layer_norm_weight_gradient(const RowNorm& norm, int64_t rows, const float* input, const float* output_gradient,
                                double* sums) {
  for (int64_t row = 0; row < rows * norm.width; row += norm.width) {
    const NormalRow normal(norm, input + row);
    for_lanes(0, norm.width, [=](auto tag, int64_t i) HWY_ATTR {
      const auto gradient = hn::LoadU(tag, output_gradient + row + i);
      add_to_doubles(tag, gradient * normal.at(tag, i), sums + i);
      add_to_doubles(tag, gradient, sums + norm.width + i);
    });
  }
}

Odds row_odds(const float* scores, int64_t width, float* odds) {
  const float largest = row_maximum(scores, width);
  return {largest, row_sum(width, [=](auto tag, int64_t i) HWY_ATTR {
            const auto below = hn::LoadU(tag, scores + i) - hn::Set(tag, largest);
            const auto power = hn::IfThenElse(hn::IsNaN(below), below, decay(tag, below));
            if (odds != nullptr) hn::StoreU(power, tag, odds + i);
            return power;
          })};
}

void softmax_rows(int64_t rows, int64_t width, const float* input, float* output) {
  for (int64_t row = 0; row < rows * width; row += width) {
    const auto sum = static_cast<float>(row_odds(input + row, width, output + row).total);
    for_lanes(row, row + width, [=](auto tag, int64_t i) HWY_ATTR {
      hn::StoreU(hn::LoadU(tag, output + i) * hn::Set(tag, 1 / sum), tag, output + i);
    });
  }
}

void softmax_gradient(int64_t rows, int64_t width, const float* output, const float* output_gradient,
                      float* input_gradient) {
  for (int64_t row = 0; row < rows * width; row += width) {
    const float mean = row_sum(width, [=](auto tag, int64_t i) HWY_ATTR {
      return hn::LoadU(tag, output + row + i) * hn::LoadU(tag, output_gradient + row + i);
    });
    for_lanes(row, row + width, [=](auto tag, int64_t i) HWY_ATTR {
      const auto above = hn::LoadU(tag, output_gradient + i) - hn::Set(tag, mean);
      hn::StoreU(hn::LoadU(tag, output + i) * above, tag, input_gradient + i);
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

void layer_norm(const RowNorm& norm, const float* bias, int64_t rows, const float* input, float* output) {
  HWY_DYNAMIC_DISPATCH(layer_norm)(norm, bias, rows, input, output);
}

void layer_norm_gradient(const RowNorm& norm, int64_t rows, const float* input, const float* output_gradient,
                         float* input_gradient) {
  HWY_DYNAMIC_DISPATCH(layer_norm_gradient)(norm, rows, input, output_gradient, input_gradient);
}

void layer_norm_weight_gradient(const RowNorm& norm, int64_t rows, const float* input, const float* output_gradient,
                                double* sums) {
  HWY_DYNAMIC_DISPATCH(layer_norm_weight_gradient)(norm, rows, input, output_gradient, sums);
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
