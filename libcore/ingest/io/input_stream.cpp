#include "ingest/io/input_stream.h"

#include <algorithm>

#include "base/io/output_file.h"
#include "ingest/io/decompress.h"
#include "ingest/io/endless_guard.h"

namespace convoy {
namespace {

constexpr size_t kReadAheadBytes = size_t{1} << 16;
constexpr size_t kGrowthBytes = size_t{16} << 20;

class FileSource final : public ByteSource {
 public:
  explicit FileSource(File file) : file_(std::move(file)) {}
  size_t read_some(std::span<std::byte> buffer) override { return file_.read(buffer); }

 private:
  File file_;
};

}  // namespace

size_t PieceSource::read_some(std::span<std::byte> buffer) {
  if (unread_.empty()) unread_ = next_piece();
  const size_t count = std::min(buffer.size(), unread_.size());
  std::copy_n(unread_.data(), count, buffer.data());
  unread_ = unread_.subspan(count);
  return count;
}

InputStream InputStream::of_file(File file) {
  std::string name = file.name();
  return {std::make_unique<FileSource>(std::move(file)), std::move(name)};
}

InputStream InputStream::of_content(File file) { return of_content(of_file(std::move(file))); }

InputStream InputStream::of_content(InputStream stream) {
  std::string name = stream.name();
  if (std::unique_ptr<ByteSource> decompressed = decompress_if_compressed(stream)) {
    stream = InputStream(std::move(decompressed), std::move(name));
    stream.decompressed_ = true;
  }
  return stream;
}

InputStream InputStream::open(const Path& path, const Path& scratch) {
  InputStream stream = of_content(File::open(path));
  const bool is_decompressed = stream.decompressed_;
  if (is_stream(path)) stream = guard_against_endless(std::move(stream), scratch);
  stream.decompressed_ = is_decompressed;
  return stream;
}

std::string_view InputStream::peek(size_t size) {
  if (ahead_.size() - ahead_used_ < size) {
    ahead_.erase(ahead_.begin(), ahead_.begin() + static_cast<ptrdiff_t>(ahead_used_));
    ahead_used_ = 0;
    size_t filled = ahead_.size();
    ahead_.resize(std::max(size, kReadAheadBytes));
    while (filled < size) {
      const size_t count = source_->read_some(std::span(ahead_).subspan(filled));
      if (count == 0) break;
      filled += count;
    }
    ahead_.resize(filled);
  }
  return text_of(ahead_).substr(ahead_used_, size);
}

size_t InputStream::read(std::span<std::byte> buffer) {
  size_t done = 0;
  while (done < buffer.size()) {
    const std::span<std::byte> rest = buffer.subspan(done);
    size_t count = 0;
    if (ahead_used_ == ahead_.size() && rest.size() >= kReadAheadBytes) {
      count = source_->read_some(rest);
    } else if (!peek(1).empty()) {
      count = std::min(rest.size(), ahead_.size() - ahead_used_);
      std::memcpy(rest.data(), ahead_.data() + ahead_used_, count);
      ahead_used_ += count;
    }
    if (count == 0) break;
    done += count;
  }
  position_ += static_cast<int64_t>(done);
  return done;
}

bool InputStream::read_exactly(Bytes& bytes, int64_t size) {
  const auto wanted = static_cast<size_t>(size);
  for (size_t done = 0; done < wanted;) {
    const size_t piece = std::min(wanted - done, kGrowthBytes);
    if (bytes.size() < done + piece) bytes.resize(done + piece);
    if (read(std::span(bytes).subspan(done, piece)) < piece) return false;
    done += piece;
  }
  bytes.resize(wanted);
  return true;
}

}  // namespace convoy
