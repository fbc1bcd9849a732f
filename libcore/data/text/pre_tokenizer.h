#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "base/function_ref.h"
#include "data/text/regex.h"
#include "data/text/tokenizer_spec.h"

namespace convoy {

/// Splits normalized text into words. It is thread-safe.
class PreTokenizer {
 public:
  using WordSink = FunctionRef<void(std::string_view)>;

  explicit PreTokenizer(const TokenizerSpec& spec);

  /// Gives `sink` each word in turn. No word is empty. Words stay UTF-8, also with a ByteLevelStep.
  void split(std::string_view text, WordSink sink) const { split_from(0, text, sink); }

 private:
  struct Step {
    SplitStep spec;
    std::optional<Regex> regex;
  };

  void split_from(size_t step_index, std::string_view text, WordSink sink) const;

  std::vector<Step> steps_;
  std::optional<ByteLevelStep> byte_level_;
};

}  // namespace convoy
