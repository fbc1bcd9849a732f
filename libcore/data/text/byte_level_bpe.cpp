#include "data/text/byte_level_bpe.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <functional>

#include "base/error.h"
#include "base/text.h"
#include "data/text/characters.h"

namespace convoy {
namespace {

/// The character that stands for each byte in a vocabulary.
const std::array<std::string, 256>& byte_spellings() {
  static const std::array<std::string, 256> spellings = [] {
    // A byte that is visible in Latin-1 stands for itself. The others take the code points from 256 on.
    std::array<std::string, 256> table;
    int32_t next_stand_in = 256;
    for (int32_t byte = 0; byte < 256; ++byte) {
      const bool is_visible = (byte > ' ' && byte < 0x7f) || (byte > 0xa0 && byte != 0xad);
      append_character(is_visible ? byte : next_stand_in++, table[byte]);
    }
    return table;
  }();
  return spellings;
}

}  // namespace

bool has_every_byte(const Vocabulary& vocabulary) {
  return std::ranges::all_of(byte_spellings(),
                             [&](const std::string& byte) { return vocabulary.find(byte).has_value(); });
}

ByteLevelBpe::ByteLevelBpe(const SubwordSpec& spec) : spec_(&spec), ranks_(std::bit_ceil(2 * spec.merges.size() + 1)) {
  for (size_t byte = 0; byte < 256; ++byte) byte_ids_[byte] = spec.vocabulary.find(byte_spellings()[byte]);
  for (uint32_t rank = 0; rank < spec.merges.size(); ++rank) {
    const BpeMerge& merge = spec.merges[rank];
    ranks_[slot_of(merge.left, merge.right)] = {merge.left, merge.right, rank};
  }
}

size_t ByteLevelBpe::slot_of(uint32_t left, uint32_t right) const {
  const size_t mask = ranks_.size() - 1;
  const uint64_t hash = (uint64_t{left} * kMaxVocabularySize + right) * 0x9e3779b97f4a7c15;
  for (size_t index = (hash >> 38) & mask;; index = (index + 1) & mask) {
    const RankSlot& slot = ranks_[index];
    if (slot.rank == kNone || (slot.left == left && slot.right == right)) return index;
  }
}

void ByteLevelBpe::list_bytes(std::string_view word, std::vector<Symbol>& symbols) const {
  symbols.clear();
  symbols.reserve(word.size());
  bool follows_unknown = false;
  for (const char byte : word) {
    const std::optional<uint32_t>& known = byte_ids_[static_cast<uint8_t>(byte)];
    // Without an unknown token, `tokenizers` drops a byte that the vocabulary lacks.
    const std::optional<uint32_t>& id = known ? known : spec_->unknown;
    const bool is_fused = !known && follows_unknown && spec_->fuse_unknown;
    follows_unknown = !known;
    const auto index = static_cast<uint32_t>(symbols.size());
    if (id && !is_fused) symbols.push_back({*id, index == 0 ? kNone : index - 1, index + 1, kNone});
  }
  if (!symbols.empty()) symbols.back().next = kNone;
}

void ByteLevelBpe::merge_symbols(std::vector<Symbol>& symbols, std::vector<uint64_t>& queue) const {
  const auto offer = [&](uint32_t index) {
    Symbol& symbol = symbols[index];
    symbol.rank = symbol.next == kNone ? kNone : ranks_[slot_of(symbol.id, symbols[symbol.next].id)].rank;
    if (symbol.rank == kNone) return;
    queue.push_back(uint64_t{symbol.rank} << 32 | index);
    std::ranges::push_heap(queue, std::greater{});
  };
  queue.clear();
  for (uint32_t index = 0; index < symbols.size(); ++index) offer(index);

  while (!queue.empty()) {
    std::ranges::pop_heap(queue, std::greater{});
    const auto rank = static_cast<uint32_t>(queue.back() >> 32);
    const auto index = static_cast<uint32_t>(queue.back());
    queue.pop_back();
    Symbol& symbol = symbols[index];
    if (symbol.rank != rank) continue;  // an earlier merge took one of the pair

    Symbol& absorbed = symbols[symbol.next];
    absorbed.rank = kNone;
    symbol.id = spec_->merges[rank].merged;
    symbol.next = absorbed.next;
    if (symbol.next != kNone) symbols[symbol.next].previous = index;
    offer(index);
    if (symbol.previous != kNone) offer(symbol.previous);
  }
}

void ByteLevelBpe::encode(std::string_view word, Buffers& buffers, std::vector<uint32_t>& ids) const {
  // Merging takes up to 40 bytes of memory for each byte of a word.
  constexpr int64_t kMaxWordBytes = 128'000'000;
  if (std::ssize(word) > kMaxWordBytes) {
    throw Error(fmt::format("the word {} is over the limit of {}", in_quotes(word), bytes_text(kMaxWordBytes)),
                "check that the input is text");
  }
  if (spec_->ignore_merges && word.size() <= spec_->vocabulary.longest_token_bytes()) {
    buffers.spelling.clear();
    for (const char byte : word) buffers.spelling += byte_spellings()[static_cast<uint8_t>(byte)];
    if (const std::optional<uint32_t> id = spec_->vocabulary.find(buffers.spelling)) return ids.push_back(*id);
  }
  list_bytes(word, buffers.symbols);
  if (buffers.symbols.empty()) return;
  merge_symbols(buffers.symbols, buffers.queue);
  for (uint32_t index = 0; index != kNone; index = buffers.symbols[index].next)
    ids.push_back(buffers.symbols[index].id);
}

}  // namespace convoy
