#pragma once

#include <cstdint>
#include <vector>

#include "data/loading/sample_order.h"

namespace convoy {

/// Which samples were used, in a form that adds up in any order. Ledgers of different samples are all but sure to
/// differ.
struct SampleLedger {
  int64_t count = 0;
  uint64_t checksum = 0;

  void add(const SampleAddress& sample) { *this += {1, RandomKey(sample.block).bits(sample.index)}; }

  void operator+=(const SampleLedger& other) {
    count += other.count;
    checksum += other.checksum;
  }
  bool operator==(const SampleLedger&) const = default;
};

/// Of every sample in a range of the blocks, once.
inline SampleLedger ledger_of_blocks(const std::vector<BlockEntry>& blocks, Range range) {
  SampleLedger ledger;
  for (int64_t block = range.begin; block < range.end; ++block) {
    for (int64_t index = 0; index < blocks[block].samples; ++index) ledger.add({.block = block, .index = index});
  }
  return ledger;
}

}  // namespace convoy
