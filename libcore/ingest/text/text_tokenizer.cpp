#include "ingest/text/text_tokenizer.h"

#include <fmt/format.h>

#include "base/text.h"
#include "ingest/bad_sample.h"

namespace convoy {
namespace {

/// The length for a tokenizer that states none, as most encoders have it.
constexpr int64_t kUsualMaxLength = 512;

Tokenizer build_tokenizer(const ShardOptions& options) {
  try {
    return Tokenizer(options.tokenizer.value());
  } catch (const Error& error) {
    throw error.at(options.tokenizer_name);
  }
}

InputForm form_for_options(const Tokenizer& tokenizer, const ShardOptions& options) {
  const int64_t usual = std::min(tokenizer.model_max_length().value_or(kUsualMaxLength), kMaxChannels);
  const int64_t length = options.context.value_or(options.max_length.value_or(usual));
  InputForm form;
  try {
    form = token_form({StoredTokenizer::shared({tokenizer.fingerprint(), tokenizer.vocabulary_size(),
                                                pack_tokenizer_files(options.tokenizer.value())}),
                       length},
                      length);
    form.check();
  } catch (const Error& error) {
    throw error.at(options.tokenizer_name);
  }
  if (options.like && !form.text.has_tokenizer_of(options.like->input().text)) {
    throw usage_error(
        fmt::format("the tokenizer of {} is not the one that --like was made with", options.tokenizer_name),
        "leave out --tokenizer to use that of --like, or leave out --like");
  }
  return form;
}

}  // namespace

TextTokenizer::TextTokenizer(const ShardOptions& options)
    : tokenizer_(build_tokenizer(options)),
      form_(form_for_options(tokenizer_, options)),
      joins_texts_(options.context.has_value()),
      special_tokens_(joins_texts_ ? 0 : tokenizer_.special_token_count(options.text.size() == 2)) {
  if (form_.text.max_length > special_tokens_) return;
  throw usage_error(fmt::format("--max-length {} leaves no room for text beside the tokenizer's {}",
                                form_.text.max_length, count_text(special_tokens_, "special token")),
                    "give a larger --max-length");
}

Tokenizer::Encoder TextTokenizer::take_encoder() {
  const std::scoped_lock lock(mutex_);
  if (idle_.empty()) return Tokenizer::Encoder(tokenizer_);
  Tokenizer::Encoder encoder = std::move(idle_.back());
  idle_.pop_back();
  return encoder;
}

TextTokenizer::Worker::Worker(TextTokenizer& owner) : owner_(owner), encoder_(owner.take_encoder()) {}

TextTokenizer::Worker::~Worker() {
  const std::scoped_lock lock(owner_.mutex_);
  owner_.idle_.push_back(std::move(encoder_));
}

ByteView TextTokenizer::Worker::row_of(std::string_view first, std::optional<std::string_view> second) {
  const InputForm& form = owner_.form_;
  row_.clear();
  if (owner_.joins_texts_) {
    ids_.clear();
    encoder_.encode(first, ids_);
    append_token_row(row_, ids_, form.dtype);
    return row_;
  }
  const Encoded sample = encoder_.encode_sample(first, second, form.text.max_length);
  if (sample.ids.empty()) throw BadSample("the text is empty, and a sample needs at least one token", "fill it in");
  append_token_row(row_, sample.ids, form.dtype, sample.ids.size() - sample.second_type_start, sample.truncated);
  return row_;
}

}  // namespace convoy
