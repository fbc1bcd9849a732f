#include "base/io/pipe_copy.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "base/error.h"
#include "base/io/disk_reserve.h"
#include "base/text.h"

// Only the framing of each format is known here; the readers check the rest. See formats/shard.md and formats/model.md.

namespace convoy {
namespace {

constexpr int64_t kPipeStartBytes = int64_t{1} << 16;
constexpr int64_t kPipePieceBytes = int64_t{1} << 20;

class PipeCopier {
 public:
  explicit PipeCopier(File pipe) : pipe_(std::move(pipe)) {}

  File copy() && {
    copy_up_to(kPipeStartBytes);
    const std::string start = text_at(0, std::min<int64_t>(size_, 9));
    if (start.starts_with("CONVOYSH")) {
      copy_shard();
    } else if (start.size() == 9 && start.back() == '{') {
      copy_safetensors();
    } else if (start.starts_with('\x08')) {  // the tag of ONNX's first field
      copy_up_to(int64_t{1} << 31);          // one byte over protobuf's limit
    }
    copy_.rewind();
    copy_.rename_in_messages(pipe_.name());
    return std::move(copy_);
  }

 private:
  /// Returns false if the pipe has fewer bytes.
  bool copy_up_to(int64_t end) {
    while (size_ < end) {
      piece_.resize(std::min(end - size_, kPipePieceBytes));
      piece_.resize(pipe_.read(piece_));
      if (piece_.empty()) return false;
      reserve_.check(pipe_.name());
      copy_.write(piece_);
      size_ += std::ssize(piece_);
    }
    return true;
  }

  std::string text_at(int64_t offset, int64_t size) const { return std::string(text_of(copy_.read_at(offset, size))); }
  uint64_t length_at(int64_t offset) const { return load<uint64_t>(copy_.read_at(offset, 8).data()); }

  void copy_shard() {
    constexpr int64_t kPreambleBytes = 12;
    constexpr int64_t kPrefixBytes = 12;
    constexpr int64_t kChecksumBytes = 8;
    constexpr int64_t kFooterBytes = 16;
    constexpr uint64_t kLongestPayload = uint64_t{1} << 31;
    for (int64_t offset = kPreambleBytes; copy_up_to(offset + kPrefixBytes);) {
      const std::string tag = text_at(offset, 4);
      const uint64_t length = length_at(offset + 4);
      if ((tag != "HEAD" && tag != "BLCK" && tag != "TAIL") || length > kLongestPayload) return;
      offset += kPrefixBytes + static_cast<int64_t>(length) + kChecksumBytes;
      if (tag != "TAIL") continue;
      if (!copy_up_to(offset + kFooterBytes + 1)) return;
      throw Error(
          fmt::format("{} goes on past byte {}, where its shard ends", pipe_.name(), count_text(offset + kFooterBytes)),
          "a pipe carries one shard; name several as files, or their folder");
    }
  }

  void copy_safetensors() {
    constexpr int64_t kLengthBytes = 8;
    constexpr uint64_t kLongestHeader = 100'000'000;
    constexpr int64_t kLongestData = int64_t{1} << 60;
    constexpr std::string_view kKey = "\"data_offsets\"";
    if (length_at(0) > kLongestHeader) return;
    const auto length = static_cast<int64_t>(length_at(0));
    if (!copy_up_to(kLengthBytes + length)) return;
    // Search the header as text, because parsing a hostile header could take many times its size in memory.
    const std::string header = text_at(kLengthBytes, length);
    int64_t data_bytes = 0;
    for (size_t at = header.find(kKey); at != std::string::npos; at = header.find(kKey, at)) {
      at = header.find(',', at);
      if (at == std::string::npos) break;
      data_bytes = std::max<int64_t>(data_bytes, std::strtoll(&header[at + 1], nullptr, 10));
    }
    // With one byte more, the reader can tell that something follows.
    copy_up_to(kLengthBytes + length + std::min(data_bytes, kLongestData) + 1);
  }

  File pipe_;
  File copy_ = File::temporary();
  DiskReserve reserve_{Path()};
  Bytes piece_;
  int64_t size_ = 0;
};

}  // namespace

File copy_pipe(File pipe) { return PipeCopier(std::move(pipe)).copy(); }

}  // namespace convoy
