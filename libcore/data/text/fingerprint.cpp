#include <algorithm>

#include "base/hash.h"
#include "data/text/tokenizer_spec.h"

namespace convoy {
namespace {

/// Hashes a sequence of numbers and strings.
class FieldHasher {
 public:
  template <typename... Fields>
  void add(const Fields&... fields) {
    (add_one(fields), ...);
  }

  uint64_t hash() const { return hasher_.hash(); }

 private:
  template <typename Number>
  void add_one(Number number) {
    hasher_.add(bytes_of_value(static_cast<uint64_t>(number)));
  }

  void add_one(const std::string& text) { add_one(hash_bytes(bytes_of(text))); }

  Hasher hasher_;
};

}  // namespace

uint64_t tokenizer_fingerprint(const TokenizerSpec& spec) {
  FieldHasher fields;
  std::vector<AddedToken> added = spec.added_tokens;
  std::ranges::sort(added, {}, &AddedToken::content);
  fields.add(added.size());
  for (const AddedToken& token : added) {
    fields.add(token.content, token.id, token.single_word, token.lstrip, token.rstrip, token.normalized);
  }

  fields.add(spec.normalizers.size());
  for (const NormalizerStep& step : spec.normalizers) fields.add(step.kind, step.pattern, step.content);
  fields.add(spec.splits.size());
  for (const SplitStep& step : spec.splits) fields.add(step.kind, step.behavior, step.invert, step.pattern);
  if (spec.byte_level) fields.add(spec.byte_level->add_prefix_space, spec.byte_level->use_regex);

  const SubwordSpec& subwords = spec.subwords;
  fields.add(subwords.kind, subwords.vocabulary.hash(), subwords.unknown.value_or(UINT32_MAX),
             subwords.continuing_prefix, subwords.max_word_characters,
             hash_bytes(std::as_bytes(std::span(subwords.merges))), subwords.fuse_unknown, subwords.ignore_merges);

  for (const auto* pieces : {&spec.single_template, &spec.pair_template}) {
    fields.add(pieces->size());
    for (const TemplatePiece& piece : *pieces) fields.add(piece.kind, piece.id, piece.is_second_type);
  }
  fields.add(spec.truncates_left);
  return fields.hash();
}

}  // namespace convoy
