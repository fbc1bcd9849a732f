#include "base/io/csv.h"

#include <fmt/format.h>

#include <cmath>
#include <iterator>

#include "base/text.h"

namespace convoy {
namespace {

/// A formula needs something to work on: a name, a number, a string or an error value. So "+", "-" and "+/-" are text.
bool would_run_as_formula(std::string_view text) {
  const std::string_view visible = trim(text);
  const bool has_operand = visible.find_first_not_of("=+-@*/<>~^&%.,:;?! ") != std::string_view::npos;
  return visible.find_first_of("=+-@") == 0 && has_operand && !parse_number(visible);
}

}  // namespace

void append_csv_text(std::string& line, std::string_view text) {
  // Other separators are quoted too, since a spreadsheet in another locale would start a new cell there.
  const bool needs_quotes = text.find_first_of(",;\t\"\r\n") != std::string_view::npos || trim(text) != text;
  if (needs_quotes) line += '"';
  if (would_run_as_formula(text)) line += '\'';
  for (const char letter : text) {
    if (letter == '"') line += '"';
    line += letter;
  }
  if (needs_quotes) line += '"';
}

void append_csv_number(std::string& line, float value) {
  if (!std::isnan(value)) fmt::format_to(std::back_inserter(line), "{}", value);
}

void append_csv_number(std::string& line, double value, DType dtype) {
  if (dtype == DType::F32 || size_of(dtype) < 4) return append_csv_number(line, static_cast<float>(value));
  if (!std::isnan(value)) fmt::format_to(std::back_inserter(line), "{}", value);
}

}  // namespace convoy
