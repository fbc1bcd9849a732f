#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

namespace convoy {

/// The bytes after a record that the parser may look at.
constexpr size_t kJsonPaddingBytes = 64;

/// One value of a JSON record. Values form a flat list, in which members and items follow their object or array.
struct JsonValue {
  enum class Kind : uint8_t { Missing, Plain, Object, Array };

  Kind kind = Kind::Missing;
  uint32_t children = 0;
  uint32_t extent = 1;    ///< the entries of the list that this value and its descendants take up
  std::string_view key;   ///< set for an object's member
  std::string_view text;  ///< a Plain value as a table's cell, but not trimmed
  double number = 0;      ///< a Plain value as a number; NaN if `text` is to be used
};

/// Parses one JSON object at a time. It also takes the NaN and Infinity that Python writes.
class JsonRecordParser {
 public:
  JsonRecordParser();
  ~JsonRecordParser();

  /// Returns the object followed by its descendants, valid until the next call. `record` must be followed by
  /// kJsonPaddingBytes readable bytes. Throws an Error that names no file or line unless `record` is one object.
  std::span<const JsonValue> parse(std::string_view record);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace convoy
