#include "data/text/tokenizer.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "base/error.h"
#include "base/text.h"
#include "base/unicode.h"
#include "data/text/added_tokens.h"
#include "data/text/byte_level_bpe.h"
#include "data/text/normalizer.h"
#include "data/text/pre_tokenizer.h"
#include "data/text/safe_cuts.h"
#include "data/text/tokenizer_spec.h"
#include "data/text/word_cache.h"
#include "data/text/word_piece.h"

namespace convoy {
namespace {

/// The added tokens that are looked for after normalizing, or else those looked for before it.
std::vector<AddedToken> added_tokens_for(const TokenizerSpec& spec, const Normalizer& normalizer, bool normalized) {
  std::vector<AddedToken> tokens;
  Normalizer::Buffers buffers;
  for (const AddedToken& token : spec.added_tokens) {
    if (token.normalized != normalized) continue;
    tokens.push_back(token);
    if (normalized) tokens.back().content = normalizer.normalize(token.content, buffers);
  }
  return tokens;
}

int64_t count_token_ids(const TokenizerSpec& spec) {
  int64_t count = spec.subwords.vocabulary.id_count();
  for (const AddedToken& token : spec.added_tokens) count = std::max(count, int64_t{token.id} + 1);
  for (const auto* pieces : {&spec.single_template, &spec.pair_template}) {
    for (const TemplatePiece& piece : *pieces) count = std::max(count, int64_t{piece.id} + 1);
  }
  return count;
}

/// How many tokens each of two texts keeps, so that together they have at most `room`.
std::array<size_t, 2> longest_first_sizes(std::array<size_t, 2> sizes, size_t room) {
  const size_t shorter = sizes[0] > sizes[1] ? 1 : 0;
  if (sizes[0] + sizes[1] > room) {
    sizes[shorter] = std::min(sizes[shorter], room / 2);
    sizes[1 - shorter] = room - sizes[shorter];
  }
  return sizes;
}

void check_text_is_utf8(std::string_view text) {
  const size_t valid = valid_utf8_size(text);
  if (valid == text.size()) return;
  throw Error(fmt::format("the text {} is not UTF-8 at byte {}", in_quotes(text), valid + 1), "save it as UTF-8");
}

}  // namespace

/// The stages, in the order in which a text passes through them.
struct Tokenizer::Pipeline {
  explicit Pipeline(const TokenizerFiles& files) : spec(read_tokenizer_spec(files)) {}
  Pipeline(const Pipeline&) = delete;
  Pipeline& operator=(const Pipeline&) = delete;

  TokenizerSpec spec;
  Normalizer normalizer{spec.normalizers};
  AddedTokenFinder raw_tokens{added_tokens_for(spec, normalizer, false)};
  AddedTokenFinder normalized_tokens{added_tokens_for(spec, normalizer, true)};
  PreTokenizer pre_tokenizer{spec};
  ByteLevelBpe bpe{spec.subwords};
  SafeCuts cuts{spec, normalizer};
  int64_t vocabulary_size = count_token_ids(spec);
  uint64_t fingerprint = tokenizer_fingerprint(spec);
};

Tokenizer::Tokenizer(const TokenizerFiles& files) : pipeline_(std::make_shared<const Pipeline>(files)) {}

int64_t Tokenizer::vocabulary_size() const { return pipeline_->vocabulary_size; }
uint64_t Tokenizer::fingerprint() const { return pipeline_->fingerprint; }
std::optional<int64_t> Tokenizer::model_max_length() const { return pipeline_->spec.model_max_length; }
std::optional<uint32_t> Tokenizer::end_of_text() const { return pipeline_->spec.end_of_text; }
size_t Tokenizer::safe_cut(std::string_view text) const { return pipeline_->cuts.last_in(text); }

int64_t Tokenizer::special_token_count(bool is_pair) const {
  return is_pair ? std::ssize(pipeline_->spec.pair_template) - 2 : std::ssize(pipeline_->spec.single_template) - 1;
}

struct Tokenizer::Encoder::State {
  explicit State(Tokenizer source) : tokenizer(std::move(source)) {}

