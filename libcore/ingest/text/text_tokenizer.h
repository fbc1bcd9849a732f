#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string_view>
#include <vector>

#include "data/format/token_row.h"
#include "ingest/shard_options.h"

namespace convoy {

/// The tokenizer of one `shard` command, with the length that its options ask for. Thread-safe.
class TextTokenizer {
 public:
  /// One thread's use of the tokenizer. Its cache of words goes on to the next Worker.
  class Worker {
   public:
    explicit Worker(TextTokenizer& owner);
    ~Worker();
    Worker(const Worker&) = delete;
    Worker& operator=(const Worker&) = delete;

    /// Returns a TokenRow, valid until the next call. With --context it has all the tokens of `first` and no special
    /// ones, and may be empty. Otherwise it is a sample, and a BadSample is thrown if it has no tokens.
    ByteView row_of(std::string_view first, std::optional<std::string_view> second = std::nullopt);

   private:
    TextTokenizer& owner_;
    Tokenizer::Encoder encoder_;
    std::vector<uint32_t> ids_;
    Bytes row_;
  };

  /// `options` have been through settle_text_options(). Throws Error if the tokenizer cannot be used.
  explicit TextTokenizer(const ShardOptions& options);

  const Tokenizer& tokenizer() const { return tokenizer_; }
  /// The form of samples of the greatest length allowed, without columns.
  const InputForm& form() const { return form_; }
  bool joins_texts() const { return joins_texts_; }
  /// The special tokens in each sample.
  int64_t special_tokens() const { return special_tokens_; }

 private:
  Tokenizer::Encoder take_encoder();

  Tokenizer tokenizer_;
  InputForm form_;
  bool joins_texts_;
  int64_t special_tokens_;
  std::mutex mutex_;
  std::vector<Tokenizer::Encoder> idle_;
};

}  // namespace convoy
