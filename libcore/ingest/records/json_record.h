#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

namespace convoy {

/// The bytes after a record that the parser may look at.
constexpr size_t kJsonPaddingBytes = 64;

/// One value of a record. In a list of values, an object's members and an array's items follow it.
struct JsonValue {
  enum class Kind : uint8_t { Missing, Plain, Object, Array };

  Kind kind = Kind::Missing;
  uint32_t children = 0;
  uint32_t extent = 1;    ///< the entries of the list that it takes up, with all that it holds
  std::string_view key;   ///< of an object's member
  std::string_view text;  ///< of a plain value, as a table's cell
  double number = 0;      ///< of a plain value; NaN where the text counts
};

/// Parses one JSON object at a time. It also takes the NaN and Infinity that Python writes.
class JsonRecordParser {
 public:
  JsonRecordParser();
  ~JsonRecordParser();

  /// The object and then all that it holds, valid until the next call. `record` must be followed by kJsonPaddingBytes.
  /// Throws Error, without a place, if it is not one object.
  std::span<const JsonValue> parse(std::string_view record);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace convoy