  void encode_word(std::string_view word, std::vector<uint32_t>& ids) {
    const Pipeline& pipeline = *tokenizer.pipeline_;
    if (pipeline.spec.subwords.kind == SubwordSpec::Kind::Bpe) return pipeline.bpe.encode(word, bpe_buffers, ids);
    encode_word_pieces(pipeline.spec.subwords, word, word_piece_buffer, ids);
  }

  void encode(std::string_view text, std::vector<uint32_t>& ids) {
    const Pipeline& pipeline = *tokenizer.pipeline_;
    const auto on_word = [&](std::string_view word) { cache.append_ids(word, ids, [&] { encode_word(word, ids); }); };
    const auto on_normalized = [&](std::string_view part) { pipeline.pre_tokenizer.split(part, on_word); };
    pipeline.raw_tokens.split(text, ids, [&](std::string_view part) {
      pipeline.normalized_tokens.split(pipeline.normalizer.normalize(part, normalizer_buffers), ids, on_normalized);
    });
  }

  /// Encodes `text` in parts, and stops once there are more than `enough` ids.
  void encode_start(std::string_view text, size_t enough, std::vector<uint32_t>& ids) {
    constexpr size_t kPartBytes = 1024;
    while (!text.empty() && ids.size() <= enough) {
      const size_t cut = text.size() > kPartBytes ? tokenizer.safe_cut(text.substr(0, kPartBytes)) : 0;
      const std::string_view part = cut > 0 ? text.substr(0, cut) : text;
      encode(part, ids);
      text.remove_prefix(part.size());
    }
  }

  Tokenizer tokenizer;
  WordCache cache;
  Normalizer::Buffers normalizer_buffers;
  ByteLevelBpe::Buffers bpe_buffers;
  std::string word_piece_buffer;
  std::array<std::vector<uint32_t>, 2> text_ids;  ///< of a sample's first and second text
};

Tokenizer::Encoder::Encoder(const Tokenizer& tokenizer) : state_(std::make_unique<State>(tokenizer)) {}
Tokenizer::Encoder::Encoder(Encoder&& other) noexcept = default;
Tokenizer::Encoder& Tokenizer::Encoder::operator=(Encoder&& other) noexcept = default;
Tokenizer::Encoder::~Encoder() = default;

void Tokenizer::Encoder::encode(std::string_view text, std::vector<uint32_t>& ids) {
  check_text_is_utf8(text);
  state_->encode(text, ids);
}

Encoded Tokenizer::Encoder::encode_sample(std::string_view first, std::optional<std::string_view> second,
                                          int64_t max_length) {
  const TokenizerSpec& spec = state_->tokenizer.pipeline_->spec;
  const int64_t special_count = state_->tokenizer.special_token_count(second.has_value());
  if (max_length < special_count) {
    throw Error(fmt::format("a length of {} has no room for the tokenizer's {}", max_length,
                            count_text(special_count, "special token")),
                "allow longer samples");
  }
  const size_t room = max_length - special_count;
  auto& text_ids = state_->text_ids;
  for (std::vector<uint32_t>& ids : text_ids) ids.clear();
  if (second || spec.truncates_left) {
    encode(first, text_ids[0]);
    encode(second.value_or(""), text_ids[1]);
  } else {
    check_text_is_utf8(first);
    state_->encode_start(first, room, text_ids[0]);
  }

  const std::array<size_t, 2> kept = longest_first_sizes({text_ids[0].size(), text_ids[1].size()}, room);
  Encoded sample{.truncated = text_ids[0].size() + text_ids[1].size() > room};
  sample.ids.reserve(kept[0] + kept[1] + special_count);
  for (const TemplatePiece& piece : second ? spec.pair_template : spec.single_template) {
    std::span<const uint32_t> ids(&piece.id, 1);
    if (piece.kind != TemplatePiece::Kind::Special) {
      const size_t which = piece.kind == TemplatePiece::Kind::Second ? 1 : 0;
      ids = text_ids[which];
      ids = spec.truncates_left ? ids.last(kept[which]) : ids.first(kept[which]);
    }
    sample.ids.insert(sample.ids.end(), ids.begin(), ids.end());
    if (!piece.is_second_type) sample.second_type_start = sample.ids.size();
  }
  return sample;
}

}  // namespace convoy
