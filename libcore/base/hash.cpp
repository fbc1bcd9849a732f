#include "base/hash.h"

#include <fmt/format.h>
#include <xxhash.h>

namespace convoy {

uint64_t hash_bytes(ByteView bytes, uint64_t seed) { return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed); }

Hasher::Hasher() : state_(XXH3_createState(), [](void* state) { XXH3_freeState(static_cast<XXH3_state_t*>(state)); }) {
  if (!state_) throw std::bad_alloc();
  XXH3_64bits_reset(static_cast<XXH3_state_t*>(state_.get()));
}

void Hasher::add(ByteView bytes) {
  XXH3_64bits_update(static_cast<XXH3_state_t*>(state_.get()), bytes.data(), bytes.size());
}

uint64_t Hasher::hash() const { return XXH3_64bits_digest(static_cast<const XXH3_state_t*>(state_.get())); }

std::string hash_text(uint64_t hash) { return fmt::format("{:016x}", hash); }

}  // namespace convoy
