#include "ingest/text/text_options.h"

#include <fmt/format.h>

#include "base/error.h"
#include "ingest/records/file_names.h"
#include "ingest/records/parquet_table.h"

namespace convoy {
namespace {

/// Whether the inputs are plain text although --like was made from a table.
bool has_plain_text_inputs(const ShardOptions& options) {
  if (options.format) return options.format == Format::Text;
  const Path& first = options.inputs.front();
  if (std::filesystem::is_directory(first)) return !is_parquet_folder(first);
  // A table to classify is often called .txt too.
  return options.context && has_text_extension(first.native());
}

void follow_like_text(ShardOptions& options, Schema& like) {
  const TextForm& text = like.input().text;
  if (!options.tokenizer) {
    options.tokenizer_name = "--like";
    options.tokenizer = text.tokenizer->files();
  }
  const bool has_next_tokens = like.targets.kind == TargetKind::NextToken;
  if (!options.context && !options.max_length)
    (has_next_tokens && !options.names_targets() ? options.context : options.max_length) = text.max_length;
  if (options.text.empty() && !has_plain_text_inputs(options)) options.text = text.columns;
  if (!options.context && !has_next_tokens) return;
  like.targets = {};
  like.settings.label_name = like.settings.id_name = like.settings.weight_name = "";
}

void check_context_options(const ShardOptions& options) {
  const char* cure = "leave out one of them";
  if (options.max_length) throw usage_error("--context and --max-length cannot go together", cure);
  if (options.names_targets())
    throw usage_error("--context is for predicting next tokens, so it takes no other target",
                      "to cut long texts short, use --max-length");
  for (const auto& [flag, is_given] : {std::pair("a second --text", options.text.size() > 1),
                                       {"--id", !options.id.empty()},
                                       {"--group", !options.group.empty()},
                                       {"--weight", !options.weight.empty()},
                                       {"--weight-file", !options.weight_files.empty()}}) {
    if (is_given)
      throw usage_error(fmt::format("--context joins the texts and cuts them anew, so {} cannot go with it", flag),
                        cure);
  }
}

}  // namespace

void settle_text_options(ShardOptions& options) {
  const bool is_like_text = options.like && options.like->input().is_text();
  if (is_like_text) follow_like_text(options, *options.like);
  const bool asks_for_text =
      !options.text.empty() || options.max_length || options.context || options.format == Format::Text;
  if (options.like && !is_like_text && (asks_for_text || options.tokenizer)) {
    throw usage_error(fmt::format("--like has {}, and not text", options.like->describe()),
                      "leave out --like, or the options for text");
  }
  if (asks_for_text && !options.tokenizer) {
    throw usage_error("text needs --tokenizer",
                      "name the folder of the Hugging Face model that you will train, or a convoy model of text");
  }
  if (options.text.size() > 2)
    throw usage_error("--text is given more than twice", "a sample is one text or a pair of texts");
  if (!options.text.empty() && options.format == Format::Text)
    throw usage_error("--text names a column, and plain text has none", "leave out --text or --format");
  if (options.context) check_context_options(options);
}

}  // namespace convoy
