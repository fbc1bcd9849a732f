#pragma once

#include <unordered_map>
#include <vector>

#include "base/function_ref.h"
#include "ingest/array/array_reader.h"

namespace convoy {

/// Reads an array's numbers a row at a time, as a shard stores them: unpacked, and within the range of float32.
class NumberRows {
 public:
  /// Each row has `width` values. With `are_targets`, all types become float64. Otherwise float64, and numbers that are
  /// packed or may be missing, become float32. Throws Error unless the array holds numbers.
  NumberRows(ArrayReader array, int64_t width, bool are_targets);

  /// Gives floats as float64.
  void keep_float64();

  DType dtype() const { return dtype_; }

  /// Valid until the next call. Throws BadSample for a value that is not finite. An input that the array declares
  /// missing is NaN.
  ByteView next();

  /// Of the last row's values.
  int64_t missing() const { return missing_; }

 private:
  void check_doubles();

  ArrayReader array_;
  int64_t width_;
  DType dtype_;
  bool allows_missing_;
  int64_t row_ = 0;
  int64_t missing_ = 0;
  std::vector<float> floats_;
  std::vector<double> doubles_;
};

/// Reads an array's rows of `width` values as names. Each call throws BadSample if its row makes no name.
class NameRows {
 public:
  /// Byte strings are in `encoding`, or else in UTF-8.
  NameRows(ArrayReader array, int64_t width, std::string encoding = {});

  const std::string& name() const { return array_.name(); }

  /// Text, a whole number, its name in an enumeration, or the place of the 1 in a one-hot row.
  std::string next_class();

  /// Text or any numbers, with dashes between those of a row.
  std::string next_id();

 private:
  std::string text_at(const std::byte* element) const;
  std::string class_of(ByteView bytes) const;

  ArrayReader array_;
  int64_t width_;
  std::string encoding_;
  std::unordered_map<std::string, std::string> class_of_row_;  // labels repeat, and naming one is slow
  int64_t row_ = 0;
};

/// The values for each sample in an array of targets. Throws Error unless it is [samples] or [samples, values], apart
/// from axes of one entry.
int64_t target_width(const ArrayReader& array);

/// The class that a whole number or a one-hot row stands for. Anything else is a BadSample at `place()`.
std::string class_of_numbers(const std::vector<double>& values, FunctionRef<std::string()> place);

}  // namespace convoy
