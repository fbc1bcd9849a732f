#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace convoy {

/// Numbers hashes in the order that they are first seen. Their low bits must be well mixed.
class HashIndex {
 public:
  size_t add(uint64_t hash) {
    if (2 * hashes_.size() >= slots_.size()) grow();
    uint32_t& slot = slot_of(hash);
    if (slot == kFree) {
      slot = static_cast<uint32_t>(hashes_.size());
      hashes_.push_back(hash);
    }
    return slot;
  }

  size_t size() const { return hashes_.size(); }

  /// Keeps the allocated memory.
  void clear() {
    hashes_.clear();
    std::ranges::fill(slots_, kFree);
  }

 private:
  static constexpr uint32_t kFree = UINT32_MAX;

  uint32_t& slot_of(uint64_t hash) {
    const size_t mask = slots_.size() - 1;
    size_t place = hash & mask;
    while (slots_[place] != kFree && hashes_[slots_[place]] != hash) place = (place + 1) & mask;
    return slots_[place];
  }

  void grow() {
    slots_.assign(std::max<size_t>(64, 2 * slots_.size()), kFree);
    for (size_t i = 0; i < hashes_.size(); ++i) slot_of(hashes_[i]) = static_cast<uint32_t>(i);
  }

  std::vector<uint64_t> hashes_;
  std::vector<uint32_t> slots_;  // open addressing; the size is a power of two
};

}  // namespace convoy
