#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/io/json.h"

namespace convoy {

/// A value in one of a tokenizer's JSON files, which knows its place. A value of the wrong type throws an Error that
/// names the file and the place. The JSON must outlive its Settings.
class Setting {
 public:
  Setting(const ParsedJson& root, std::string file) : value_(&root), file_(std::move(file)) {}

  /// An object's member. It is null if it is absent, or if this value is null.
  Setting operator[](std::string_view key) const;

  bool has(std::string_view key) const;
  bool is_null() const;
  bool is_text() const;
  bool is_object() const;

  std::string text() const;
  bool flag() const;
  double number() const;
  int64_t count() const;  ///< a whole number that is not negative
  uint32_t token_id() const;

  std::string text_or(const std::string& fallback) const { return is_null() ? fallback : text(); }
  bool flag_or(bool fallback) const { return is_null() ? fallback : flag(); }

  /// An array's items, and an object's keys. Null has none.
  std::vector<Setting> items() const;
  std::vector<std::string> keys() const;

  /// Refuses an object with any other key, since an unknown key might change the ids.
  void allow_only(std::initializer_list<std::string_view> known) const;

  /// The Error "FILE: PLACE `complaint`", for a damaged file.
  Error damaged(std::string_view complaint) const;

  /// The Error for a value that convoy does not implement. `implemented` may list those that it does.
  Error unimplemented(std::string_view implemented = {}) const;

  /// "FILE: PLACE"
  std::string place() const;

 private:
  Setting child(const ParsedJson& value, std::string path) const;

  const ParsedJson* value_;
  std::string file_;
  std::string path_;  ///< as in "pre_tokenizer.pretokenizers[0].type"
};

/// The Error for a tokenizer's file that is damaged.
Error tokenizer_file_error(const std::string& message);

/// Parses the text of the file `name`, which must hold an object.
ParsedJson parse_tokenizer_file(std::string_view text, const std::string& name);

}  // namespace convoy
