#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace convoy {

/// Numbers names in the order that they are first seen. Classes are sorted only once all are known.
class NameIndex {
 public:
  int32_t add(std::string_view name) {
    if (const auto known = indices_.find(name); known != indices_.end()) return known->second;
    indices_.emplace(name, static_cast<int32_t>(names_.size()));
    names_.emplace_back(name);
    return static_cast<int32_t>(names_.size() - 1);
  }

  const std::vector<std::string>& names() const { return names_; }

 private:
  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  std::unordered_map<std::string, int32_t, Hash, std::equal_to<>> indices_;
  std::vector<std::string> names_;
};

}  // namespace convoy
