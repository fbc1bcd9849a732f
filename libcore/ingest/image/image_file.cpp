#include "ingest/image/image_file.h"

#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"

namespace convoy {
namespace {

class ImageFileSource final : public ByteSource {
 public:
  explicit ImageFileSource(ImageFile file) : file_(std::move(file)) {}

  size_t read_some(std::span<std::byte> buffer) override {
    const size_t count = file_.read_at(position_, buffer);
    position_ += static_cast<int64_t>(count);
    return count;
  }

 private:
  ImageFile file_;
  int64_t position_ = 0;
};

}  // namespace

ImageFile ImageFile::open(const Path& path) {
  if (std::filesystem::is_other(path)) throw Error("it is not a regular file");
  const auto file = std::make_shared<const File>(File::open(path));
  return {file, {0, file->size()}};
}

size_t ImageFile::read_at(int64_t offset, std::span<std::byte> buffer) const {
  if (offset < 0 || offset >= size()) return 0;
  buffer = buffer.first(std::min(std::ssize(buffer), size() - offset));
  file_->read_at(bytes_.begin + offset, buffer);
  return buffer.size();
}

Bytes ImageFile::read_whole() const {
  if (size() > kMaxImageFileBytes)
    throw Error(fmt::format("it has {}, and the limit is 512 MiB", bytes_text(size())), "scale it down");
  return file_->read_at(bytes_.begin, size());
}

std::string ImageFile::start(int64_t size) const {
  std::string text(size, '\0');
  text.resize(read_at(0, std::as_writable_bytes(std::span(text))));
  return text;
}

InputStream ImageFile::content() const {
  return InputStream::of_content(InputStream(std::make_unique<ImageFileSource>(*this), "the file"));
}

}  // namespace convoy
