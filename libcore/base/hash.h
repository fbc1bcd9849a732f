#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "base/bytes.h"

namespace convoy {

/// XXH3, 64 bits. Pass one hash as the `seed` of the next to hash a sequence.
uint64_t hash_bytes(ByteView bytes, uint64_t seed = 0);

/// Computes hash_bytes() incrementally, for data that comes in pieces.
class Hasher {
 public:
  Hasher();

  void add(ByteView bytes);
  uint64_t hash() const;

 private:
  std::unique_ptr<void, void (*)(void*)> state_;
};

/// Formats a hash as sixteen hexadecimal digits.
std::string hash_text(uint64_t hash);

}  // namespace convoy
