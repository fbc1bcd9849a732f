#pragma once

#include <fmt/format.h>

#include "base/error.h"
#include "base/io/json.h"
#include "base/text.h"
#include "data/encoding/preprocessing.h"

namespace convoy {

/// Everything but the targets' names, as formats/model.md gives it.
Json preprocessing_json(const Preprocessing& preprocessing);

/// The same without the ranges, which do not shape the weights.
Json encoding_json(const Preprocessing& preprocessing);

/// Fills in `preprocessing`, whose targets are set. Throws Error, or one of the JSON library's exceptions, unless the
/// object describes inputs for a network that takes `network_shape`.
void read_preprocessing(const ParsedJson& object, const Shape& network_shape, Preprocessing& preprocessing);

/// The value that a model file's `key` names by `word`.
template <typename Enum, size_t Count>
Enum known_choice(const std::string& word, const char* key, const EnumNames<Enum, Count>& names) {
  if (const std::optional<Enum> value = names.find(word)) return *value;
  throw Error(fmt::format("its {} is {}, which this convoy does not know", key, in_quotes(word)), "use a newer convoy");
}

}  // namespace convoy
