#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "data/text/tokenizer_spec.h"

namespace convoy {

/// Appends the ids of `word`, taking the longest token each time. A word that is too long, or has a part that no token
/// covers, becomes one unknown token. `buffer` is working space.
void encode_word_pieces(const SubwordSpec& spec, std::string_view word, std::string& buffer,
                        std::vector<uint32_t>& ids);

}  // namespace convoy
