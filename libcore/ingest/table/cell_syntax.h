#pragma once

#include <cmath>
#include <string>
#include <string_view>
#include <vector>

namespace convoy {

/// How one table spells numbers and missing values. Thread-safe.
class CellSyntax {
 public:
  /// `decimal` is '.' or ','; the other may group thousands. `missing` is --missing.
  explicit CellSyntax(char decimal = '.', const std::vector<std::string>& missing = {});

  char decimal() const { return decimal_; }

  /// Empty, a usual word such as NA, or one of --missing.
  bool is_missing(std::string_view cell) const;

  /// The cell's value. NaN if it is missing, a word, or beyond float32.
  double number(std::string_view cell) const;
  bool is_number(std::string_view cell) const { return !std::isnan(number(cell)); }
  bool is_word(std::string_view cell) const { return !is_number(cell) && !is_missing(cell); }

  /// Whether the cell is a word that the other decimal mark would make a number.
  bool needs_other_decimal(std::string_view cell) const;

  /// As the name of a class or a category: in UTF-8, and with 1, 1.0 and +1 all "1". Leading zeros stay.
  std::string name(std::string_view cell) const;

 private:
  double spelled_number(std::string_view cell) const;

  char decimal_;
  std::vector<std::string> missing_words_;
  std::vector<double> missing_numbers_;
};

}  // namespace convoy
