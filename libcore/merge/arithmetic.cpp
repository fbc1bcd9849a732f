#include "merge/arithmetic.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/bytes.h"
#include "base/vector_clones.h"

namespace convoy {
namespace {

constexpr size_t kDecodedValues = 512;  // few enough to stay in the L1 cache

template <typename Stored>
void add_stored(const std::byte* source, double weight, std::span<double> sums) {
  for (size_t i = 0; i < sums.size(); ++i) sums[i] += weight * load<Stored>(source + i * sizeof(Stored));
}

}  // namespace

CONVOY_VECTOR_CLONES void add_weighted(DType dtype, const std::byte* source, double weight, std::span<double> sums) {
  if (dtype == DType::F64) return add_stored<double>(source, weight, sums);
  if (dtype == DType::F32) return add_stored<float>(source, weight, sums);
  std::array<float, kDecodedValues> decoded{};
  for (size_t first = 0; first < sums.size(); first += kDecodedValues) {
    const std::span<float> values = std::span(decoded).first(std::min(kDecodedValues, sums.size() - first));
    decode_values(dtype, source + first * size_of(dtype), values);
    add_stored<float>(std::as_bytes(values).data(), weight, sums.subspan(first, values.size()));
  }
}

double overflow_limit(DType dtype) {
  switch (dtype) {
    case DType::F16: return 0x1.ffep15;
    case DType::BF16: return 0x1.ffp127;
    case DType::F32: return 0x1.ffffffp127;
    default: return HUGE_VAL;
  }
}

CONVOY_VECTOR_CLONES bool divide_within(std::span<double> sums, double divisor, double limit) {
  int64_t within = 0;
  for (double& sum : sums) {
    sum /= divisor;
    within += std::abs(sum) < limit ? 1 : 0;
  }
  return within == std::ssize(sums);
}

}  // namespace convoy
