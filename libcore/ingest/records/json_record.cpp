#include "ingest/records/json_record.h"

#include <simdjson.h>

#include <cmath>
#include <limits>

#include "ingest/records/flattening.h"

namespace convoy {
namespace {

static_assert(kJsonPaddingBytes >= simdjson::SIMDJSON_PADDING);

Error invalid_json(std::string_view reason) {
  return Error(fmt::format("it is not valid JSON: {}", reason), "correct it, or write the file again");
}

/// A value that is not in quotes or brackets.
void read_json_word(std::string_view word, JsonValue& value) {
  constexpr double kLargestExactInteger = 0x1p53;
  if (word == "null" || word == "NaN") return;
  value.kind = JsonValue::Kind::Plain;
  if (word == "true" || word == "false") {
    value.text = word == "true" ? "True" : "False";
  } else if (word == "Infinity" || word == "-Infinity") {
    value.text = word == "Infinity" ? "inf" : "-inf";
  } else if (const std::optional<double> number = parse_number(word)) {
    value.text = word;
    if (std::abs(*number) < kLargestExactInteger) value.number = *number;
  } else {
    throw invalid_json(fmt::format("{} is not a value", in_quotes(word)));
  }
}

}  // namespace

struct JsonRecordParser::State {
  void add_object(simdjson::ondemand::object object, size_t depth) {
    const size_t at = values.size() - 1;
    values[at].kind = JsonValue::Kind::Object;
    for (simdjson::ondemand::field member : object) {
      const std::string_view key = member.unescaped_key();
      add_child(at, key, member.value(), depth);
    }
  }

  void add_array(simdjson::ondemand::array array, size_t depth) {
    const size_t at = values.size() - 1;
    values[at].kind = JsonValue::Kind::Array;
    for (simdjson::ondemand::value item : array) add_child(at, {}, item, depth);
  }

  void add_child(size_t parent, std::string_view key, simdjson::ondemand::value json, size_t depth) {
    if (depth > kMaxNestingDepth) throw nesting_error();
    values.push_back({.key = key, .number = std::numeric_limits<double>::quiet_NaN()});
    const std::string_view token = json.raw_json_token();
    if (token.starts_with('{')) {
      add_object(json.get_object(), depth + 1);
    } else if (token.starts_with('[')) {
      add_array(json.get_array(), depth + 1);
    } else if (token.starts_with('"')) {
      values.back().kind = JsonValue::Kind::Plain;
      values.back().text = json.get_string().value();
    } else {
      read_json_word(trim(token), values.back());
    }
    ++values[parent].children;
    values[parent].extent = static_cast<uint32_t>(values.size() - parent);
  }

  simdjson::ondemand::parser parser;
  std::vector<JsonValue> values;
};

JsonRecordParser::JsonRecordParser() : state_(std::make_unique<State>()) {}
JsonRecordParser::~JsonRecordParser() = default;

std::span<const JsonValue> JsonRecordParser::parse(std::string_view record) {
  if (!record.starts_with('{')) {
    throw Error(fmt::format("it is not a JSON object: it starts with {}", in_quotes(record.substr(0, 20))),
                R"(write each row as an object, such as {"x": 1.5, "y": "a"})");
  }
  state_->values.assign(1, {});
  try {
    simdjson::ondemand::document document =
        state_->parser.iterate(record.data(), record.size(), record.size() + kJsonPaddingBytes);
    state_->add_object(document.get_object(), 1);
    if (document.current_location().error() == simdjson::SUCCESS) throw invalid_json("more text follows the object");
  } catch (const simdjson::simdjson_error& error) {
    throw invalid_json(error.what());
  }
  return state_->values;
}

}  // namespace convoy
