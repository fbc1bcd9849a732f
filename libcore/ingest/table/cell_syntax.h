#pragma once

#include <cmath>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ingest/table/decimal_mark.h"

namespace convoy {

/// A number and the unit after it, as in "39.1 mm".
struct Quantity {
  double value = 0;
  std::string_view unit;
};

/// How one table spells numbers and missing values. Thread-safe.
class CellSyntax {
 public:
  /// `decimal` is '.' or ',', and the other mark may group thousands. With 0, either may be the decimal mark. `missing`
  /// holds the lists given to --missing.
  explicit CellSyntax(char decimal = '.', const std::vector<std::string>& missing = {})
      : CellSyntax(std::make_shared<DecimalMark>(decimal), missing) {}
  /// With a mark that is still to be found, any call may throw the Error of DecimalMark::settle().
  CellSyntax(std::shared_ptr<DecimalMark> decimal, const std::vector<std::string>& missing);

  /// The decimal mark, or 0 while no cell has depended on it.
  char decimal() const { return decimal_->known(); }

  /// Whether the cell is empty, a usual word such as NA, or listed in --missing.
  bool is_missing(std::string_view cell) const;
  /// Like is_missing(), for a column of numbers or dates, where words such as "None" and "-" also mean missing.
  bool is_missing_number(std::string_view cell) const;
  /// Whether --missing has this number.
  bool is_missing(double value) const { return !missing_numbers_.empty() && is_listed(value); }

  /// The cell's value. NaN if it is missing, a word, or beyond float32.
  double number(std::string_view cell) const;
  bool is_number(std::string_view cell) const { return !std::isnan(number(cell)); }
  bool is_word(std::string_view cell) const { return !is_number(cell) && !is_missing(cell); }
  std::optional<Quantity> quantity(std::string_view cell) const;
  /// Whether the cell is a word that the other decimal mark would make a number.
  bool needs_other_decimal(std::string_view cell) const;
  /// The cell as the name of a class or a category. It applies normalize_name(), and makes 1, 1.0 and +1 all "1".
  /// Leading zeros stay.
  std::string name(std::string_view cell) const;

 private:
  char decimal_for(std::string_view cell) const;
  bool is_listed(double value) const;

  std::shared_ptr<DecimalMark> decimal_;
  std::vector<std::string> missing_words_;
  std::vector<double> missing_numbers_;
};

/// Whether the cell is "Total", "Sum:" or the like, in one of a few languages.
bool is_word_for_total(std::string_view cell);

/// A bit that stands for the currency sign in a number's cell, or 0.
unsigned currency_of(std::string_view cell);

/// Whether `word` is "inf", "-Infinity" or the like, or a number beyond float32.
bool is_infinite_word(std::string_view word);

}  // namespace convoy
