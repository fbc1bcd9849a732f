#pragma once

#include <cstdint>
#include <vector>

#include "data/loading/sample_order.h"

namespace convoy {

/// A count and a checksum of the samples that were used. Checksums can be added in any order, and those of different
/// samples almost certainly differ.
struct SampleChecksum {
  int64_t count = 0;
  uint64_t checksum = 0;

  void add(const SampleAddress& sample) { *this += {1, RandomKey(sample.block).bits(sample.index)}; }

  void operator+=(const SampleChecksum& other) {
    count += other.count;
    checksum += other.checksum;
  }
  bool operator==(const SampleChecksum&) const = default;
};

/// The checksum of using each sample in the blocks of `range` exactly once.
inline SampleChecksum checksum_of_blocks(const std::vector<BlockEntry>& blocks, Range range) {
  SampleChecksum checksum;
  for (int64_t block = range.begin; block < range.end; ++block) {
    for (int64_t index = 0; index < blocks[block].samples; ++index) checksum.add({.block = block, .index = index});
  }
  return checksum;
}

}  // namespace convoy
