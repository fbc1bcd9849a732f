#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/dtype.h"
#include "base/shape.h"
#include "ingest/input_stream.h"

namespace convoy {

constexpr int64_t kMaxTextLength = int64_t{1} << 16;

/// What an array file says about the values that follow its header.
struct ArrayHeader {
  Shape shape;
  DType dtype = DType::U8;  ///< for text, of one character: U8 or U32
  int64_t text_length = 0;  ///< characters in each element; 0 for numbers
  bool big_endian = false;
  bool fortran_order = false;
  bool long_double = false;                    ///< the file has this machine's long doubles, which are read as F64
  std::map<int64_t, std::string> value_names;  ///< of an enumeration

  /// Of one number or character in the file.
  int64_t unit_bytes() const { return long_double ? int64_t{sizeof(long double)} : size_of(dtype); }
  int64_t element_bytes() const { return unit_bytes() * (text_length > 0 ? text_length : 1); }
};

bool starts_like_npy(std::string_view start);
bool starts_like_idx(std::string_view start);

/// Each reads the header if `stream` starts with one of its format, and otherwise reads nothing.
std::optional<ArrayHeader> read_npy_header(InputStream& stream);
std::optional<ArrayHeader> read_idx_header(InputStream& stream);
std::optional<ArrayHeader> read_array_header(InputStream& stream);  ///< of either

}  // namespace convoy
