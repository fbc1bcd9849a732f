#include "eval/output_scans.h"

#include <algorithm>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "eval/output_scans.cpp"
#include <hwy/foreach_target.h>  // must come before the other Highway headers
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace convoy::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

std::optional<size_t> first_largest(std::span<const float> outputs) {
  const hn::ScalableTag<float> tag;
  const size_t lanes = hn::Lanes(tag);
  const size_t whole = outputs.size() / lanes * lanes;
  auto maxima = hn::Set(tag, outputs[0]);
  auto faults = hn::Zero(tag);  // x times 0 is NaN if x is not finite, and an OR of the bits keeps a NaN
  for (size_t i = 0; i < whole; i += lanes) {
    const auto values = hn::LoadU(tag, &outputs[i]);
    maxima = hn::Max(maxima, values);
    faults = hn::Or(faults, values * hn::Zero(tag));
  }
  if (!hn::AllFalse(tag, hn::IsNaN(faults))) return std::nullopt;
  float largest = hn::GetLane(hn::MaxOfLanes(tag, maxima));
  for (const float value : outputs.subspan(whole)) {
    if (!std::isfinite(value)) return std::nullopt;
    largest = std::max(largest, value);
  }

  for (size_t i = 0; i < whole; i += lanes) {
    const auto is_largest = hn::LoadU(tag, &outputs[i]) == hn::Set(tag, largest);
    if (!hn::AllFalse(tag, is_largest)) return i + hn::FindFirstTrue(tag, is_largest);
  }
  return std::ranges::find(outputs.subspan(whole), largest) - outputs.begin();
}

template <bool OrEqual>
HWY_INLINE size_t count_larger(std::span<const float> values, float bound) {
  const hn::ScalableTag<float> tag;
  const size_t lanes = hn::Lanes(tag);
  const auto bounds = hn::Set(tag, bound);
  size_t count = 0;
  size_t i = 0;
  for (; i + lanes <= values.size(); i += lanes) {
    const auto vector = hn::LoadU(tag, &values[i]);
    count += hn::CountTrue(tag, OrEqual ? vector >= bounds : vector > bounds);
  }
  for (; i < values.size(); ++i) count += (OrEqual ? values[i] >= bound : values[i] > bound) ? 1 : 0;
  return count;
}

int64_t classes_ranked_above(std::span<const float> outputs, size_t label) {
  return static_cast<int64_t>(count_larger<false>(outputs.first(label), outputs[label]) +
                              count_larger<true>(outputs.subspan(label + 1), outputs[label]));
}

}  // namespace convoy::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace convoy {

HWY_EXPORT(first_largest);
HWY_EXPORT(classes_ranked_above);

std::optional<size_t> first_largest(std::span<const float> outputs) {
  return HWY_DYNAMIC_DISPATCH(first_largest)(outputs);
}

int64_t classes_ranked_above(std::span<const float> outputs, size_t label) {
  return HWY_DYNAMIC_DISPATCH(classes_ranked_above)(outputs, label);
}

}  // namespace convoy
#endif
