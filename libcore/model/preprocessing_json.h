#pragma once

#include <fmt/format.h>

#include "base/error.h"
#include "base/io/json.h"
#include "base/text.h"
#include "data/encoding/preprocessing.h"

namespace convoy {

/// The preprocessing as JSON, as formats/model.md describes it. The targets' names and a tokenizer's
/// files are not included.
Json preprocessing_json(const Preprocessing& preprocessing);

/// preprocessing_json() without the value ranges, which have no effect on the weights.
Json encoding_json(const Preprocessing& preprocessing);

/// Reads `object` into `preprocessing`, whose targets must already be set. Throws Error or Json::exception unless the
/// object describes inputs for a network that takes `network_inputs`. A model of text needs `tokenizer_files`, the
/// base64 of StoredTokenizer::packed_files.
void read_preprocessing(const ParsedJson& object, const std::vector<NamedShape>& network_inputs,
                        std::string_view tokenizer_files, Preprocessing& preprocessing);

/// The enum value that `word` names. If there is none, throws an Error that mentions `key`, the model file's field.
template <typename Enum, size_t Count>
Enum known_choice(const std::string& word, const char* key, const EnumNames<Enum, Count>& names) {
  if (const std::optional<Enum> value = names.find(word)) return *value;
  throw Error(fmt::format("its {} is {}, which this convoy does not know", key, in_quotes(word)), "use a newer convoy");
}

}  // namespace convoy
