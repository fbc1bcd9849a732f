#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "data/text/normalizer.h"
#include "data/text/tokenizer_spec.h"

namespace convoy {

/// Finds the places at which every stage of a tokenizer starts afresh. It finds none if that cannot be shown, as for an
/// unknown pattern.
class SafeCuts {
 public:
  /// `normalizer` must outlive this object.
  SafeCuts(const TokenizerSpec& spec, const Normalizer& normalizer);

  /// See Tokenizer::safe_cut().
  size_t last_in(std::string_view text) const;

 private:
  void allow_for_splits(const TokenizerSpec& spec);
  void restrict_for_token(const AddedToken& token, std::string_view content);
  bool ends_word(std::string_view text, Normalizer::Buffers& buffers) const;
  bool starts_with_letter(std::string_view text, Normalizer::Buffers& buffers) const;

  const Normalizer* normalizer_;
  bool before_space_ = false;    ///< between a word and ' '
  bool before_newline_ = false;  ///< between a word and the end of its line
  bool after_newline_ = false;   ///< before a letter that starts a line

  /// The bytes after which an added token may go on into white space.
  std::array<bool, 256> may_take_space_{};
};

}  // namespace convoy
