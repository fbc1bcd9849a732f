#include "data/format/shard_reader.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "base/error.h"
#include "base/io/file_kind.h"
#include "base/text.h"

namespace convoy {
namespace {

constexpr const char* kRemakeHint = "copy it again, or make the data set again with `convoy shard`";

/// Runs `decode`, and names the shard and the piece in its failure.
template <typename Decode>
auto decode_piece(const std::string& shard, const std::string& piece, int64_t offset, Decode decode) {
  try {
    return decode();
  } catch (const Error& error) {
    if (!error.hint().empty()) throw error.at(shard);
    throw Error(fmt::format("{} is damaged: {}, at byte {}: {}", shard, piece, count_text(offset), error.what()),
                kRemakeHint);
  }
}

Bytes read_message_frame(const File& file, int64_t offset, int64_t limit) {
  const auto length = load<int64_t>(file.read_at(offset + 4, 8).data());
  if (length < 0 || length > std::min(kMaxMessageBytes, limit - offset - kFrameOverheadBytes)) {
    throw Error("its length is wrong");
  }
  return file.read_at(offset, length + kFrameOverheadBytes);
}

/// Checks both ends of the file, and returns the offset of the trailer.
int64_t check_ends(const File& file) {
  const int64_t size = file.size();
  if (!starts_like_shard(file))
    throw wrong_file(file, "a convoy shard", "turn your files into a data set with `convoy shard`");
  const auto version = load<uint32_t>(file.read_at(std::ssize(kShardMagic), 4).data());
  if (version != kShardVersion) {
    throw Error(
        fmt::format("{} has shard format {}, and this convoy reads format {}", file.name(), version, kShardVersion),
        "use a newer convoy");
  }
  const Bytes footer = file.read_at(std::max<int64_t>(0, size - kShardFooterBytes), kShardFooterBytes);
  const auto offset = load<int64_t>(footer.data());
  if (!text_of(footer).ends_with(kShardMagic) || offset < kShardPreambleBytes ||
      offset > size - kShardFooterBytes - kFrameOverheadBytes) {
    throw Error(
        fmt::format("{} is cut short or damaged: its {} end without a trailer", file.name(), count_text(size, "byte")),
        kRemakeHint);
  }
  return offset;
}

}  // namespace

ShardReader::ShardReader(const Path& path) : name_(path.string()) {
  const File file = File::open(path);
  modified_ = std::filesystem::last_write_time(path);
  read_index(file);
}

ShardReader::ShardReader(File file) : name_(file.name()), kept_(std::make_shared<File>(std::move(file))) {
  read_index(*kept_);
}

void ShardReader::read_index(const File& file) {
  file_bytes_ = file.size();
  const int64_t trailer_offset = check_ends(file);
  int64_t offset = kShardPreambleBytes;
  schema_ = decode_piece(name_, "the header", offset, [&] {
    const Bytes frame = read_message_frame(file, offset, trailer_offset);
    offset += std::ssize(frame);
    return decode_header(decode_frame(kHeaderTag, frame));
  });
  decode_piece(name_, "the trailer", trailer_offset, [&] {
    const int64_t end = file_bytes_ - kShardFooterBytes;
    const Bytes frame = read_message_frame(file, trailer_offset, end);
    if (trailer_offset + std::ssize(frame) != end) throw Error("more follows it, as if shards had been joined");
    trailer_ = decode_trailer(decode_frame(kTrailerTag, frame), schema_);
    for (const BlockEntry& block : trailer_.blocks) {
      offsets_.push_back(offset);
      offset += block.frame_bytes;
    }
    if (offset != trailer_offset) throw Error("its index does not match the file");
  });
}

Block ShardReader::read_block(int64_t index) const {
  const BlockEntry& entry = trailer_.blocks.at(index);
  const int64_t offset = offsets_[index];
  const Bytes frame =
      kept_ ? kept_->read_at(offset, entry.frame_bytes) : File::open(name_).read_at(offset, entry.frame_bytes);
  // If the shard has been replaced, the new file's blocks would pass their checksums, so check its time too.
  if (!kept_ && std::filesystem::last_write_time(name_) != modified_) {
    throw Error(fmt::format("{} was changed while it was being read", name_),
                "leave a data set alone while a job uses it");
  }
  return decode_piece(name_, fmt::format("block {}", index + 1), offset, [&] {
    return Block(decode_block(decode_frame(kBlockTag, frame), entry), entry.samples, schema_);
  });
}

void ShardReader::prefetch_block(int64_t index) const {
  const int descriptor = kept_ ? kept_->descriptor() : open(name_.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return;  // read_block() will say why
  posix_fadvise(descriptor, offsets_[index], trailer_.blocks[index].frame_bytes, POSIX_FADV_WILLNEED);
  if (!kept_) close(descriptor);
}

bool starts_like_shard(const File& file) {
  return file.size() >= std::ssize(kShardMagic) && text_of(file.read_at(0, std::ssize(kShardMagic))) == kShardMagic;
}

std::vector<Path> shards_in(const Path& folder) {
  std::vector<Path> shards;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    const Path& path = entry.path();
    if (path.extension() == kShardExtension && !path.filename().native().starts_with('.')) shards.push_back(path);
  }
  std::ranges::sort(shards);
  return shards;
}

}  // namespace convoy
