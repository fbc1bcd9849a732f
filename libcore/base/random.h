#pragma once

#include <cstdint>
#include <string_view>

// Counter-based random numbers: a draw is a pure function of a key and a counter, so it cannot depend on the rank or
// thread that asks. Shards, sample orders and initial weights are built from these functions, so they must not change.

namespace convoy {

/// A bijection of 64-bit words in which every input bit affects every output bit (the SplitMix64 finaliser).
constexpr uint64_t mix64(uint64_t word) {
  word = (word ^ (word >> 30)) * 0xbf58476d1ce4e5b9;
  word = (word ^ (word >> 27)) * 0x94d049bb133111eb;
  return word ^ (word >> 31);
}

/// Like mix64(), for 32-bit words (the MurmurHash3 finaliser).
constexpr uint32_t mix32(uint32_t word) {
  word = (word ^ (word >> 16)) * 0x85ebca6b;
  word = (word ^ (word >> 13)) * 0xc2b2ae35;
  return word ^ (word >> 16);
}

/// Names one stream of random numbers. Derive a key for each use: `RandomKey(seed).with("dropout").with(position)`.
class RandomKey {
 public:
  constexpr RandomKey() = default;
  constexpr explicit RandomKey(uint64_t seed) : state_(mix64(seed + kStep)) {}

  constexpr RandomKey with(uint64_t number) const { return RandomKey(bits(number)); }

  constexpr RandomKey with(std::string_view name) const {
    RandomKey key = with(name.size());
    for (const char letter : name) key = key.with(static_cast<unsigned char>(letter));
    return key;
  }

  /// 64 random bits. Different counters give different results.
  constexpr uint64_t bits(uint64_t counter) const { return mix64(state_ + (counter + 1) * kStep); }

  /// 32 random bits, computed in 32-bit arithmetic alone so that a loop over counters vectorises.
  constexpr uint32_t bits32(uint32_t counter) const {
    return mix32(mix32(counter + static_cast<uint32_t>(state_)) ^ static_cast<uint32_t>(state_ >> 32));
  }

  /// A uniform draw from [0, 1).
  constexpr double uniform(uint64_t counter) const { return static_cast<double>(bits(counter) >> 11) * 0x1p-53; }

 private:
  static constexpr uint64_t kStep = 0x9e3779b97f4a7c15;
  uint64_t state_ = 0;
};

/// A random permutation of [0, size) that is computed, not stored. It is a Feistel cipher over a power of two, applied
/// again until the result is in range (cycle walking).
class Permutation {
 public:
  Permutation(int64_t size, RandomKey key);

  int64_t operator()(int64_t index) const;

 private:
  uint64_t size_;
  int bits_;
  RandomKey key_;
};

}  // namespace convoy
