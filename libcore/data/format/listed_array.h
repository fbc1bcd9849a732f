#pragma once

#include "data/format/schema.h"

// An array that is mostly zeros is stored as a list: the increasing uint32 indices of its nonzero values, and then
// those values in the array's own type.

namespace convoy {

struct ListedArray {
  ByteView input;
  DType dtype;

  int64_t size() const { return std::ssize(input) / (4 + size_of(dtype)); }
  uint32_t place(int64_t entry) const { return load<uint32_t>(input.data() + 4 * entry); }
  const std::byte* values() const { return input.data() + 4 * size(); }
};

/// How the arrays of one data set are stored: all dense, or, if InputForm::has_lists, each dense or as a ListedArray.
struct ArrayStorage {
  explicit ArrayStorage(const InputForm& form)
      : dtype(form.dtype), values(element_count(form.shape)), has_lists(form.has_lists) {}

  /// Whether `input` is a ListedArray. Its size tells, since a list is always shorter than the dense array.
  bool is_list(ByteView input) const { return has_lists && std::ssize(input) < values * size_of(dtype); }

  bool is_valid_list(ByteView input) const;

  /// Expands the ListedArray `input`, of any length, to a dense array in `spare`, and returns that array.
  ByteView expand(ByteView input, Bytes& spare) const;

  /// The dense array: `input` itself, or its expansion in `spare` if `input` is a list.
  ByteView whole(ByteView input, Bytes& spare) const { return is_list(input) ? expand(input, spare) : input; }

  DType dtype;
  int64_t values;  ///< the number of elements in a dense array
  bool has_lists;
};

/// Converts the dense array `whole` to a ListedArray in `list`. Returns false, and leaves `list` unusable, if the list
/// would take more than a quarter of the bytes.
bool list_if_sparse(ByteView whole, DType dtype, Bytes& list);

}  // namespace convoy
