#include "ingest/text/text_files.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/io/console.h"
#include "base/text.h"
#include "base/unicode.h"
#include "ingest/image/class_folders.h"
#include "ingest/image/file_tree.h"
#include "ingest/io/text_stream.h"
#include "ingest/records/file_names.h"
#include "ingest/records/parquet_table.h"

namespace convoy {
namespace {

constexpr size_t kTextPieceBytes = size_t{256} << 10;
constexpr size_t kMostUncutTextBytes = size_t{64} << 20;
constexpr const char* kTextColumnCure = "name its column of text with --text";

/// The depth of the folders that name the classes, if there are any.
std::optional<int64_t> text_class_level(const std::vector<TextFile>& files, const std::string& name,
                                        const ShardOptions& options) {
  if (!options.label.empty()) {
    if (const std::optional<int64_t> level = parse_integer(options.label); level && *level >= 1) return level;
    throw usage_error(
        fmt::format("--label {} is not the depth of the class folders in {}", in_quotes(options.label), name),
        fmt::format("give a number from 1; or, if the input is a table, {}", kTextColumnCure));
  }
  if (options.context || (options.like && options.like->targets.kind != TargetKind::Class)) return std::nullopt;
  std::vector<std::string> paths(files.size());
  std::ranges::transform(files, paths.begin(), &TextFile::id);
  return find_class_level(paths, name, options);
}

std::vector<TextFile> text_files_of_input(const Inputs& inputs, size_t input) {
  const std::string name = inputs.name(input);
  const bool is_folder = std::filesystem::is_directory(inputs.path(input));
  std::vector<TextFile> files;
  if (!is_folder) files.push_back({input, inputs.path(input), printable(name)});
  if (is_folder) {
    open_folder_tree(inputs.path(input))->visit([&](FileTree::Entry& entry) {
      // A pipe in a folder would never end. A broken link is kept, so that it is reported. The output may lie here too.
      if (std::error_code unknown;
          !std::filesystem::is_other(entry.file(), unknown) && entry.file().extension() != ".shard")
        files.push_back({input, entry.file(), printable(entry.path())});
    });
  }
  if (files.empty()) throw Error(fmt::format("{} holds no files", name), "check that it is the folder you meant");
  if (!is_folder && inputs.options().label.empty()) return files;
  const std::optional<int64_t> level = text_class_level(files, name, inputs.options());
  if (!level) return files;
  std::vector<std::string> loose;
  for (TextFile& file : files) {
    file.class_name = is_folder ? class_folder(file.id, *level) : "";
    if (file.class_name.empty()) loose.push_back(file.id);
  }
  if (loose.size() == files.size())
    throw usage_error(fmt::format("{} has no class folders at depth {}", name, *level),
                      fmt::format("leave out --label; or, if the input is a table, {}", kTextColumnCure));
  if (!loose.empty()) note(fmt::format("{}: leaving out what is in no class folder: {}", name, list_text(loose)));
  std::erase_if(files, [](const TextFile& file) { return file.class_name.empty(); });
  return files;
}

InputStream as_plain_text(InputStream stream, const std::string& encoding) {
  constexpr size_t kCheckedBytes = 1024;
  const std::string_view raw = stream.peek(kCheckedBytes);
  if (starts_like_parquet(raw)) throw Error(fmt::format("{} is a table", stream.name()), kTextColumnCure);
  if (starts_like_zip(raw) || starts_like_tar(raw))
    throw Error(fmt::format("{} is an archive", stream.name()), "unpack it, and name the folder");
  InputStream decoded = decode_stream(std::move(stream), encoding);
  if (std::ranges::count(decoded.peek(kCheckedBytes), '\0') <= 1) return decoded;
  throw Error(
      fmt::format("{} has zero bytes, so it is not text in {}", decoded.name(), encoding.empty() ? "UTF-8" : encoding),
      "if it is text, name its encoding, as in --encoding UTF-16LE");
}

}  // namespace

std::vector<TextFile> list_text_files(const Inputs& inputs) {
  std::vector<TextFile> files;
  for (size_t input = 0; input < inputs.size(); ++input) {
    for (TextFile& file : text_files_of_input(inputs, input)) {
      const std::string name = input_name(file.path);
      if (!inputs.options().format && (has_table_extension(name) || name.ends_with(".json"))) {
        throw usage_error(fmt::format("{} is named as a table", name),
                          fmt::format("{}, or pass --format text to read it as plain text", kTextColumnCure));
      }
      if (!files.empty() && file.class_name.empty() != files[0].class_name.empty()) {
        throw Error(fmt::format("of {} and {}, only one is in a class folder", input_name(files[0].path), name),
                    "shard the texts without labels by themselves");
      }
      files.push_back(std::move(file));
    }
  }
  return files;
}

TextPieces::TextPieces(InputStream stream, const std::string& encoding)
    : stream_(as_plain_text(std::move(stream), encoding)) {}

bool TextPieces::read_more() {
  if (text_.size() > kMostUncutTextBytes) return false;
  // The size doubles, so that a long search for a cut stays linear.
  const size_t wanted = std::clamp(text_.size(), kTextPieceBytes, kMostUncutTextBytes / 4);
  std::string more(stream_.peek(wanted).size(), '\0');
  stream_.read(std::as_writable_bytes(std::span(more)));
  const std::string_view following = stream_.peek(1);
  has_read_all_ = following.empty();
  if (more.ends_with('\r') && following == "\n") more.pop_back();
  append_with_line_feeds(text_, more);
  return true;
}

std::string TextPieces::next(const Tokenizer& tokenizer) {
  while (read_more()) {
    if (has_read_all_) return std::exchange(text_, {});
    // The text may end in the middle of a character.
    const size_t cut = tokenizer.safe_cut(std::string_view(text_).substr(0, valid_utf8_size(text_)));
    if (cut == 0) continue;
    std::string piece = std::exchange(text_, text_.substr(cut));
    piece.resize(cut);
    return piece;
  }
  throw Error(
      fmt::format("{} goes on for over 64 MiB without a break between words, which is the limit", stream_.name()),
      "cut it into smaller files");
}

std::string TextPieces::whole() {
  while (!has_read_all_ && read_more()) {
  }
  if (!has_read_all_ || text_.size() > kMostUncutTextBytes) {
    throw Error(fmt::format("{} is over 64 MiB, which is the limit for one sample", stream_.name()),
                "to predict next tokens, add --context");
  }
  if (text_.ends_with('\n')) text_.pop_back();
  return std::exchange(text_, {});
}

}  // namespace convoy
