#include "base/text.h"
#include "data/text/tokenizer.h"
#include "support/temp_folder.h"
#include "targets.h"

namespace convoy::fuzz {

void read_tokenizer(const Path& file, size_t variant) {
  // The seeds are tokenizer.json, tokenizer_config.json and a text, with zeros between them.
  const std::string content = content_of(file);
  const std::vector<std::string_view> parts = split(content, '\0');
  TokenizerFiles files{{{"tokenizer.json", std::string(parts[0])}}};
  if (parts.size() > 2) files.files["tokenizer_config.json"] = parts[1];
  const Tokenizer tokenizer(files);

  const std::string_view text = parts.back();
  const size_t cut = tokenizer.safe_cut(text.substr(0, text.size() * (variant + 1) / kVariants));
  Tokenizer::Encoder encoder(tokenizer);
  std::vector<uint32_t> whole;
  encoder.encode(text, whole);
  std::vector<uint32_t> joined;
  encoder.encode(text.substr(0, cut), joined);
  encoder.encode(text.substr(cut), joined);
  ensure(joined == whole, "a safe cut keeps the ids");

  const auto max_length = static_cast<int64_t>(4 + variant);
  const Encoded sample = encoder.encode_sample(text, text.substr(cut), max_length);
  ensure(std::ssize(sample.ids) <= max_length, "a sample fits its length");
  for (const uint32_t id : sample.ids) ensure(id < tokenizer.vocabulary_size(), "an id is in the vocabulary");
}

}  // namespace convoy::fuzz
