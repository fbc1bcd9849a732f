#pragma once

#include <span>

#include "data/format/schema.h"

namespace convoy {

/// The type in which a shard stores the ids of a vocabulary of this size.
inline DType token_dtype(int64_t vocabulary_size) { return vocabulary_size <= (1 << 16) ? DType::U16 : DType::U32; }

/// The stored input of a text: a u32 head, and then the ids of its tokens.
struct TokenRow {
  static constexpr int64_t kHeadBytes = 4;
  static constexpr uint32_t kTruncatedBit = uint32_t{1} << 31;

  ByteView input;
  DType dtype;  ///< from token_dtype()

  int64_t size() const { return (std::ssize(input) - kHeadBytes) / size_of(dtype); }
  uint32_t id(int64_t token) const {
    const std::byte* ids = input.data() + kHeadBytes;
    return dtype == DType::U16 ? load<uint16_t>(ids + 2 * token) : load<uint32_t>(ids + 4 * token);
  }

  /// The number of tokens at the end whose type is 1, as in the second text of a pair.
  int64_t second_size() const { return load<uint32_t>(input.data()) & ~kTruncatedBit; }
  bool is_truncated() const { return (load<uint32_t>(input.data()) & kTruncatedBit) != 0; }

  /// Whether `input` has from 1 to `text.max_length` tokens, all of the vocabulary.
  bool is_valid(const TextForm& text) const {
    if (std::ssize(input) <= kHeadBytes || (std::ssize(input) - kHeadBytes) % size_of(dtype) != 0) return false;
    const int64_t tokens = size();
    uint32_t largest = 0;
    for (int64_t token = 0; token < tokens; ++token) largest = std::max(largest, id(token));
    return tokens <= text.max_length && second_size() <= tokens && largest < text.tokenizer->vocabulary_size;
  }
};

/// Appends the bytes of a TokenRow.
inline void append_token_row(Bytes& bytes, std::span<const uint32_t> ids, DType dtype, size_t second_size = 0,
                             bool is_truncated = false) {
  append_value(bytes, static_cast<uint32_t>(second_size) | (is_truncated ? TokenRow::kTruncatedBit : 0));
  if (dtype == DType::U32) return append(bytes, std::as_bytes(ids));
  const size_t first = bytes.size();
  bytes.resize(first + 2 * ids.size());
  for (size_t i = 0; i < ids.size(); ++i) store(&bytes[first + 2 * i], static_cast<uint16_t>(ids[i]));
}

}  // namespace convoy
