#pragma once

#include <vector>

#include "data/format/statistics.h"
#include "ingest/sample_sink.h"
#include "ingest/text/text_tokenizer.h"

namespace convoy {

/// Stands between a reader of texts and the sink, and counts the texts. With --context, it joins them and passes on
/// samples of that many tokens. The inputs that it takes come from TextTokenizer::Worker::row_of().
class TextSink final : public SampleSink {
 public:
  /// Both arguments must outlive this object.
  TextSink(const TextTokenizer& tokenizer, SampleSink& sink) : tokenizer_(tokenizer), sink_(sink) {}

  using SampleSink::start;
  void start(TargetKind kind, bool per_pixel) override;
  void add(const Sample& sample, std::string_view group) override;
  void reject(const Error& problem) override { sink_.reject(problem); }

  /// With --context: adds more tokens to the text that add() began.
  void continue_text(ByteView input);

  /// Passes on the last sample, tells the user what was counted, and completes the reader's schema.
  void finish(Schema& schema);

 private:
  void push(uint32_t id);
  void send_joined();
  void report() const;

  const TextTokenizer& tokenizer_;
  SampleSink& sink_;
  TokenCounts counts_;
  int64_t texts_ = 0;
  int64_t filled_texts_ = 0;  // those that have tokens of their own
  int64_t samples_ = 0;
  bool is_text_begun_ = false;  // whether the current text has had a token
  std::vector<uint32_t> joined_;
  Bytes row_;
};

}  // namespace convoy
