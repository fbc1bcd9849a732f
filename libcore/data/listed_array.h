#pragma once

#include "data/schema.h"

// An array that is mostly zeros is stored as a list: rising uint32 places, and then the values there, in its own type.

namespace convoy {

struct ListedArray {
  ByteView input;
  DType dtype;

  int64_t size() const { return std::ssize(input) / (4 + size_of(dtype)); }
  uint32_t place(int64_t entry) const { return load<uint32_t>(input.data() + 4 * entry); }
  const std::byte* values() const { return input.data() + 4 * size(); }
};

/// A list is always shorter than the whole array, and is known by that.
inline bool is_listed(const Schema& schema, ByteView input) {
  return schema.has_lists && std::ssize(input) < schema.input_bytes();
}

bool is_sound_list(const Schema& schema, ByteView input);

/// Makes `list` of a whole array, and returns true, if that takes at most a quarter of the room.
bool list_if_sparse(ByteView whole, DType dtype, Bytes& list);

/// The whole array of a list of any length, in `spare`.
ByteView expand_list(const Schema& schema, ByteView input, Bytes& spare);

/// `input` itself, or if that is a list, the whole array in `spare`.
ByteView whole_input(const Schema& schema, ByteView input, Bytes& spare);

}  // namespace convoy
