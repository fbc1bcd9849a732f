#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "data/text/tokenizer.h"
#include "data/text/vocabulary.h"

// A tokenizer as plain data. The enums' values enter fingerprints that files store, so add new values at the end.

namespace convoy {

struct NormalizerStep {
  enum class Kind : uint8_t {
    CleanText,   ///< BERT's: drops control characters, and turns white space into ' '
    PadChinese,  ///< BERT's: puts spaces around each CJK ideograph
    StripNonspacingMarks,
    StripMarks,
    Lowercase,
    Nfd,
    Nfkd,
    Nfc,
    Nfkc,
    StripLeft,
    StripRight,
    Replace,
  };

  Kind kind;
  std::string pattern;  ///< for Replace, in PCRE2's syntax
  std::string content;  ///< for Replace
};

/// What becomes of the matches at which a text is split.
enum class SplitBehavior : uint8_t { Removed, Isolated, MergedWithPrevious, MergedWithNext, Contiguous };

struct SplitStep {
  enum class Kind : uint8_t { Spaces, Punctuation, Digits, Pattern };

  Kind kind;
  SplitBehavior behavior;
  bool invert = false;
  std::string pattern;  ///< for Pattern, in PCRE2's syntax
};

/// The last step of pre-tokenizing for BPE.
struct ByteLevelStep {
  bool add_prefix_space = false;
  bool use_regex = true;  ///< splits with GPT-2's pattern
};

/// A token that is found in the text before the text is split into words.
struct AddedToken {
  std::string content;
  uint32_t id = 0;
  bool single_word = false;
  bool lstrip = false;
  bool rstrip = false;
  bool normalized = false;  ///< looked for in the normalized text
};

struct BpeMerge {
  uint32_t left;
  uint32_t right;
  uint32_t merged;
};

struct SubwordSpec {
  enum class Kind : uint8_t { WordPiece, Bpe };

  Kind kind = Kind::WordPiece;
  Vocabulary vocabulary;
  std::optional<uint32_t> unknown;

  std::string continuing_prefix;    ///< WordPiece
  int64_t max_word_characters = 0;  ///< WordPiece

  std::vector<BpeMerge> merges;  ///< BPE, by rank
  bool fuse_unknown = false;     ///< BPE
  bool ignore_merges = false;    ///< BPE
};

/// A special token, or the place of a text, in a sample.
struct TemplatePiece {
  enum class Kind : uint8_t { Special, First, Second };

  Kind kind;
  uint32_t id = 0;  ///< for Special
  bool is_second_type = false;
};

struct TokenizerSpec {
  std::vector<AddedToken> added_tokens;
  std::vector<NormalizerStep> normalizers;
  std::vector<SplitStep> splits;
  std::optional<ByteLevelStep> byte_level;
  SubwordSpec subwords;
  std::vector<TemplatePiece> single_template;
  std::vector<TemplatePiece> pair_template;
  bool truncates_left = false;
  std::optional<int64_t> model_max_length;
  std::optional<uint32_t> end_of_text;
};

/// Reads tokenizer.json, and applies what transformers' AutoTokenizer takes from the other files.
TokenizerSpec read_tokenizer_spec(const TokenizerFiles& files);

uint64_t tokenizer_fingerprint(const TokenizerSpec& spec);

}  // namespace convoy
