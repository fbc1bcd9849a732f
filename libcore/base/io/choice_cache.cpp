#include "base/io/choice_cache.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cstdlib>

#include "base/error.h"
#include "base/hash.h"
#include "base/text.h"

namespace convoy {
namespace {

// Room for about ten thousand answers. A larger file is truncated to nothing.
constexpr int64_t kLargestCacheBytes = int64_t{1} << 20;

Path cache_folder() {
  for (const auto& [variable, below] : {std::pair{"XDG_CACHE_HOME", "convoy"}, std::pair{"HOME", ".cache/convoy"}}) {
    const char* value = std::getenv(variable);
    if (value != nullptr && Path(value).is_absolute()) return Path(value) / below;
  }
  return {};
}

std::optional<File> open_cache_file(const Path& path, int flags) {
  std::error_code ignored;
  if ((flags & O_CREAT) != 0) std::filesystem::create_directories(path.parent_path(), ignored);
  const int descriptor = ::open(path.c_str(), flags | O_CLOEXEC | O_NONBLOCK, 0666);
  if (descriptor < 0) return std::nullopt;
  File file(descriptor, path.string());
  if (!std::filesystem::is_regular_file(path, ignored)) return std::nullopt;
  return file;
}

}  // namespace

ChoiceCache::ChoiceCache(std::string_view name, const std::string& conditions) {
  if (const Path folder = cache_folder(); !folder.empty())
    path_ = folder / fmt::format("{}-{}.tsv", name, hash_text(hash_bytes(bytes_of(conditions))));
}

void ChoiceCache::read() {
  const std::optional<File> file = open_cache_file(path_, O_RDONLY);
  if (!file) return;
  try {
    const Bytes bytes = file->read_at(0, std::min(file->size(), 2 * kLargestCacheBytes));
    std::vector<std::string_view> lines = split(text_of(bytes), '\n');
    if (!lines.empty()) lines.pop_back();  // the last line has no newline, and may still be being written
    for (const std::string_view line : lines) {
      const std::vector<std::string_view> fields = split(trim(line), '\t');
      if (fields.size() == 2) answers_.try_emplace(std::string(fields[0]), fields[1]);
    }
  } catch (const Error&) {
    return;  // another process has just truncated the file
  }
}

std::string ChoiceCache::answer(const std::string& question, FunctionRef<std::string()> find) {
  if (!answers_.contains(question)) read();
  if (answers_.contains(question)) return answers_.at(question);
  std::optional<File> file = open_cache_file(path_, O_RDWR | O_CREAT | O_APPEND);
  if (!file) return answers_[question];
  const std::string line = fmt::format("{}\t{}\n", question, find());
  try {
    if (file->size() > kLargestCacheBytes && ftruncate(file->descriptor(), 0) != 0) return answers_[question];
    const bool is_cut_short = file->size() > 0 && file->read_at(file->size() - 1, 1)[0] != std::byte{'\n'};
    file->write(bytes_of(fmt::format("{}{}", is_cut_short ? "\t\t-\n" : "", line)));
  } catch (const Error&) {
    return answers_[question];
  }
  read();
  return answers_[question];
}

}  // namespace convoy
