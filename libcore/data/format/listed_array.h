#pragma once

#include "data/format/schema.h"

// An array that is mostly zeros is stored as a list: rising uint32 places, and then the values there, in its own type.

namespace convoy {

struct ListedArray {
  ByteView input;
  DType dtype;

  int64_t size() const { return std::ssize(input) / (4 + size_of(dtype)); }
  uint32_t place(int64_t entry) const { return load<uint32_t>(input.data() + 4 * entry); }
  const std::byte* values() const { return input.data() + 4 * size(); }
};

/// How the arrays of one data set are stored: whole, or if its schema has lists, in either form.
struct ArrayStorage {
  explicit ArrayStorage(const Schema& schema)
      : dtype(schema.dtype), values(element_count(schema.shape)), has_lists(schema.has_lists) {}

  /// A list is always shorter than the whole array, and is known by that.
  bool is_list(ByteView input) const { return has_lists && std::ssize(input) < values * size_of(dtype); }

  bool is_sound_list(ByteView input) const;

  /// The whole array of a list of any length, in `spare`.
  ByteView expand(ByteView input, Bytes& spare) const;

  /// `input` itself, or if that is a list, the whole array in `spare`.
  ByteView whole(ByteView input, Bytes& spare) const { return is_list(input) ? expand(input, spare) : input; }

  DType dtype;
  int64_t values;  ///< of a whole array
  bool has_lists;
};

/// Makes `list` of a whole array, and returns true, if that takes at most a quarter of the room.
bool list_if_sparse(ByteView whole, DType dtype, Bytes& list);

}  // namespace convoy
