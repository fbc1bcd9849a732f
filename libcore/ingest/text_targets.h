#pragma once

#include <optional>
#include <string>
#include <vector>

#include "data/schema.h"
#include "ingest/text_lines.h"

namespace convoy {

/// A text file with a label, or a row of numbers, on each line.
class TextTargets {
 public:
  /// Copies the file to a temporary one in `scratch`, to count its lines. `samples`, where it is known, settles whether
  /// the first line is a header and whether blank lines count.
  TextTargets(InputStream stream, TargetKind kind, std::optional<int64_t> samples, const Path& scratch);

  int64_t rows() const { return rows_; }

  /// The numbers on the first line that has any, or 1.
  int64_t width() const { return width_; }

  /// One for each number, if there are several and the header names them.
  const std::vector<std::string>& names() const { return names_; }

  /// Each reads the next row, and throws BadSample if it is bad. The numbers are valid until the next call.
  std::string next_class();
  ByteView next_numbers();

 private:
  struct Survey;

  Survey copy_lines(InputStream stream, File& copy);
  void settle_rows(const Survey& survey, std::optional<int64_t> samples);
  std::string_view next_line();
  std::string place() const;

  std::string name_;
  std::optional<TextLines> lines_;
  int64_t lines_to_skip_ = 0;
  bool skips_blanks_ = false;
  int64_t rows_ = 0;
  int64_t width_ = 1;
  std::vector<std::string> names_;
  std::vector<double> numbers_;
};

}  // namespace convoy
