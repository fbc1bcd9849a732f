#include "comm/allreduce/reduce_buffer.h"

#include <algorithm>
#include <array>

#include "base/vector_clones.h"

namespace convoy {
namespace {

constexpr int64_t kValuesRoundedAtOnce = 1024;
constexpr float kLargestFloat16 = 65504;

/// A value that is not finite stays so, since it must stop the run.
CONVOY_VECTOR_CLONES void clamp_finite(std::span<float> values, float limit) {
  for (float& value : values) value = std::min(std::max(value, -limit), limit) + 0 * value;
}

CONVOY_VECTOR_CLONES void keep_rounded(std::span<const float> rounded, float* values, float* residual) {
  for (size_t i = 0; i < rounded.size(); ++i) {
    residual[i] += values[i] - rounded[i];
    values[i] = rounded[i];
  }
}

/// Cuts `count` values into blocks, and calls `work(offset, block)` with scratch space for each.
template <typename Work>
void in_blocks(int64_t count, const Work& work) {
  std::array<float, kValuesRoundedAtOnce> block;
  for (int64_t first = 0; first < count; first += kValuesRoundedAtOnce)
    work(first, std::span(block).first(std::min(kValuesRoundedAtOnce, count - first)));
}

}  // namespace

CONVOY_VECTOR_CLONES void add_values(float* sums, const float* terms, int64_t count) {
  for (int64_t i = 0; i < count; ++i) sums[i] += terms[i];
}

CONVOY_VECTOR_CLONES void add_values(double* sums, const double* terms, int64_t count) {
  for (int64_t i = 0; i < count; ++i) sums[i] += terms[i];
}

const std::byte* RoundedReduceBuffer::outgoing(Range part, std::byte* spare) {
  in_blocks(part.size(), [&](int64_t offset, std::span<float> block) {
    float* values = &values_[part.begin + offset];
    std::copy_n(values, block.size(), block.begin());
    if (wire_ == DType::F16) clamp_finite(block, kLargestFloat16);
    encode_values(std::span<const float>(block), wire_, spare + 2 * offset);
    decode_values(wire_, spare + 2 * offset, block);
    keep_rounded(block, values, &residual_[part.begin + offset]);
  });
  return spare;
}

void RoundedReduceBuffer::add(Range part, const std::byte* term) {
  in_blocks(part.size(), [&](int64_t offset, std::span<float> block) {
    decode_values(wire_, term + 2 * offset, block);
    add_values(&values_[part.begin + offset], block.data(), std::ssize(block));
  });
}

void RoundedReduceBuffer::take(Range part, const std::byte* sum) {
  decode_values(wire_, sum, values_.subspan(part.begin, part.size()));
}

}  // namespace convoy
