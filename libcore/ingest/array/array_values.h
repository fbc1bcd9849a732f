#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "base/function_ref.h"
#include "data/format/schema.h"
#include "ingest/array/array_reader.h"
#include "ingest/targets/labels.h"

namespace convoy {

/// The type in which a shard stores an input of this type.
DType stored_dtype(const ElementType& type, bool keeps_float64);

/// Reads an array's numbers a row at a time, as a shard stores them: unpacked, and within the range of float32.
class NumberRows {
 public:
  /// Each row has `width` values. With `are_targets`, all types become float64. Otherwise float64, and numbers that are
  /// packed or may be missing, become float32. Throws Error unless the array holds numbers.
  NumberRows(ArrayReader array, int64_t width, bool are_targets);

  /// Makes next() return float64 where it would return float32.
  void keep_float64();

  /// Makes NaN count as a missing value, even if the array declares none.
  void allow_missing() { allows_missing_ = true; }

  const std::string& name() const { return array_.name(); }
  DType dtype() const { return dtype_; }

  /// The next row, valid until the next call. Throws BadSample for a value that is not finite. An input value that the
  /// array declares missing becomes NaN.
  ByteView next() { return next(width_); }

  /// Like next(), for the next `count` values, which must lie in one row.
  ByteView next(int64_t count);

  /// Skips what has not been read of the rows before `row`, which counts from 0.
  void skip_to(int64_t row) {
    if (row_ < row || taken_ < width_) skip_values(row);
  }

  /// The number of missing values in what has been read of the last row.
  int64_t missing() const { return missing_; }

 private:
  ByteView take(int64_t count);
  void skip_values(int64_t row);
  void check_doubles();

  ArrayReader array_;
  int64_t width_;
  DType dtype_;
  bool allows_missing_;
  int64_t row_ = 0;  // the rows begun
  int64_t taken_;    // the values read of the last of them
  int64_t missing_ = 0;
  std::vector<float> floats_;
  std::vector<double> doubles_;
};

/// Reads an array's rows of `width` values as class names or ids. Each call throws BadSample if its row makes no name.
class NameRows {
 public:
  /// Byte strings are in `encoding`, or else in UTF-8.
  NameRows(ArrayReader array, int64_t width, std::string encoding = {});

  const std::string& name() const { return array_.name(); }

  /// The next row's class: text, a whole number, an enumeration's name for it, or the index of the 1 in a one-hot row.
  std::string next_class();

  /// The next row's text or numbers, joined with dashes.
  std::string next_id();

 private:
  std::string text_at(const std::byte* element) const;
  std::string class_of(ByteView bytes) const;

  ArrayReader array_;
  int64_t width_;
  std::string encoding_;
  std::unordered_map<std::string, std::string> class_of_row_;  // a cache: labels repeat, and naming one is slow
  int64_t row_ = 0;
};

/// Reads an array of one weight for each sample.
class WeightRows {
 public:
  /// Throws Error unless the array holds one number in each row.
  explicit WeightRows(ArrayReader array);

  /// Throws BadSample as checked_weight() does.
  double next();

 private:
  ArrayReader array_;
  int64_t row_ = 0;
};

/// Reads the labels of samples from one or more arrays side by side.
class LabelRows {
 public:
  /// `columns` names the values in a row of all the arrays. Byte strings are in `encoding`, or else in UTF-8.
  LabelRows(std::vector<std::string> columns, std::string encoding);

  /// Adds an array that has the next `width` columns.
  void add(ArrayReader array, int64_t width);

  /// The next row, as parse_labels() returns it. Throws BadSample.
  std::string next();

 private:
  std::vector<std::string> columns_;
  std::string encoding_;
  CellSyntax syntax_;
  std::vector<std::pair<ArrayReader, int64_t>> arrays_;
  bool are_numbers_;  // whether the values need not pass through text
  std::vector<double> values_;
  std::vector<std::string> cells_;
  int64_t row_ = 0;
};

/// Looks at the first rows of an array, which have `width` values, without consuming them.
FlagTally tally_flags(ArrayReader& array, int64_t width);

/// The number of values for each sample in an array of targets. Throws Error unless the shape is [samples] or [samples,
/// values], apart from axes of size 1.
int64_t target_width(const ArrayReader& array);

/// The class that a whole number or a one-hot row stands for. Otherwise throws a BadSample that names `place()`.
std::string class_of_numbers(const std::vector<double>& values, FunctionRef<std::string()> place);

/// Copies a sample's `pixels` into `filled`, with each NaN replaced by the mean of the other values of its channel. The
/// result depends on no other sample, so later data is treated as the training data was. Throws a BadSample that names
/// no sample if a channel has only NaNs.
ByteView fill_missing_pixels(ByteView pixels, const InputForm& form, Bytes& filled);

}  // namespace convoy
