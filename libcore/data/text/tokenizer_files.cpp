#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/io/encoding.h"
#include "base/io/file_kind.h"
#include "base/os/shell.h"
#include "base/text.h"
#include "data/text/tokenizer.h"

namespace convoy {
namespace {

/// The cure for a folder whose tokenizer is in an older form, if `folder` is one.
std::optional<std::string> tokenizer_conversion(const Path& folder) {
  std::error_code ignored;
  const auto is_there = [&](const char* name) { return std::filesystem::exists(folder / name, ignored); };
  if (!is_there("vocab.txt") && !is_there("vocab.json")) return std::nullopt;
  // AutoTokenizer learns the class from config.json.
  const char* loader = is_there("config.json") ? "Auto" : is_there("vocab.txt") ? "Bert" : "GPT2";
  return fmt::format(
      "write tokenizer.json with: python -c 'import sys, transformers; "
      "transformers.{}Tokenizer.from_pretrained(sys.argv[1]).save_pretrained(sys.argv[1])' {}",
      loader, shell_word(folder.string()));
}

/// read_text_file() will not do: the tokenizers of large vocabularies are past its limit.
std::string read_tokenizer_json_text(const Path& path) {
  constexpr int64_t kMaxBytes = 100'000'000;
  const File file = File::open_seekable(path);
  const auto wrong = [&] {
    return wrong_file(file, "a tokenizer.json", "give a model's folder or its tokenizer.json");
  };
  const std::string start = start_of_file(file);
  if (!find_byte_order_mark(start) && !trim(start).starts_with('{')) throw wrong();
  if (file.size() > kMaxBytes) {
    throw Error(fmt::format("{} is over the limit of {} for a tokenizer", file.name(), bytes_text(kMaxBytes)),
                "check that it is the file you meant");
  }
  try {
    return decode_text(text_of(file.read_at(0, file.size())));
  } catch (const Error& error) {
    throw error.at(file.name());
  }
}

}  // namespace

TokenizerFiles read_tokenizer_files(const Path& folder_or_file) {
  std::error_code ignored;
  const bool is_folder = std::filesystem::is_directory(folder_or_file, ignored);
  const Path file = is_folder ? folder_or_file / "tokenizer.json" : folder_or_file;
  const Path folder = file.has_parent_path() ? file.parent_path() : Path(".");

  if (is_folder && !std::filesystem::exists(std::filesystem::symlink_status(file, ignored))) {
    throw Error(fmt::format("{} holds no tokenizer.json", folder_or_file.string()),
                tokenizer_conversion(folder).value_or("give a folder that a tokenizer's save_pretrained() wrote"));
  }
  constexpr std::array kOtherFiles{"vocab.txt", "vocab.json", "merges.txt", "tokenizer_config.json", "config.json"};
  if (std::ranges::count(kOtherFiles, file.filename().string()) > 0 && std::filesystem::exists(file, ignored)) {
    const bool has_tokenizer = std::filesystem::exists(folder / "tokenizer.json", ignored);
    throw Error(fmt::format("{} is only a part of a tokenizer", file.string()),
                (has_tokenizer ? std::nullopt : tokenizer_conversion(folder)).value_or("give its folder"));
  }

  TokenizerFiles tokenizer;
  tokenizer.files["tokenizer.json"] = read_tokenizer_json_text(file);
  // The settings in a folder belong to its tokenizer.json, and not to a file of another name.
  if (file.filename() != "tokenizer.json") return tokenizer;
  for (const char* name : {"tokenizer_config.json", "special_tokens_map.json"}) {
    if (std::filesystem::exists(std::filesystem::symlink_status(folder / name, ignored))) {
      tokenizer.files[name] = read_text_file(folder / name);
    }
  }
  return tokenizer;
}

}  // namespace convoy
