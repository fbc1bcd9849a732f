// Shows test_tokenizers.py what a Tokenizer does:  tokenize_texts TOKENIZER < REQUEST
//
// The request is JSON: {"texts": [TEXT...], "samples": [[FIRST, SECOND or null, MAX_LENGTH]...]}.

#include <iostream>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/io/json.h"
#include "data/text/tokenizer.h"

namespace convoy {
namespace {

/// The parts of `text` between all of its safe cuts.
std::vector<std::string_view> cut_everywhere(const Tokenizer& tokenizer, std::string_view text) {
  std::vector<std::string_view> parts;
  while (!text.empty()) {
    const size_t cut = tokenizer.safe_cut(text);
    parts.push_back(text.substr(cut));
    text = text.substr(0, cut);
  }
  return {parts.rbegin(), parts.rend()};
}

ParsedJson answer(const Tokenizer& tokenizer, const ParsedJson& request) {
  ParsedJson result{{"vocabulary_size", tokenizer.vocabulary_size()}, {"fingerprint", tokenizer.fingerprint()}};
  const auto or_null = [](const auto& value) { return value ? ParsedJson(*value) : ParsedJson(); };
  result["end_of_text"] = or_null(tokenizer.end_of_text());
  result["model_max_length"] = or_null(tokenizer.model_max_length());

  Tokenizer::Encoder encoder(tokenizer);
  size_t cuts = 0;
  for (const std::string text : request.at("texts")) {
    std::vector<uint32_t> ids;
    encoder.encode(text, ids);
    result["ids"].push_back(ids);
    ids.clear();
    for (const std::string_view part : cut_everywhere(tokenizer, text)) {
      encoder.encode(part, ids);
      if (part.data() != text.data()) ++cuts;
    }
    result["ids_of_parts"].push_back(ids);
  }
  result["cuts"] = cuts;
  for (const ParsedJson& sample : request.at("samples")) {
    const auto second = sample[1].is_null() ? std::nullopt : std::optional(sample[1].get<std::string>());
    const Encoded encoded = encoder.encode_sample(sample[0].get<std::string>(), second, sample[2]);
    result["samples"].push_back({encoded.ids, encoded.second_type_start, encoded.truncated});
  }
  return result;
}

}  // namespace
}  // namespace convoy

int main(int count, char** arguments) {
  using namespace convoy;
  try {
    if (count != 2) throw usage_error("usage: tokenize_texts TOKENIZER < REQUEST");
    std::ios::sync_with_stdio(false);
    std::cout << answer(Tokenizer(read_tokenizer_files(arguments[1])), ParsedJson::parse(std::cin)).dump() << '\n';
    return 0;
  } catch (...) {
    const Error error = as_error(std::current_exception());
    std::cerr << error.what() << '\n' << error.hint() << '\n';
    return 1;
  }
}
