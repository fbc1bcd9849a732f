#include "hub/settings.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.h"

namespace convoy::hub {
namespace {

bool is_whole(const ParsedJson& value, int64_t least, int64_t most) {
  return value.is_number_integer() && value.get<double>() >= static_cast<double>(least) &&
         value.get<double>() <= static_cast<double>(most);
}

/// Keeps products of settings finite in float32.
bool is_moderate(const ParsedJson& value) { return value.is_number() && std::abs(value.get<double>()) < 1e15; }

/// Nothing if `value` is not as Settings::sizes() says.
template <typename Value, typename Test>
std::optional<std::vector<Value>> list_in(const ParsedJson& value, size_t count, const Test& is_valid) {
  constexpr size_t kLongestList = 64;
  if (count > 0 && is_valid(value)) return std::vector<Value>(count, value.get<Value>());
  const bool fits = count > 0 ? value.size() == count : !value.empty() && value.size() <= kLongestList;
  if (!value.is_array() || !fits || !std::all_of(value.begin(), value.end(), is_valid)) return std::nullopt;
  return value.get<std::vector<Value>>();
}

}  // namespace

Settings::Settings(const ParsedJson& object, std::string prefix)
    : object_(std::make_shared<const ParsedJson>(object)), prefix_(std::move(prefix)) {}

Settings::Settings(std::string_view text) {
  constexpr const char* kCure = "correct it, or download it again";
  try {
    object_ = std::make_shared<const ParsedJson>(parse_json(text));
  } catch (const Error& error) {
    throw Error(error.what(), kCure);
  }
  if (!object_->is_object()) throw Error("it is not a JSON object", kCure);
}

const ParsedJson* Settings::find(const std::string& key) {
  known_.insert(key);
  const auto value = object_->find(key);
  return value == object_->end() || value->is_null() ? nullptr : &*value;
}

int64_t Settings::whole(const std::string& key, int64_t usual, int64_t least, int64_t most) {
  const ParsedJson* value = find(key);
  if (value == nullptr) return usual;
  if (is_whole(*value, least, most)) return value->get<int64_t>();
  throw invalid(key, fmt::format("a whole number from {} to {}", least, count_text(most)));
}

double Settings::positive(const std::string& key, double usual) {
  constexpr double kLeast = 1e-30;
  const ParsedJson* value = find(key);
  if (value == nullptr) return usual;
  if (is_moderate(*value) && value->get<double>() > kLeast) return value->get<double>();
  throw invalid(key, "a positive number");
}

double Settings::rate(const std::string& key, double usual) {
  const ParsedJson* value = find(key);
  if (value == nullptr) return usual;
  if (value->is_number() && value->get<double>() >= 0 && value->get<double>() < 1) return value->get<double>();
  throw invalid(key, "at least 0 and below 1");
}

bool Settings::flag(const std::string& key, bool usual) {
  const ParsedJson* value = find(key);
  if (value != nullptr && !value->is_boolean()) throw invalid(key, "true or false");
  return value == nullptr ? usual : value->get<bool>();
}

std::string Settings::word(const std::string& key, const std::string& usual) {
  const ParsedJson* value = find(key);
  if (value != nullptr && !value->is_string()) throw invalid(key, "a string");
  return value == nullptr ? usual : value->get<std::string>();
}

std::vector<int64_t> Settings::sizes(const std::string& key, size_t count, const std::vector<int64_t>& usual) {
  constexpr int64_t kMost = int64_t{1} << 16;
  const ParsedJson* value = find(key);
  if (value == nullptr) return usual;
  if (auto list = list_in<int64_t>(*value, count, [](const ParsedJson& one) { return is_whole(one, 1, kMost); }))
    return std::move(*list);
  throw invalid(key, fmt::format("{} from 1 to {}",
                                 count > 0 ? count_text(static_cast<int64_t>(count), "size") : "a list of sizes",
                                 count_text(kMost)));
}

std::vector<double> Settings::numbers(const std::string& key, size_t count, const std::vector<double>& usual) {
  const ParsedJson* value = find(key);
  if (value == nullptr) return usual;
  if (auto list = list_in<double>(*value, count, is_moderate)) return std::move(*list);
  throw invalid(key, count_text(static_cast<int64_t>(count), "number"));
}

Settings Settings::group(const std::string& key) {
  const ParsedJson* value = find(key);
  if (value != nullptr && !value->is_object()) throw invalid(key, "an object");
  return {value == nullptr ? ParsedJson::object() : *value, prefix_ + key + '.'};
}

void Settings::require(const std::string& key, std::string_view json) {
  if (const ParsedJson* value = find(key); value != nullptr && *value != parse_json(json)) throw unsupported(key, json);
}

void Settings::ignore(std::string_view keys) {
  for (const std::string_view key : split(keys, ' ')) known_.emplace(key);
}

void Settings::refuse_rest() const {
  for (const auto& [key, value] : object_->items()) {
    if (known_.contains(key) || value.is_null() || key.starts_with('_')) continue;
    throw Error(fmt::format("{}, and convoy does not implement that setting", describe(key)),
                "if it does not change what the model computes, remove it in a copy of the folder");
  }
}

std::string Settings::describe(const std::string& key) const {
  constexpr size_t kLongestShown = 60;
  const std::string value = object_->value(key, ParsedJson()).dump(-1, ' ', true);
  return fmt::format("{} is {}{}", in_quotes(prefix_ + key), value.substr(0, kLongestShown),
                     value.size() > kLongestShown ? "..." : "");
}

Error Settings::unsupported(const std::string& key, std::string_view offered) const {
  return Error(fmt::format("{}, and convoy implements only {}", describe(key), offered),
               "choose another model; convoy-hugging-face(7) lists the limits");
}

Error Settings::invalid(const std::string& key, std::string_view expected) const {
  return Error(fmt::format("{}, but must be {}", describe(key), expected), "correct it, or download the file again");
}

}  // namespace convoy::hub
