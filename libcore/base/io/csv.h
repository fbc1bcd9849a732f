#pragma once

#include <string>
#include <string_view>

#include "base/dtype.h"

// Writing one field of CSV. The caller adds the commas.

namespace convoy {

/// Quotes as needed. Text that a spreadsheet would run as a formula gets a ' before it; a plain number does not.
void append_csv_text(std::string& line, std::string_view text);

/// The shortest digits that read back as `value`. NaN is an empty field.
void append_csv_number(std::string& line, float value);

/// The same for a value that is stored as `dtype`.
void append_csv_number(std::string& line, double value, DType dtype);

}  // namespace convoy
