#include "cli/option.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "base/base64.h"
#include "base/error.h"
#include "base/io/config_file.h"
#include "base/shape.h"
#include "base/text.h"

namespace convoy::cli {
namespace {

std::string toml_string(const std::string& value) {
  if (!is_utf8(value)) return fmt::format("{{ {} = \"{}\" }}", kConfigBytesKey, to_base64(bytes_of(value)));
  std::string quoted = "\"";
  for (const char letter : value) {
    if (letter == '"' || letter == '\\') quoted += '\\';
    const bool control = static_cast<unsigned char>(letter) < 0x20 || letter == 0x7f;
    quoted += control ? fmt::format("\\u{:04x}", static_cast<int>(letter)) : std::string(1, letter);
  }
  return quoted + '"';
}

std::string non_empty(const std::string& value) {
  if (value.empty()) throw usage_error("is empty", "see whether a shell variable is unset");
  return value;
}

int64_t in_range(std::optional<int64_t> number, int64_t least, int64_t most) {
  if (!number) throw usage_error("is not a whole number");
  if (*number < least) throw usage_error(fmt::format("is too small: the least is {}", count_text(least)));
  if (*number > most) throw usage_error(fmt::format("is too large: the most is {}", count_text(most)));
  return *number;
}

std::string toml_integer(int64_t value) { return std::to_string(value); }

}  // namespace

Syntax<int64_t> whole_number(int64_t least, int64_t most) {
  return {"N", [=](const std::string& value) { return in_range(parse_integer(value), least, most); }, toml_integer};
}

Syntax<int> small_number(int least, int most) {
  return {"N", [=](const std::string& value) { return static_cast<int>(in_range(parse_integer(value), least, most)); },
          toml_integer};
}

// TOML's integers are signed, so a seed has 63 bits.
Syntax<uint64_t> seed() { return {"N", whole_number(0).parse, toml_integer}; }

Syntax<double> non_negative_number() {
  const auto parse = [](const std::string& value) {
    const std::optional<double> number = parse_number(value);
    if (!number) throw usage_error("is not a number");
    if (*number < 0) throw usage_error("is negative");
    return *number;
  };
  return {"X", parse, [](double value) { return fmt::format("{}", value); }};
}

Syntax<int64_t> byte_count(int64_t least) {
  const auto parse = [=](const std::string& value) {
    const size_t suffix = std::string_view("kKmMgG").find(non_empty(value).back());
    const bool scaled = suffix != std::string_view::npos;
    const std::optional<double> number =
        parse_number(std::string_view(value).substr(0, value.size() - (scaled ? 1 : 0)));
    if (!number) throw usage_error("is not a size", "write it as 4096, 64K, 128M or 1G");
    const double bytes = std::ldexp(*number, scaled ? 10 * static_cast<int>(suffix / 2 + 1) : 0);
    return in_range(static_cast<int64_t>(std::clamp(bytes, -1.0, 1e18)), least, kMaxElements);
  };
  return {"SIZE", parse, toml_integer};
}

Syntax<std::string> text(std::string placeholder) { return {std::move(placeholder), non_empty, toml_string}; }

Syntax<Path> path(std::string placeholder) {
  return {std::move(placeholder), non_empty, [](const Path& value) {
            return toml_string(is_standard_stream(value) ? value : std::filesystem::absolute(value));
          }};
}

Syntax<std::string> name_or_path(std::string placeholder, const std::vector<std::string>& names) {
  return {std::move(placeholder), non_empty,
          [names](const std::string& value) {
            return std::ranges::count(names, split(value, ':')[0]) > 0 ? toml_string(value) : path("").to_toml(value);
          },
          names};
}

Syntax<size_t> word_index(std::vector<std::string> words) {
  const auto parse = [words](const std::string& word) {
    const auto found = std::ranges::find(words, word);
    if (found == words.end()) throw usage_error("is not one of: " + list_text(words));
    return static_cast<size_t>(found - words.begin());
  };
  return {fmt::format("{}", fmt::join(words, "|")), parse,
          [words](size_t index) { return toml_string(words.at(index)); }, words};
}

}  // namespace convoy::cli
