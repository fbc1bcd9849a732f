#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace convoy {

/// Networks take token ids as floats, which are exact below this.
constexpr int64_t kMaxVocabularySize = int64_t{1} << 24;

/// A hash table from a token's text to its id.
class Vocabulary {
 public:
  /// `capacity` is the most tokens that will be added.
  explicit Vocabulary(size_t capacity = 0);

  /// A token that is added twice keeps the later id.
  void add(std::string_view token, uint32_t id);

  std::optional<uint32_t> find(std::string_view token) const;

  size_t size() const { return size_; }
  size_t longest_token_bytes() const { return longest_token_bytes_; }

  /// The largest id plus one.
  int64_t id_count() const;

  /// A hash of the tokens and their ids, whatever their order.
  uint64_t hash() const;

 private:
  static constexpr uint32_t kEmpty = UINT32_MAX;

  struct Slot {
    uint32_t id = kEmpty;
    uint32_t hash_tag = 0;
    uint32_t offset = 0;  ///< in text_
    uint32_t size = 0;
  };

  std::string_view token_of(const Slot& slot) const { return {text_.data() + slot.offset, slot.size}; }

  /// The index of the slot that holds `token`, or of the empty slot where it belongs.
  size_t slot_of(std::string_view token, uint64_t hash) const;

  std::vector<Slot> slots_;
  std::string text_;
  size_t size_ = 0;
  size_t longest_token_bytes_ = 0;
};

}  // namespace convoy
