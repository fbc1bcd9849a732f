#pragma once

#include <vector>

#include "base/function_ref.h"
#include "ingest/array/array_reader.h"

namespace convoy {

/// Reads an array's numbers a row at a time, as a shard stores them: float64 narrowed to float32, and all finite.
class NumberRows {
 public:
  /// Each row has `width` values. With `are_targets`, all types become float64. Throws Error if the array holds text.
  NumberRows(ArrayReader array, int64_t width, bool are_targets);

  DType dtype() const { return dtype_; }

  /// Valid until the next call. Throws BadSample for a value that is not finite.
  ByteView next();

 private:
  ArrayReader array_;
  int64_t width_;
  DType dtype_;
  int64_t row_ = 0;
  std::vector<float> floats_;
  std::vector<double> doubles_;
};

/// Reads an array's rows of `width` values as names. Each call throws BadSample if its row makes no name.
class NameRows {
 public:
  NameRows(ArrayReader array, int64_t width) : array_(std::move(array)), width_(width) {}

  const std::string& name() const { return array_.name(); }

  /// Text, a whole number, its name in an enumeration, or the place of the 1 in a one-hot row.
  std::string next_class();

  /// Text or any numbers, with dashes between those of a row.
  std::string next_id();

 private:
  std::optional<std::string> exact_name(const std::byte* element) const;

  ArrayReader array_;
  int64_t width_;
  int64_t row_ = 0;
};

/// The values for each sample in an array of targets. Throws Error unless it is [samples] or [samples, values].
int64_t target_width(const ArrayReader& array);

/// The class that a whole number or a one-hot row stands for. Anything else is a BadSample at `place()`.
std::string class_of_numbers(const std::vector<double>& values, FunctionRef<std::string()> place);

/// What to tell the user of an array of F64.
std::string narrowing_note(const ArrayReader& array);

}  // namespace convoy
