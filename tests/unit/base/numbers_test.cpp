#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "base/dtype.h"
#include "base/hash.h"
#include "base/random.h"
#include "base/shape.h"
#include "support/errors.h"

namespace convoy {
namespace {

/// IEEE 754's definition, apart from the code under test.
struct ShortFormat {
  DType dtype;
  int fraction_bits;
  int bias;
  int infinity;

  /// Gives infinity's pattern the next power of two, which is where rounding takes it to be.
  double magnitude(int bits) const {
    const int exponent = bits >> fraction_bits;
    const double fraction = (bits % (1 << fraction_bits)) / std::pow(2.0, fraction_bits);
    return exponent == 0 ? fraction * std::pow(2.0, 1 - bias) : (1 + fraction) * std::pow(2.0, exponent - bias);
  }

  template <typename Value>
  Value decode(uint16_t bits) const {
    Value value = 0;
    decode_values(dtype, bytes_of_value(bits).data(), std::span(&value, 1));
    return value;
  }

  int encode(double value) const {
    std::array<std::byte, 2> bytes{};
    encode_values(std::span<const double>(&value, 1), dtype, bytes.data());
    return load<uint16_t>(bytes.data());
  }
};

constexpr std::array<ShortFormat, 2> kShortFormats{{{DType::F16, 10, 15, 0x7c00}, {DType::BF16, 7, 127, 0x7f80}}};

TEST(ShortFloats, FloatsRoundAsDoublesDo) {
  std::vector<float> values;
  for (uint32_t high = 0; high < 65536; ++high) {
    for (const uint32_t low : {0U, 1U, 0x1000U, 0x7fffU, 0x8000U, 0x8001U, 0xffffU})
      values.push_back(std::bit_cast<float>(high << 16 | low));
  }
  for (const ShortFormat& format : kShortFormats) {
    std::vector<uint16_t> encoded(values.size());
    encode_values(values, format.dtype, reinterpret_cast<std::byte*>(encoded.data()));
    for (size_t i = 0; i < values.size(); ++i) {
      if (std::isnan(values[i])) {
        ASSERT_GT(encoded[i] & 0x7fff, format.infinity) << i;
      } else {
        ASSERT_EQ(encoded[i], format.encode(values[i])) << values[i];
      }
    }
  }
}

TEST(ShortFloats, EveryPatternDecodesToItsDefinitionAndBack) {
  for (const ShortFormat& format : kShortFormats) {
    for (int bits = 0; bits < 65536; ++bits) {
      const int rest = bits & 0x7fff;
      const auto value = format.decode<double>(bits);
      if (rest > format.infinity) {
        ASSERT_TRUE(std::isnan(value)) << bits;
        ASSERT_GT(format.encode(value) & 0x7fff, format.infinity) << bits;
        continue;
      }
      ASSERT_EQ(std::abs(value), rest == format.infinity ? HUGE_VAL : format.magnitude(rest)) << bits;
      ASSERT_EQ(std::signbit(value), bits != rest) << bits;
      ASSERT_EQ(format.decode<float>(bits), value) << bits;
      ASSERT_EQ(format.encode(value), bits);
    }
  }
}

// One double either side of a tie also catches rounding twice, by way of float.
TEST(ShortFloats, RoundToTheNearestWithTiesToEven) {
  for (const ShortFormat& format : kShortFormats) {
    for (int below = 0; below < format.infinity; ++below) {
      const double tie = (format.magnitude(below) + format.magnitude(below + 1)) / 2;
      ASSERT_EQ(format.encode(std::nextafter(tie, 0.0)), below);
      ASSERT_EQ(format.encode(tie), below + below % 2);
      ASSERT_EQ(format.encode(std::nextafter(tie, HUGE_VAL)), below + 1);
    }
    EXPECT_EQ(format.encode(-1e308), 0x8000 + format.infinity);
    EXPECT_EQ(format.encode(5e-324), 0);
  }
}

TEST(DTypes, IntegersDecodeWithTheirWidthAndSignAtAnyAlignment) {
  const Bytes ones(9, std::byte{0xff});
  const std::map<std::string, double> expected{{"uint8", 255},     {"int8", -1},           {"uint16", 65535},
                                               {"int16", -1},      {"uint32", 4294967295}, {"int32", -1},
                                               {"uint64", 0x1p64}, {"int64", -1}};
  for (const auto& [name, number] : expected) {
    const DType dtype = dtype_named(name).value_or(DType::F32);
    double value = 0;
    decode_values(dtype, ones.data() + 1, std::span(&value, 1));
    EXPECT_EQ(value, number) << name;
    EXPECT_EQ(dtype_name(dtype), name);
    EXPECT_FALSE(is_floating(dtype));
  }
}

// Files depend on these values: a failure here means a new format version, not a new expectation.
TEST(Random, DrawsNeverChange) {
  EXPECT_EQ(mix64(0x9e3779b97f4a7c15), 0xe220a8397b1dcdaf);  // SplitMix64's first output from seed 0
  EXPECT_EQ(mix32(1), 0x514e28b7U);
  const RandomKey key(42);
  EXPECT_EQ(key.bits(0), 0x57e1faba65107204U);
  EXPECT_EQ(key.with(7).bits(1), 0x5080e1e5cb29b2adU);
  EXPECT_EQ(key.with("dropout").bits(2), 0x08fbb5dad7b46e81U);
  EXPECT_EQ(key.bits32(3), 0xb437c5b1);
  EXPECT_EQ(key.uniform(4), 0x1.5a94b320c5fa2p-1);

  const std::array<int64_t, 10> order{8, 1, 5, 3, 9, 2, 7, 4, 6, 0};
  for (int i = 0; i < 10; ++i) EXPECT_EQ(Permutation(10, key)(i), order[i]);
  EXPECT_EQ(Permutation(1281167, key)(1000000), 202654);
}

TEST(Permutation, IsABijectionAtEverySize) {
  for (const int64_t size : {1, 2, 3, 7, 100, 255, 256, 257, 511, 512, 513, 4097, 60000}) {
    const Permutation permutation(size, RandomKey(size));
    std::vector<int> visits(size);
    for (int64_t i = 0; i < size; ++i) ++visits.at(permutation(i));
    EXPECT_EQ(std::count(visits.begin(), visits.end(), 1), size);
  }
}

double chi_squared(const std::map<int64_t, int>& counts, double expected) {
  double sum = 0;
  for (const auto& [cell, count] : counts) sum += (count - expected) * (count - expected) / expected;
  return sum;
}

TEST(Permutation, ReachesEveryOrderOfFourEvenly) {
  std::map<int64_t, int> counts;
  for (uint64_t seed = 0; seed < 12000; ++seed) {
    const Permutation permutation(4, RandomKey(seed));
    ++counts[permutation(0) * 16 + permutation(1) * 4 + permutation(2)];
  }
  EXPECT_EQ(counts.size(), 24U);
  EXPECT_LT(chi_squared(counts, 500), 50);  // p = 0.001 at 23 degrees of freedom
}

TEST(Permutation, SendsNeighboursToUnrelatedPlaces) {
  const Permutation permutation(50000, RandomKey(1));
  std::map<int64_t, int> counts;
  for (int64_t i = 0; i < 50000; i += 2) ++counts[permutation(i) / 5000 * 10 + permutation(i + 1) / 5000];
  EXPECT_EQ(counts.size(), 100U);
  EXPECT_LT(chi_squared(counts, 250), 149);  // p = 0.001 at 99 degrees of freedom
}

TEST(Hash, IsXxh3WholeOrInPieces) {
  EXPECT_EQ(hash_text(hash_bytes({})), "2d06800538d394c2");
  EXPECT_EQ(hash_text(1), "0000000000000001");
  Bytes bytes;
  for (uint64_t i = 0; i < 500; ++i) append_value(bytes, mix64(i));
  Hasher hasher;
  hasher.add(ByteView(bytes).first(333));
  hasher.add(ByteView(bytes).subspan(333));
  EXPECT_EQ(hasher.hash(), hash_bytes(bytes));
}

TEST(Range, PartsTileItEvenlyOnTheGrain) {
  const RandomKey key(1);
  for (uint64_t trial = 0; trial < 2000; ++trial) {
    const auto draw = [&](int which, int limit) { return static_cast<int64_t>(key.with(trial).bits(which) % limit); };
    const Range whole{draw(0, 50), draw(0, 50) + draw(1, 100)};
    const int64_t parts = 1 + draw(2, 12);
    const int64_t grain = 1 + draw(3, 9);
    int64_t next = whole.begin;
    for (int64_t i = 0; i < parts; ++i) {
      const Range part = whole.part(i, parts, grain);
      ASSERT_EQ(part.begin, next);
      ASSERT_GE(part.end, part.begin);
      ASSERT_TRUE(part.empty() || (part.begin - whole.begin) % grain == 0);
      ASSERT_LE(std::abs(ceil_div(part.size(), grain) - ceil_div(whole.part(0, parts, grain).size(), grain)), 1);
      next = part.end;
    }
    ASSERT_EQ(next, whole.end);
  }
}

TEST(Shape, CountsRefuseToOverflow) {
  EXPECT_EQ(element_count({}), 1);
  EXPECT_EQ(element_count({3, 0, 5}), 0);
  EXPECT_EQ(element_count({1 << 24, 1 << 24}), kMaxElements);
  EXPECT_TRUE(fails_with("[2, -1]", [] { element_count({2, -1}); }));
  EXPECT_TRUE(fails_with("impossibly large", [] { element_count({int64_t{1} << 32, int64_t{1} << 32}); }));
}

}  // namespace
}  // namespace convoy
