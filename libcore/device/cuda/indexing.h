#pragma once

#include <vector>

#include "base/anywhere.h"
#include "device/cuda/extent.h"
#include "graph/signature.h"

// Helpers that map a thread's index to an offset in a tensor.

namespace convoy::cuda {

/// Divides numbers up to kMostValues by a multiplication and a shift, where a GPU would take some 20 instructions.
class Divisor {
 public:
  Divisor() = default;

  explicit Divisor(int64_t value) : value_(narrow_count(value)) {
    while ((uint64_t{1} << (shift_ - kDividendBits)) < value_) ++shift_;
    // Rounding the reciprocal up adds less than 1 / value to a quotient, which cannot reach the next whole number.
    reciprocal_ = static_cast<Index>(((uint64_t{1} << shift_) + value_ - 1) / value_);
  }

  CONVOY_ANYWHERE Index value() const { return value_; }

  CONVOY_ANYWHERE friend Index operator/(Index number, const Divisor& by) {
    return static_cast<Index>((uint64_t{number} * by.reciprocal_) >> by.shift_);
  }
  CONVOY_ANYWHERE friend Index operator%(Index number, const Divisor& by) { return number - number / by * by.value_; }

 private:
  static constexpr Index kDividendBits = 31;

  Index value_ = 1;
  Index reciprocal_ = Index{1} << kDividendBits;
  Index shift_ = kDividendBits;
};

/// The sample's axis at this nesting level in memory. Level 0, the innermost, is the channels; level 1 is the last
/// axis.
inline size_t axis_at_level(const Shape& shape, size_t level) { return level == 0 ? 0 : shape.size() - level; }

/// The stride in memory of each axis. An axis of size 1 gets the stride 0, so that it broadcasts.
inline std::vector<int64_t> strides_of(const Shape& shape) {
  std::vector<int64_t> strides(shape.size());
  int64_t stride = 1;
  for (size_t level = 0; level < shape.size(); ++level) {
    const size_t axis = axis_at_level(shape, level);
    strides[axis] = shape[axis] == 1 ? 0 : stride;
    stride *= shape[axis];
  }
  return strides;
}

/// Maps an offset in a batch of `shape` to the offset in another tensor, which has the given strides along its axes.
class StridedView {
 public:
  StridedView(const Shape& shape, const std::vector<int64_t>& strides, int64_t sample_stride)
      : sample_stride_(narrow_count(sample_stride)) {
    for (size_t level = 0; level < shape.size(); ++level) {
      sizes_[level] = Divisor(shape[axis_at_level(shape, level)]);
      strides_[level] = narrow_count(strides[axis_at_level(shape, level)]);
    }
  }

  /// Maps to a batch of `target`, which broadcasts to `shape`.
  StridedView(const Shape& shape, const Shape& target)
      : StridedView(shape, strides_of(target), element_count(target)) {}

  CONVOY_ANYWHERE Index operator()(Index place) const {
    Index offset = 0;
    for (size_t level = 0; level < kMaxAxes; ++level) {
      offset += place % sizes_[level] * strides_[level];
      place = place / sizes_[level];
    }
    return offset + place * sample_stride_;
  }

 private:
  Divisor sizes_[kMaxAxes];
  Index strides_[kMaxAxes]{};
  Index sample_stride_;
};

}  // namespace convoy::cuda
