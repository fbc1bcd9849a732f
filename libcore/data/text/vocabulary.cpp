#include "data/text/vocabulary.h"

#include <algorithm>
#include <bit>

#include "base/error.h"
#include "base/hash.h"

namespace convoy {

Vocabulary::Vocabulary(size_t capacity) : slots_(std::bit_ceil(2 * capacity + 1)) {}

size_t Vocabulary::slot_of(std::string_view token, uint64_t hash) const {
  const size_t mask = slots_.size() - 1;
  for (size_t index = hash & mask;; index = (index + 1) & mask) {
    const Slot& slot = slots_[index];
    if (slot.id == kEmpty || (slot.hash_tag == hash >> 32 && token_of(slot) == token)) return index;
  }
}

void Vocabulary::add(std::string_view token, uint32_t id) {
  ensure(size_ + 1 < slots_.size(), "a vocabulary has room for its tokens");
  const uint64_t hash = hash_bytes(bytes_of(token));
  Slot& slot = slots_[slot_of(token, hash)];
  if (slot.id == kEmpty) ++size_;
  slot = {id, static_cast<uint32_t>(hash >> 32), static_cast<uint32_t>(text_.size()),
          static_cast<uint32_t>(token.size())};
  text_ += token;
  longest_token_bytes_ = std::max(longest_token_bytes_, token.size());
}

std::optional<uint32_t> Vocabulary::find(std::string_view token) const {
  const uint32_t id = slots_[slot_of(token, hash_bytes(bytes_of(token)))].id;
  return id == kEmpty ? std::nullopt : std::optional(id);
}

int64_t Vocabulary::id_count() const {
  int64_t count = 0;
  for (const Slot& slot : slots_) {
    if (slot.id != kEmpty) count = std::max(count, int64_t{slot.id} + 1);
  }
  return count;
}

uint64_t Vocabulary::hash() const {
  uint64_t sum = 0;
  for (const Slot& slot : slots_) {
    if (slot.id != kEmpty) sum += hash_bytes(bytes_of_value(slot.id), hash_bytes(bytes_of(token_of(slot))));
  }
  return sum;
}

}  // namespace convoy
