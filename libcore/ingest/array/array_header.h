#pragma once

#include <optional>
#include <string_view>

#include "ingest/array/element_type.h"
#include "ingest/io/input_stream.h"

namespace convoy {

/// What an array file says about the values that follow its header.
struct ArrayHeader : ElementType {
  Shape shape;
  bool fortran_order = false;

  const ElementType& element() const { return *this; }
};

bool starts_like_npy(std::string_view start);
bool starts_like_idx(std::string_view start);

/// Whether the start of a .npy file says that it is a structured array.
bool starts_like_structured_npy(std::string_view start);

/// Each reads the header if `stream` starts with one in its format, and otherwise consumes nothing.
std::optional<ArrayHeader> read_npy_header(InputStream& stream);
std::optional<ArrayHeader> read_idx_header(InputStream& stream);
std::optional<ArrayHeader> read_array_header(InputStream& stream);  ///< .npy or IDX

}  // namespace convoy
