#include "base/io/config_file.h"

#include <fmt/format.h>
#include <toml++/toml.h>

#include <algorithm>
#include <map>

#include "base/base64.h"
#include "base/error.h"
#include "base/io/file_kind.h"
#include "base/text.h"

namespace convoy {
namespace {

// The parser recurses once for each part of a dotted key, without a limit of its own.
constexpr int64_t kMostDotsInKey = 256;

std::string as_typed(const toml::node& node, const ConfigEntry& entry) {
  if (const auto* text = node.as_string()) return text->get();
  if (const auto* integer = node.as_integer()) return std::to_string(integer->get());
  if (const auto* number = node.as_floating_point()) return fmt::format("{}", number->get());
  if (const auto* truth = node.as_boolean()) return truth->get() ? "true" : "false";
  if (const auto* table = node.as_table(); table != nullptr && table->is_inline() && table->size() == 1) {
    if (const std::optional<Bytes> bytes = from_base64((*table)[kConfigBytesKey].value_or("?")))
      return std::string(text_of(*bytes));
  }
  throw usage_error(fmt::format("{}: {} is not a string, a number, true, false or a list of those", entry.place,
                                in_quotes(entry.key)),
                    "write each option as `name = value`, with no [sections]");
}

void check_key_depth(const std::string& text, const std::string& name) {
  int64_t line = 1;
  int64_t dots = 0;  // since the last thing that ends a key or a value
  for (const char letter : text) {
    if (letter == '\n') ++line;
    if (letter == '\n' || letter == ',') dots = 0;
    if (letter == '.' && ++dots > kMostDotsInKey)
      throw usage_error(fmt::format("{}, line {}: it nests too deeply", name, line));
  }
}

}  // namespace

std::vector<ConfigEntry> parse_config(const std::string& text, const std::string& name) {
  if (const std::optional<FileKind> kind = kind_of_content(text))
    throw usage_error(fmt::format("{} is not a TOML file: it is {}", name, kind->description), std::string(kind->cure));
  check_key_depth(text, name);
  toml::table table;
  try {
    table = toml::parse(text);
  } catch (const toml::parse_error& error) {
    throw usage_error(fmt::format("{}, line {}, column {}: {}", name, error.source().begin.line,
                                  error.source().begin.column, error.description()),
                      "write each option as `name = value`, with text in quotes");
  }
  std::multimap<size_t, ConfigEntry> by_line;
  for (const auto& [key, node] : table) {
    ConfigEntry entry{.key = std::string(key.str()),
                      .place = fmt::format("{}, line {}", name, key.source().begin.line)};
    std::ranges::replace(entry.key, '_', '-');
    if (const auto* list = node.as_array()) {
      for (const toml::node& item : *list) entry.values.push_back(as_typed(item, entry));
    } else {
      entry.values.push_back(as_typed(node, entry));
    }
    if (entry.key != kConfigVersionKey) {
      by_line.emplace(key.source().begin.line, entry);
    } else if (entry.values != std::vector{std::to_string(kConfigVersion)}) {
      throw usage_error(fmt::format("{}: this convoy reads config format {}", entry.place, kConfigVersion),
                        "use a newer convoy");
    }
  }
  std::vector<ConfigEntry> entries;
  for (const auto& [line, entry] : by_line) entries.push_back(entry);
  return entries;
}

}  // namespace convoy
