#pragma once

namespace convoy {

// The network inputs that text gives. A text's tokens come first, and its padding after them.
constexpr const char* kTokenIdsName = "input_ids";         ///< [tokens]; -1 for padding
constexpr const char* kTokenMaskName = "attention_mask";   ///< [1, tokens]
constexpr const char* kTokenTypesName = "token_type_ids";  ///< [tokens]; 1 in the second text of a pair

}  // namespace convoy
