#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "base/dtype.h"
#include "base/error.h"
#include "base/shape.h"

namespace convoy {

constexpr int64_t kMaxTextLength = int64_t{1} << 16;
constexpr int kMaxRecordDepth = 16;

/// What stored numbers stand for, as the CF conventions define it. `missing`, `least` and `most` are in stored units.
struct ValueCoding {
  std::vector<double> missing;
  double least = -std::numeric_limits<double>::infinity();  ///< values outside [least, most] are missing too
  double most = std::numeric_limits<double>::infinity();
  double scale = 1;
  double offset = 0;

  bool is_packed() const { return scale != 1 || offset != 0; }
};

/// One tick of a datetime64: some months, or else `seconds` / `divisor` seconds.
struct DateUnit {
  int64_t months = 0;
  int64_t seconds = 1;
  int64_t divisor = 1;
};

struct RecordField;

/// A number, a string, a date or a record, as an array stores it.
struct ElementType {
  DType dtype = DType::U8;  ///< for text, the type of one character: U8 or U32
  int64_t text_length = 0;  ///< characters in each element; 0 for numbers
  bool big_endian = false;
  bool long_double = false;                    ///< the file has this machine's long doubles, which are read as F64
  std::map<int64_t, std::string> value_names;  ///< the names of an enumeration's values
  std::optional<ValueCoding> coding;
  std::optional<DateUnit> date_unit;
  std::vector<RecordField> fields;
  int64_t record_bytes = 0;  ///< with any padding; 0 unless it is a record

  bool is_record() const { return record_bytes > 0; }
  bool is_number() const { return text_length == 0 && !date_unit && !is_record(); }

  /// The size of one number or character in the file.
  int64_t unit_bytes() const { return long_double ? int64_t{sizeof(long double)} : size_of(dtype); }
  int64_t element_bytes() const {
    return is_record() ? record_bytes : unit_bytes() * (text_length > 0 ? text_length : 1);
  }
};

struct RecordField {
  std::string name;
  int64_t offset = 0;
  Shape shape;  ///< empty unless the field is a subarray
  ElementType type;
  std::optional<Error> problem;  ///< why the field cannot be read; names no file
};

/// The type that NumPy spells as `code`, such as "<f4" or "<M8[ns]". Throws Error if convoy does not read that type.
ElementType numpy_type(std::string_view code);

/// Converts elements in place to native byte order, and long doubles to doubles. decode_numbers() and element_text()
/// take elements in this form.
ByteView make_native(const ElementType& type, std::span<std::byte> elements);

/// Unpacks numbers by the type's ValueCoding. Missing values become NaN.
void decode_numbers(const ElementType& type, const std::byte* elements, std::span<double> numbers);

/// One element as trimmed UTF-8, or empty if it is missing. Byte strings are in `encoding`. Throws an Error that names
/// no file for invalid text and for a date outside the years 1 to 9999.
std::string element_text(const ElementType& type, const std::byte* element, const std::string& encoding);

/// Throws Error, naming the array, unless its elements are numbers.
void check_holds_numbers(const ElementType& type, const std::string& name);

}  // namespace convoy
