#include "ingest/inputs.h"

#include <algorithm>
#include <utility>

#include "base/machine.h"
#include "base/output_file.h"

namespace convoy {
namespace {

constexpr int kMostDefaultThreads = 16;
constexpr size_t kUnpackBytes = size_t{1} << 20;

class CopySource final : public ByteSource {
 public:
  explicit CopySource(std::shared_ptr<const File> file) : file_(std::move(file)), left_(file_->size()) {}

  size_t read_some(std::span<std::byte> buffer) override {
    const int64_t count = std::min(std::ssize(buffer), left_);
    file_->read_at(offset_, buffer.first(count));
    offset_ += count;
    left_ -= count;
    return count;
  }

 private:
  std::shared_ptr<const File> file_;
  int64_t offset_ = 0;
  int64_t left_;
};

InputStream stream_of_copy(const std::shared_ptr<const File>& copy) {
  return {std::make_unique<CopySource>(copy), copy->name()};
}

}  // namespace

int Inputs::threads() const { return options_.threads.value_or(std::min(usable_cores(), kMostDefaultThreads)); }

std::string_view Inputs::peek(size_t input, size_t size) {
  if (!peeked_ || peeked_input_ != input) peeked_ = open(input);
  peeked_input_ = input;
  return peeked_->peek(size);
}

InputStream Inputs::open(size_t input) {
  if (peeked_ && peeked_input_ == input) return *std::exchange(peeked_, std::nullopt);
  return copies_.contains(input) ? stream_of_copy(copies_.at(input)) : InputStream::open(path(input), scratch_);
}

File Inputs::open_seekable(size_t input) {
  InputStream stream = open(input);
  if (!is_stream(path(input)) && !stream.is_decompressed()) return File::open(path(input));
  File copy = File::temporary(scratch_);
  Bytes buffer(kUnpackBytes);
  while (const size_t size = stream.read(buffer)) copy.write(std::span(buffer).first(size));
  copy.rewind();
  copy.rename_in_messages(name(input));
  return copy;
}

StreamOpener Inputs::opener(size_t input) {
  if (!is_stream(path(input))) return [file = path(input)] { return InputStream::open(file); };
  if (!copies_.contains(input)) copies_.emplace(input, std::make_shared<File>(open_seekable(input)));
  return [copy = copies_.at(input)] { return stream_of_copy(copy); };
}

}  // namespace convoy
