#include "base/random.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace convoy {
namespace {

constexpr int kFeistelRounds = 8;
// A Feistel cipher over few bits reaches only a few permutations, and unevenly.
constexpr int kMinFeistelBits = 8;

}  // namespace

Permutation::Permutation(int64_t size, RandomKey key)
    : size_(static_cast<uint64_t>(size)),
      bits_(std::max(kMinFeistelBits, static_cast<int>(std::bit_width(std::max<uint64_t>(size_, 1) - 1)))),
      key_(key) {}

int64_t Permutation::operator()(int64_t index) const {
  auto word = static_cast<uint64_t>(index);
  do {
    int low_bits = bits_ / 2;
    int high_bits = bits_ - low_bits;
    for (uint64_t round = 0; round < kFeistelRounds; ++round) {
      const uint64_t low = word & ((uint64_t{1} << low_bits) - 1);
      const uint64_t high =
          ((word >> low_bits) ^ key_.bits(low * kFeistelRounds + round)) & ((uint64_t{1} << high_bits) - 1);
      word = low << high_bits | high;
      std::swap(low_bits, high_bits);
    }
  } while (word >= size_);
  return static_cast<int64_t>(word);
}

}  // namespace convoy
