#include "data/text/stage_reading.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/names.h"
#include "data/text/regex.h"

namespace convoy {
namespace {

/// The stages within `stage`, with its Sequences opened. A Sequence lists its stages under `list_key`.
std::vector<Setting> flatten_stages(const Setting& stage, std::string_view list_key) {
  // Each split is one level of recursion when a text is encoded.
  constexpr size_t kMaxStages = 64;
  if (stage.is_null()) return {};
  if (stage["type"].text() != "Sequence") return {stage};
  stage.allow_only({"type", list_key});
  if (stage[list_key].is_null()) throw stage[list_key].damaged("should be a list");
  std::vector<Setting> stages;
  for (const Setting& item : stage[list_key].items()) {
    for (const Setting& inner : flatten_stages(item, list_key)) stages.push_back(inner);
    if (stages.size() > kMaxStages) throw stage.damaged(fmt::format("has more than {} steps", kMaxStages));
  }
  return stages;
}

/// Reads {"String": ...} or {"Regex": ...} as a PCRE2 pattern that is known to compile.
std::string read_text_pattern(const Setting& pattern) {
  pattern.allow_only({"String", "Regex"});
  const bool is_literal = pattern.has("String");
  const std::string source = pattern[is_literal ? "String" : "Regex"].text();
  try {
    std::string translated = is_literal ? literal_pattern(source) : translate_pattern(source);
    const Regex compiled(translated);
    return translated;
  } catch (const Error& error) {
    throw Error(error.what(), "use a tokenizer with a simpler pattern").at(pattern.place());
  }
}

SplitBehavior read_split_behavior(const Setting& behavior) {
  constexpr EnumNames<SplitBehavior, 5> kNames{by_enum<SplitBehavior, std::string_view>({
      {SplitBehavior::Removed, "Removed"},
      {SplitBehavior::Isolated, "Isolated"},
      {SplitBehavior::MergedWithPrevious, "MergedWithPrevious"},
      {SplitBehavior::MergedWithNext, "MergedWithNext"},
      {SplitBehavior::Contiguous, "Contiguous"},
  })};
  const std::optional<SplitBehavior> found = kNames.find(behavior.text_or("Isolated"));
  if (!found) throw behavior.unimplemented();
  return *found;
}

void read_bert_normalizer(const Setting& step, const TokenizerConfig& config, std::vector<NormalizerStep>& steps) {
  using enum NormalizerStep::Kind;
  step.allow_only({"type", "clean_text", "handle_chinese_chars", "strip_accents", "lowercase"});
  BertOptions options{.handle_chinese_chars = step["handle_chinese_chars"].flag(),
                      .lowercase = step["lowercase"].flag()};
  if (!step["strip_accents"].is_null()) options.strip_accents = step["strip_accents"].flag();
  options = config.override_bert_options(options);

  if (step["clean_text"].flag()) steps.push_back({CleanText});
  if (options.handle_chinese_chars) steps.push_back({PadChinese});
  if (options.strip_accents.value_or(options.lowercase)) steps.insert(steps.end(), {{Nfd}, {StripNonspacingMarks}});
  if (options.lowercase) steps.push_back({Lowercase});
}

/// Reads a pre-tokenizer other than ByteLevel.
std::vector<SplitStep> read_split_steps(const Setting& step) {
  using enum SplitStep::Kind;
  using enum SplitBehavior;
  const std::string type = step["type"].text();
  if (type == "Split") {
    step.allow_only({"type", "pattern", "behavior", "invert"});
    return {
        {Pattern, read_split_behavior(step["behavior"]), step["invert"].flag(), read_text_pattern(step["pattern"])}};
  }
  if (type == "Digits") {
    step.allow_only({"type", "individual_digits"});
    return {{Digits, step["individual_digits"].flag() ? Isolated : Contiguous}};
  }
  if (type == "Punctuation") {
    step.allow_only({"type", "behavior"});
    return {{Punctuation, read_split_behavior(step["behavior"])}};
  }
  if (!is_one_of(type, "BertPreTokenizer", "Whitespace", "WhitespaceSplit")) {
    throw step["type"].unimplemented(
        "BertPreTokenizer, ByteLevel, Digits, Punctuation, Split, Whitespace or WhitespaceSplit");
  }
  step.allow_only({"type"});
  std::vector<SplitStep> steps{{Spaces, Removed}};
  if (type == "BertPreTokenizer") steps.push_back({Punctuation, Isolated});
  if (type == "Whitespace") steps.push_back({Pattern, Isolated, false, fmt::format("[{}]+", kWordCharacters)});
  return steps;
}

/// Reads the `single` or the `pair` of a TemplateProcessing.
std::vector<TemplatePiece> read_template_pieces(const Setting& processor, bool is_pair) {
  using enum TemplatePiece::Kind;
  const Setting list = processor[is_pair ? "pair" : "single"];
  std::vector<TemplatePiece> pieces;
  for (const Setting& item : list.items()) {
    item.allow_only({"SpecialToken", "Sequence"});
    const bool is_text = item.has("Sequence");
    const Setting piece = item[is_text ? "Sequence" : "SpecialToken"];
    piece.allow_only({"id", "type_id"});
    const int64_t type = piece["type_id"].count();
    if (type > (is_pair ? 1 : 0) || (type == 0 && !pieces.empty() && pieces.back().is_second_type)) {
      throw piece["type_id"].unimplemented("token type 0, followed by type 1 for the second text of a pair");
    }
    const std::string name = piece["id"].text();
    if (is_text) {
      if (!is_one_of(name, "A", "B")) throw piece["id"].damaged(R"(should be "A" or "B")");
      pieces.push_back({name == "A" ? First : Second, 0, type == 1});
      continue;
    }
    const Setting ids = processor["special_tokens"][name]["ids"];
    if (ids.is_null()) throw ids.damaged("is missing");
    for (const Setting& id : ids.items()) pieces.push_back({Special, id.token_id(), type == 1});
  }
  if (std::ranges::count(pieces, First, &TemplatePiece::kind) != 1 ||
      std::ranges::count(pieces, Second, &TemplatePiece::kind) != (is_pair ? 1 : 0)) {
    throw list.damaged("should hold each text once");
  }
  return pieces;
}

/// Reads BertProcessing or RobertaProcessing.
void read_cls_sep_processor(const Setting& processor, bool is_roberta, TokenizerSpec& spec) {
  using enum TemplatePiece::Kind;
  processor.allow_only({"type", "cls", "sep", "trim_offsets", "add_prefix_space"});
  const auto id_of = [&](const char* key) {
    const std::vector<Setting> token = processor[key].items();
    if (token.size() != 2) throw processor[key].damaged("should be a token and its id");
    return token[1].token_id();
  };
  const uint32_t sep = id_of("sep");
  spec.pair_template = spec.single_template = {{Special, id_of("cls")}, {First}, {Special, sep}};
  if (is_roberta) spec.pair_template.push_back({Special, sep});
  spec.pair_template.push_back({Second, 0, !is_roberta});
  spec.pair_template.push_back({Special, sep, !is_roberta});
}

}  // namespace

void read_normalizer(const Setting& stage, const TokenizerConfig& config, TokenizerSpec& spec) {
  using enum NormalizerStep::Kind;
  const std::map<std::string, NormalizerStep::Kind> plain_steps{{"NFC", Nfc},
                                                                {"NFD", Nfd},
                                                                {"NFKC", Nfkc},
                                                                {"NFKD", Nfkd},
                                                                {"Lowercase", Lowercase},
                                                                {"StripAccents", StripMarks}};
  for (const Setting& step : flatten_stages(stage, "normalizers")) {
    const std::string type = step["type"].text();
    if (plain_steps.contains(type)) {
      step.allow_only({"type"});
      spec.normalizers.push_back({plain_steps.at(type)});
    } else if (type == "BertNormalizer") {
      read_bert_normalizer(step, config, spec.normalizers);
    } else if (type == "Strip") {
      step.allow_only({"type", "strip_left", "strip_right"});
      if (step["strip_left"].flag()) spec.normalizers.push_back({StripLeft});
      if (step["strip_right"].flag()) spec.normalizers.push_back({StripRight});
    } else if (type == "Replace") {
      step.allow_only({"type", "pattern", "content"});
      spec.normalizers.push_back({Replace, read_text_pattern(step["pattern"]), step["content"].text()});
    } else {
      throw step["type"].unimplemented(
          "BertNormalizer, NFC, NFD, NFKC, NFKD, Lowercase, StripAccents, Strip or Replace");
    }
  }
}

void read_pre_tokenizer(const Setting& stage, const TokenizerConfig& config, TokenizerSpec& spec) {
  const bool is_bpe = spec.subwords.kind == SubwordSpec::Kind::Bpe;
  for (const Setting& step : flatten_stages(stage, "pretokenizers")) {
    if (spec.byte_level) throw step["type"].unimplemented("no pre-tokenizer after ByteLevel");
    if (step["type"].text() != "ByteLevel") {
      for (const SplitStep& split_step : read_split_steps(step)) spec.splits.push_back(split_step);
      continue;
    }
    if (!is_bpe) throw step["type"].unimplemented("ByteLevel only for BPE");
    step.allow_only({"type", "add_prefix_space", "trim_offsets", "use_regex"});
    spec.byte_level = {.add_prefix_space = config.override_add_prefix_space(step["add_prefix_space"].flag()),
                       .use_regex = step["use_regex"].flag_or(true)};
  }
  if (is_bpe && !spec.byte_level) {
    throw Error(fmt::format("{} has no ByteLevel, and convoy does not implement BPE over characters", stage.place()),
                "use a tokenizer with WordPiece or byte-level BPE");
  }
}

void read_post_processor(const Setting& stage, TokenizerSpec& spec) {
  for (const Setting& step : flatten_stages(stage, "processors")) {
    const std::string type = step["type"].text();
    if (type == "ByteLevel") {
      // It changes only the tokens' offsets.
      step.allow_only({"type", "add_prefix_space", "trim_offsets", "use_regex"});
    } else if (!spec.single_template.empty()) {
      throw step["type"].unimplemented("only one post-processor that adds tokens");
    } else if (type == "TemplateProcessing") {
      step.allow_only({"type", "single", "pair", "special_tokens"});
      spec.single_template = read_template_pieces(step, false);
      spec.pair_template = read_template_pieces(step, true);
    } else if (is_one_of(type, "BertProcessing", "RobertaProcessing")) {
      read_cls_sep_processor(step, type == "RobertaProcessing", spec);
    } else {
      throw step["type"].unimplemented("TemplateProcessing, BertProcessing, RobertaProcessing or ByteLevel");
    }
  }
  if (spec.single_template.empty()) {
    spec.pair_template = spec.single_template = {{TemplatePiece::Kind::First}};
    spec.pair_template.push_back({TemplatePiece::Kind::Second, 0, true});
  }
}

}  // namespace convoy
