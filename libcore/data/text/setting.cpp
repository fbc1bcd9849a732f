#include "data/text/setting.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "data/text/vocabulary.h"

namespace convoy {

Setting Setting::child(const ParsedJson& value, std::string path) const {
  Setting setting(value, file_);
  setting.path_ = std::move(path);
  return setting;
}

Setting Setting::operator[](std::string_view key) const {
  static const ParsedJson null;
  if (!is_null() && !is_object()) throw damaged("should be an object");
  return child(has(key) ? value_->at(std::string(key)) : null,
               fmt::format("{}{}{}", path_, path_.empty() ? "" : ".", printable(key.substr(0, 60))));
}

bool Setting::has(std::string_view key) const { return value_->contains(std::string(key)); }
bool Setting::is_null() const { return value_->is_null(); }
bool Setting::is_text() const { return value_->is_string(); }
bool Setting::is_object() const { return value_->is_object(); }

std::string Setting::text() const {
  if (!is_text()) throw damaged("should be a string");
  return value_->get<std::string>();
}

bool Setting::flag() const {
  if (!value_->is_boolean()) throw damaged("should be true or false");
  return value_->get<bool>();
}

double Setting::number() const {
  if (!value_->is_number()) throw damaged("should be a number");
  return value_->get<double>();
}

int64_t Setting::count() const {
  if (!value_->is_number_unsigned()) throw damaged("should be a whole number");
  return static_cast<int64_t>(std::min<uint64_t>(value_->get<uint64_t>(), INT64_MAX));
}

uint32_t Setting::token_id() const {
  if (count() >= kMaxVocabularySize) throw damaged(fmt::format("should be below {}", count_text(kMaxVocabularySize)));
  return count();
}

std::vector<Setting> Setting::items() const {
  if (!is_null() && !value_->is_array()) throw damaged("should be a list");
  std::vector<Setting> found;
  for (const ParsedJson& item : *value_) found.push_back(child(item, fmt::format("{}[{}]", path_, found.size())));
  return found;
}

std::vector<std::string> Setting::keys() const {
  if (!is_null() && !is_object()) throw damaged("should be an object");
  std::vector<std::string> found;
  for (auto member = value_->begin(); member != value_->end(); ++member) found.push_back(member.key());
  return found;
}

void Setting::allow_only(std::initializer_list<std::string_view> known) const {
  for (const std::string& key : keys()) {
    if (std::ranges::find(known, key) == known.end()) throw(*this)[key].unimplemented();
  }
}

std::string Setting::place() const { return path_.empty() ? file_ : fmt::format("{}: {}", file_, path_); }

Error Setting::damaged(std::string_view complaint) const {
  return tokenizer_file_error(fmt::format("{} {}", place(), complaint));
}

Error Setting::unimplemented(std::string_view implemented) const {
  const std::string value = is_text() ? in_quotes(text()) : value_->is_structured() ? "set" : value_->dump();
  return Error(fmt::format("{} is {}, which convoy does not implement", place(), value),
               implemented.empty() ? "use a tokenizer without this setting"
                                   : fmt::format("use a tokenizer with {}", implemented));
}

Error tokenizer_file_error(const std::string& message) {
  return Error(message, "download the tokenizer again, or write it with save_pretrained()");
}

ParsedJson parse_tokenizer_file(std::string_view text, const std::string& name) {
  ParsedJson json;
  try {
    json = parse_json(text);
  } catch (const Error& error) {
    throw tokenizer_file_error(fmt::format("{}: {}", name, error.what()));
  }
  if (!json.is_object()) throw tokenizer_file_error(fmt::format("{} should hold a JSON object", name));
  return json;
}

}  // namespace convoy
