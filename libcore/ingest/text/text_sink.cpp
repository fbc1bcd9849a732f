#include "ingest/text/text_sink.h"

#include <fmt/format.h>

#include "base/io/console.h"
#include "base/text.h"

namespace convoy {

void TextSink::start(TargetKind kind, bool per_pixel) {
  sink_.start(tokenizer_.joins_texts() ? TargetKind::NextToken : kind, per_pixel);
}

void TextSink::add(const Sample& sample, std::string_view group) {
  ++texts_;
  is_text_begun_ = false;
  if (tokenizer_.joins_texts()) return continue_text(sample.inputs[0]);
  const TokenRow row{sample.inputs[0], tokenizer_.form().dtype};
  counts_.merge({row.size(), row.size(), row.is_truncated() ? 1 : 0});
  filled_texts_ += row.size() > tokenizer_.special_tokens() ? 1 : 0;
  ++samples_;
  sink_.add(sample, group);
}

void TextSink::continue_text(ByteView input) {
  const TokenRow row{input, tokenizer_.form().dtype};
  const int64_t tokens = row.size();
  if (tokens > 0 && !std::exchange(is_text_begun_, true) && filled_texts_++ > 0) {
    const std::optional<uint32_t> end_of_text = tokenizer_.tokenizer().end_of_text();
    if (!end_of_text) {
      throw Error("--context joins texts with an end-of-text token, and the tokenizer names none",
                  "set eos_token in its tokenizer_config.json, or join the texts into one file yourself");
    }
    push(*end_of_text);
  }
  for (int64_t token = 0; token < tokens; ++token) push(row.id(token));
}

void TextSink::push(uint32_t id) {
  joined_.push_back(id);
  if (std::ssize(joined_) == tokenizer_.form().text.max_length) send_joined();
}

void TextSink::send_joined() {
  row_.clear();
  append_token_row(row_, joined_, tokenizer_.form().dtype);
  counts_.merge({std::ssize(joined_), std::ssize(joined_)});
  joined_.clear();
  Sample sample{.source = samples_++};
  sample.inputs[0] = row_;
  sink_.add(sample);
}

void TextSink::finish(Schema& schema) {
  if (joined_.size() > 1) send_joined();  // a lone token has nothing to predict
  TextForm text = tokenizer_.form().text;
  text.columns = schema.input().text.columns;
  schema.input() = token_form(text, counts_.longest);
  if (tokenizer_.joins_texts()) {
    schema.targets = {.kind = TargetKind::NextToken, .vocabulary = text.tokenizer->vocabulary_size};
    schema.sources = {{"", samples_}};
  }
  if (samples_ > 0) report();
}

void TextSink::report() const {
  note(fmt::format("{} gave {}", count_text(texts_, "text"), count_text(counts_.tokens, "token")));
  const auto share = [&](int64_t count) {
    return fmt::format("{} of the {} {}", count_text(count), count_text(texts_, "text"), count == 1 ? "is" : "are");
  };
  if (const int64_t empty = texts_ - filled_texts_; empty > 0 && tokenizer_.joins_texts()) {
    note(share(empty) + " empty, and left out");
  } else if (empty > 0) {
    warn(share(empty) + " empty, and kept as the tokenizer's special tokens alone");
  }
  if (counts_.truncated > 0) {
    warn(fmt::format("{} truncated to {}; --max-length sets the limit", share(counts_.truncated),
                     count_text(tokenizer_.form().text.max_length, "token")));
  }
}

}  // namespace convoy
