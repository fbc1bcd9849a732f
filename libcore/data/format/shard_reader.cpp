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

uint32_t read_version(const File& file) {
  if (!starts_like_shard(file))
    throw wrong_file(file, "a convoy shard", "turn your files into a data set with `convoy shard`");
  const auto version = load<uint32_t>(file.read_at(std::ssize(kShardMagic), 4).data());
  if (version >= 1 && version <= kShardVersion) return version;
  throw Error(
      fmt::format("{} has shard format {}, and this convoy reads formats 1 to {}", file.name(), version, kShardVersion),
      "use a newer convoy");
}

/// Checks the end of the file, and returns the offset of the trailer.
int64_t find_trailer(const File& file) {
  const int64_t size = file.size();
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

/// The tiles of one block.
class ShardReader::Tiles final : public TileSource {
 public:
  Tiles(std::shared_ptr<const ShardFile> file, Range frames) : file_(std::move(file)), frames_(frames) {}

  Bytes read_tile(const TileEntry& entry, int64_t value_bytes) const override {
    const bool is_inside =
        entry.offset >= 0 && entry.frame_bytes >= 0 && entry.frame_bytes <= frames_.size() - entry.offset;
    const int64_t offset = frames_.begin + (is_inside ? entry.offset : 0);
    const Bytes frame = file_->read(offset, is_inside ? entry.frame_bytes : 0);
    return decode_piece(file_->name, "a tile", offset, [&] { return decode_tile(frame, entry, value_bytes); });
  }

 private:
  std::shared_ptr<const ShardFile> file_;
  Range frames_;
};

Bytes ShardReader::ShardFile::read(int64_t offset, int64_t bytes) const {
  if (kept) return kept->read_at(offset, bytes);
  Bytes found = File::open(name).read_at(offset, bytes);
  // If the shard has been replaced, the new file's blocks would pass their checksums, so check its time too.
  if (std::filesystem::last_write_time(name) == modified) return found;
  throw Error(fmt::format("{} was changed while it was being read", name),
              "leave a data set alone while a job uses it");
}

ShardReader::ShardReader(const Path& path) {
  const File file = File::open(path);
  file_->name = path.string();
  file_->modified = std::filesystem::last_write_time(path);
  read_index(file);
}

ShardReader::ShardReader(File file) {
  file_->name = file.name();
  read_index(file_->kept.emplace(std::move(file)));
}

void ShardReader::read_index(const File& file) {
  file_bytes_ = file.size();
  const uint32_t version = read_version(file);
  const int64_t trailer_offset = find_trailer(file);
  int64_t offset = kShardPreambleBytes;
  schema_ = decode_piece(name(), "the header", offset, [&] {
    const Bytes frame = read_message_frame(file, offset, trailer_offset);
    offset += std::ssize(frame);
    return decode_header(decode_frame(kHeaderTag, frame), version);
  });
  decode_piece(name(), "the trailer", trailer_offset, [&] {
    const int64_t end = file_bytes_ - kShardFooterBytes;
    const Bytes frame = read_message_frame(file, trailer_offset, end);
    if (trailer_offset + std::ssize(frame) != end) throw Error("more follows it, as if shards had been joined");
    trailer_ = decode_trailer(decode_frame(kTrailerTag, frame), schema_, version);
    for (const BlockEntry& block : trailer_.blocks) {
      offsets_.push_back(offset + block.tile_bytes);
      offset = std::min(offsets_.back() + block.frame_bytes, file_bytes_);
    }
    if (offset != trailer_offset) throw Error("its index does not match the file");
  });
}

Block ShardReader::read_block(int64_t index) const {
  const BlockEntry& entry = trailer_.blocks.at(index);
  const int64_t offset = offsets_[index];
  const Bytes frame = file_->read(offset, entry.frame_bytes);
  return decode_piece(name(), fmt::format("block {}", index + 1), offset, [&] {
    return Block(decode_block(decode_frame(kBlockTag, frame), entry), entry.samples, schema_,
                 std::make_shared<Tiles>(file_, Range{offset - entry.tile_bytes, offset}));
  });
}

void ShardReader::prefetch_block(int64_t index) const {
  const int descriptor = file_->kept ? file_->kept->descriptor() : open(name().c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return;  // read_block() will say why
  posix_fadvise(descriptor, offsets_[index], trailer_.blocks[index].frame_bytes, POSIX_FADV_WILLNEED);
  if (!file_->kept) close(descriptor);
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
