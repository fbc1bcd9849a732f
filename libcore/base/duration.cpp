#include "base/duration.h"

#include <fmt/format.h>

#include <cmath>

#include "base/error.h"
#include "base/text.h"

namespace convoy {
namespace {

double clock_seconds(const std::vector<std::string_view>& fields) {
  double seconds = 0;
  for (size_t i = 0; i < fields.size(); ++i) {
    const int64_t field = parse_integer(fields[i]).value_or(-1);
    if (field < 0 || (i > 0 && field >= 60)) return 0;
    seconds = 60 * seconds + static_cast<double>(field);
  }
  return seconds;
}

}  // namespace

double parse_duration(const std::string& text, const std::string& option) {
  const std::vector<std::string_view> fields = split(text, ':');
  double seconds = fields.size() == 3 ? clock_seconds(fields) : 0;
  for (const auto& [unit, length] : {std::pair('s', 1), std::pair('m', 60), std::pair('h', 3600)}) {
    if (text.ends_with(unit)) seconds = length * parse_number(text.substr(0, text.size() - 1)).value_or(0);
  }
  if (seconds > 0 && std::isfinite(seconds)) return seconds;
  throw usage_error(fmt::format("{} {} is not a duration", option, in_quotes(text)),
                    "write it as 90s, 10m, 2h or HH:MM:SS");
}

}  // namespace convoy
