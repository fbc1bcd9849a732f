#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <vector>

namespace convoy {

/// Remembers the ids of short words, in 4 MiB. A word has one possible entry, and evicts the word that was there.
class WordCache {
 public:
  /// Appends the ids of `word`, which must not be empty. If they are not cached, `encode()` must append them.
  template <typename Encode>
  void append_ids(std::string_view word, std::vector<uint32_t>& ids, const Encode& encode) {
    if (word.size() >= sizeof(Key)) return encode();
    const Key key = key_of(word);
    Entry& entry = entries_[index_of(key)];
    if (((entry.key[0] ^ key[0]) | (entry.key[1] ^ key[1]) | (entry.key[2] ^ key[2]) | (entry.key[3] ^ key[3])) == 0) {
      for (uint32_t i = 0; i < entry.count; ++i) ids.push_back(entry.ids[i]);
      return;
    }
    const size_t first = ids.size();
    encode();
    if (ids.size() - first > entry.ids.size()) return;
    entry.key = key;
    entry.count = ids.size() - first;
    std::copy(ids.begin() + first, ids.end(), entry.ids.begin());
  }

 private:
  static constexpr int kIndexBits = 16;

  /// A word's bytes, with its size in the last byte.
  using Key = std::array<uint64_t, 4>;

  struct alignas(64) Entry {
    Key key{};
    uint32_t count = 0;
    std::array<uint32_t, 7> ids{};
  };

  static Key key_of(std::string_view word) {
    Key key{};
    std::memcpy(key.data(), word.data(), word.size());
    key[3] |= uint64_t{word.size()} << 56;
    return key;
  }

  static size_t index_of(const Key& key) {
    uint64_t hash = 0;
    for (const uint64_t part : key) hash = (hash ^ (hash >> 29) ^ part) * 0x9e3779b97f4a7c15;
    return hash >> (64 - kIndexBits);
  }

  std::vector<Entry> entries_ = std::vector<Entry>(size_t{1} << kIndexBits);
};

}  // namespace convoy
