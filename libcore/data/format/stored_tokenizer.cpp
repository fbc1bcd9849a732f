#include "data/format/stored_tokenizer.h"

#include <fmt/format.h>
#include <zstd.h>

#include "base/error.h"
#include "base/hash.h"
#include "base/text.h"
#include "data/text/tokenizer.h"

namespace convoy {
namespace {

constexpr size_t kMostTokenizerBytes = size_t{256} << 20;
/// As base64, this much leaves room in a safetensors header, which has at most 100 MB.
constexpr size_t kMostPackedTokenizerBytes = size_t{32} << 20;
constexpr int kTokenizerZstdLevel = 6;

Error damaged_tokenizer() {
  return Error("the stored files of its tokenizer are damaged", "copy it again, or name the tokenizer's own folder");
}

/// Takes a u32 size, and then as many bytes, from the start of `rest`.
std::string take_sized_text(ByteView& rest) {
  if (rest.size() < 4 || load<uint32_t>(rest.data()) > rest.size() - 4) throw damaged_tokenizer();
  const ByteView text = rest.subspan(4, load<uint32_t>(rest.data()));
  rest = rest.subspan(4 + text.size());
  return std::string(text_of(text));
}

}  // namespace

Bytes pack_tokenizer_files(const TokenizerFiles& files) {
  Bytes plain;
  for (const auto& [name, text] : files.files) {
    for (const std::string_view part : {std::string_view(name), std::string_view(text)}) {
      append_value(plain, static_cast<uint32_t>(part.size()));
      append(plain, bytes_of(part));
    }
  }
  Bytes packed(std::min(ZSTD_compressBound(plain.size()), kMostPackedTokenizerBytes));
  const size_t size = ZSTD_compress(packed.data(), packed.size(), plain.data(), plain.size(), kTokenizerZstdLevel);
  if (plain.size() > kMostTokenizerBytes || ZSTD_isError(size) != 0) {
    throw Error(fmt::format("the tokenizer's files take {}, and the limit is 256 MiB, or 32 MiB once compressed",
                            bytes_text(std::ssize(plain))),
                "use a smaller tokenizer");
  }
  return {packed.begin(), packed.begin() + static_cast<ptrdiff_t>(size)};
}

std::shared_ptr<const StoredTokenizer> StoredTokenizer::shared(StoredTokenizer stored) {
  thread_local std::weak_ptr<const StoredTokenizer> last;
  std::shared_ptr<const StoredTokenizer> known = last.lock();
  if (!known || *known != stored) last = known = std::make_shared<const StoredTokenizer>(std::move(stored));
  return known;
}

std::string StoredTokenizer::describe() const {
  return fmt::format("{}, of {}", hash_text(fingerprint), count_text(vocabulary_size, "token"));
}

TokenizerFiles StoredTokenizer::files() const {
  // The codes for an error and for an unknown size are both above the limit.
  const auto size = ZSTD_getFrameContentSize(packed_files.data(), packed_files.size());
  if (size > kMostTokenizerBytes) throw damaged_tokenizer();
  Bytes plain(size);
  if (ZSTD_decompress(plain.data(), plain.size(), packed_files.data(), packed_files.size()) != size)
    throw damaged_tokenizer();
  TokenizerFiles found;
  for (ByteView rest = plain; !rest.empty();) {
    const std::string name = take_sized_text(rest);
    // The names become those of files when a model is exported.
    if (!name.ends_with(".json") || name.find('/') != std::string::npos) throw damaged_tokenizer();
    found.files[name] = take_sized_text(rest);
  }
  return found;
}

}  // namespace convoy
