#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/io/file.h"

namespace convoy {

/// The files that define a Hugging Face tokenizer.
struct TokenizerFiles {
  /// Text by file name: tokenizer.json, and tokenizer_config.json and special_tokens_map.json if there are any.
  std::map<std::string, std::string> files;

  bool operator==(const TokenizerFiles&) const = default;
};

/// Reads a tokenizer from a model's folder, or from its tokenizer.json. Throws Error if there is none.
TokenizerFiles read_tokenizer_files(const Path& folder_or_file);

/// A text or a pair of texts as a model takes it, with its special tokens.
struct Encoded {
  std::vector<uint32_t> ids;
  size_t second_type_start = 0;  ///< the index at which token type 1 begins; ids.size() if every type is 0
  bool truncated = false;
};

/// Turns text into the token ids that Hugging Face's tokenizer gives. It is immutable, thread-safe and cheap to copy.
class Tokenizer {
 public:
  class Encoder;

  /// Throws Error, which names the file and the setting, if a file is damaged or asks for something not implemented.
  explicit Tokenizer(const TokenizerFiles& files);

  /// The largest id plus one, added tokens included.
  int64_t vocabulary_size() const;

  /// A hash of all that decides the ids. It does not depend on how the JSON is spelt.
  uint64_t fingerprint() const;

  /// The most tokens that the tokenizer's model takes, if the files say.
  std::optional<int64_t> model_max_length() const;

  /// The id of the token that ends a document (`eos_token`), if there is one.
  std::optional<uint32_t> end_of_text() const;

  /// The number of special tokens that encode_sample() adds to one text, or to a pair.
  int64_t special_token_count(bool is_pair) const;

  /// The last index at which `text` may be cut, or 0 if there is none. Encoding the two parts separately gives the ids
  /// of the whole, whatever follows `text`. Cuts lie between words, so a text without white space may have none.
  size_t safe_cut(std::string_view text) const;

 private:
  struct Pipeline;
  std::shared_ptr<const Pipeline> pipeline_;
};

/// One thread's buffers and cache of words, which takes a few megabytes. It may outlive its Tokenizer.
/// Texts must be valid UTF-8; others throw Error.
class Tokenizer::Encoder {
 public:
  explicit Encoder(const Tokenizer& tokenizer);
  Encoder(Encoder&& other) noexcept;
  Encoder& operator=(Encoder&& other) noexcept;
  ~Encoder();

  /// Appends the ids of `text`, with no special tokens around them.
  void encode(std::string_view text, std::vector<uint32_t>& ids);

  /// Adds the special tokens, and shortens the longer text first until there are at most `max_length` ids. Throws Error
  /// if `max_length` is less than special_token_count(). The ids are empty if there is no text and no special token.
  Encoded encode_sample(std::string_view first, std::optional<std::string_view> second, int64_t max_length);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace convoy
