#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace convoy {

template <typename Enum, typename... Others>
constexpr bool is_one_of(Enum value, Others... others) {
  return ((value == others) || ...);
}

/// An array that is indexed by an enum, from one entry for each of the enum's values, in any order.
template <typename Enum, typename Value, size_t Count>
constexpr std::array<Value, Count> by_enum(
    const std::pair<Enum, Value> (&entries)[Count]) {  // NOLINT(*-avoid-c-arrays)
  std::array<Value, Count> values{};
  for (const auto& [key, value] : entries) values.at(static_cast<size_t>(key)) = value;
  return values;
}

/// The words by which users and files spell an enum's values, in the order of those values. A plain list
/// stands directly below its enum; anywhere else, use by_enum().
template <typename Enum, size_t Count>
struct EnumNames {
  std::array<std::string_view, Count> words;

  std::string name(Enum value) const { return std::string(words.at(static_cast<size_t>(value))); }

  std::optional<Enum> find(std::string_view word) const {
    for (size_t i = 0; i < Count; ++i) {
      if (words[i] == word) return static_cast<Enum>(i);
    }
    return std::nullopt;
  }

  std::vector<std::string> all() const { return {words.begin(), words.end()}; }
};

}  // namespace convoy
