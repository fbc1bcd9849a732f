#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "data/text/tokenizer_spec.h"

namespace convoy {

/// Whether a byte-level vocabulary has a token for each byte, and so never needs an unknown token.
bool has_every_byte(const Vocabulary& vocabulary);

/// Byte-pair encoding over a word's bytes, as in GPT-2. It is thread-safe.
class ByteLevelBpe {
 public:
  /// A token in a word's linked list. The links are indices.
  struct Symbol {
    uint32_t id;
    uint32_t previous;
    uint32_t next;
    uint32_t rank;  ///< of the merge with the next symbol
  };

  struct Buffers {
    std::string spelling;
    std::vector<Symbol> symbols;
    std::vector<uint64_t> queue;  ///< a heap of possible merges: the rank in the high half, the index in the low
  };

  /// `spec` must outlive this object.
  explicit ByteLevelBpe(const SubwordSpec& spec);

  /// Appends the ids of `word`, in O(n log n) time.
  void encode(std::string_view word, Buffers& buffers, std::vector<uint32_t>& ids) const;

 private:
  static constexpr uint32_t kNone = UINT32_MAX;

  struct RankSlot {
    uint32_t left = kNone;
    uint32_t right = kNone;
    uint32_t rank = kNone;
  };

  /// The index in ranks_ of a pair, or of the empty slot where it belongs.
  size_t slot_of(uint32_t left, uint32_t right) const;

  void list_bytes(std::string_view word, std::vector<Symbol>& symbols) const;
  void merge_symbols(std::vector<Symbol>& symbols, std::vector<uint64_t>& queue) const;

  const SubwordSpec* spec_;
  std::array<std::optional<uint32_t>, 256> byte_ids_;
  std::vector<RankSlot> ranks_;  ///< a hash table
};

}  // namespace convoy
