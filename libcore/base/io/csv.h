#pragma once

#include <string>
#include <string_view>

#include "base/dtype.h"

// Writing one field of CSV. The caller adds the commas.

namespace convoy {

/// Appends `text`, quoted if necessary. Text that a spreadsheet would run as a formula gets a ' before it.
void append_csv_text(std::string& line, std::string_view text);

/// Appends the shortest digits that read back as `value`. NaN is an empty field.
void append_csv_number(std::string& line, float value);

/// Appends a value that is stored as `dtype`, with only the digits of a float if a float holds that type exactly.
void append_csv_number(std::string& line, double value, DType dtype);

}  // namespace convoy
