#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace convoy {

/// The words by which users and files spell an enum's values, in the order of those values.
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
