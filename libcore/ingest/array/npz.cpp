// NumPy's .npz format: a zip archive of .npy files.

#include <archive.h>
#include <archive_entry.h>
#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>

#include "base/text.h"
#include "ingest/array/array_bundle.h"
#include "ingest/io/utf8_locale.h"

namespace convoy {
namespace {

constexpr size_t kNpzReadBytes = size_t{1} << 16;

/// One pass through the archive. Each cursor has its own position in the file, so several members can be read in step.
class NpzCursor {
 public:
  explicit NpzCursor(const File& file) : file_(file), size_(file.size()), zip_(archive_read_new(), archive_read_free) {
    if (!zip_) throw std::bad_alloc();
    const Utf8Locale locale;
    archive_read_support_format_zip_seekable(zip_.get());
    archive_read_set_read_callback(zip_.get(), read_block);
    archive_read_set_seek_callback(zip_.get(), seek);
    archive_read_set_callback_data(zip_.get(), this);
    if (archive_read_open1(zip_.get()) != ARCHIVE_OK) {
      throw Error(fmt::format("{} is cut short, or is not an .npz file: no zip directory ends it", file.name()),
                  "download, copy or save it again");
    }
  }
  NpzCursor(const NpzCursor&) = delete;
  NpzCursor& operator=(const NpzCursor&) = delete;

  /// Moves to the next .npy member, and returns its name without the extension.
  std::optional<std::string> next_array() {
    const Utf8Locale locale;
    while (true) {
      archive_entry* entry = nullptr;
      const int status = archive_read_next_header(zip_.get(), &entry);
      if (status == ARCHIVE_EOF) return std::nullopt;
      if (status < ARCHIVE_WARN) throw damage(file_.name());
      const char* path = archive_entry_pathname(entry);
      const std::string_view name = path != nullptr ? path : "";
      if (name.ends_with(".npy") && !name.starts_with("__MACOSX/")) return printable(name.substr(0, name.size() - 4));
    }
  }

  /// libarchive compares the CRC as a member ends.
  size_t read(std::span<std::byte> buffer, const std::string& place) {
    const la_ssize_t count = archive_read_data(zip_.get(), buffer.data(), buffer.size());
    if (count < 0) throw damage(place);
    return static_cast<size_t>(count);
  }

 private:
  Error damage(const std::string& place) const {
    const char* reason = archive_error_string(zip_.get());
    return Error(fmt::format("{} is damaged: {}", place, printable(trim(reason != nullptr ? reason : "invalid data"))),
                 "download, copy or save it again");
  }

  static la_ssize_t read_block(archive* zip, void* data, const void** block) {
    NpzCursor& self = *static_cast<NpzCursor*>(data);
    try {
      self.block_.resize(std::clamp<int64_t>(self.size_ - self.offset_, 0, kNpzReadBytes));
      self.file_.read_at(self.offset_, self.block_);
    } catch (const std::exception& error) {
      archive_set_error(zip, EIO, "%s", error.what());
      return ARCHIVE_FATAL;
    }
    self.offset_ += std::ssize(self.block_);
    *block = self.block_.data();
    return std::ssize(self.block_);
  }

  static la_int64_t seek(archive* /*zip*/, void* data, la_int64_t offset, int whence) {
    NpzCursor& self = *static_cast<NpzCursor*>(data);
    const int64_t base = whence == SEEK_SET ? 0 : (whence == SEEK_CUR ? self.offset_ : self.size_);
    if (offset < -base || offset > self.size_ - base) return ARCHIVE_FATAL;
    self.offset_ = base + offset;
    return self.offset_;
  }

  const File& file_;
  int64_t size_;
  int64_t offset_ = 0;
  Bytes block_;
  std::unique_ptr<archive, int (*)(archive*)> zip_;
};

/// The member that a cursor is at.
class NpzMember final : public ByteSource {
 public:
  NpzMember(std::shared_ptr<NpzCursor> cursor, std::string place)
      : cursor_(std::move(cursor)), place_(std::move(place)) {}

  size_t read_some(std::span<std::byte> buffer) override { return cursor_->read(buffer, place_); }

 private:
  std::shared_ptr<NpzCursor> cursor_;
  std::string place_;
};

class NpzBundle final : public ArrayBundle {
 public:
  explicit NpzBundle(File zip) : ArrayBundle(std::move(zip)) {
    const auto cursor = std::make_shared<NpzCursor>(file());
    while (const std::optional<std::string> array_name = cursor->next_array()) {
      BundledArray array{.name = *array_name};
      InputStream stream = member(cursor, array.name);
      try {
        const std::optional<ArrayHeader> header = read_npy_header(stream);
        if (!header) throw Error(fmt::format("{} has no .npy header", stream.name()), "save it again with numpy.savez");
        array.header = *header;
      } catch (const Error& error) {
        array.problem = error;
      }
      add(std::move(array));
    }
  }

 private:
  InputStream member(const std::shared_ptr<NpzCursor>& cursor, const std::string& array_name) const {
    return {std::make_unique<NpzMember>(cursor, place_of(array_name)), place_of(array_name)};
  }

  InputStream open_values(const BundledArray& array, const ArrayHeader& /*header*/) const override {
    const auto cursor = std::make_shared<NpzCursor>(file());
    while (const std::optional<std::string> array_name = cursor->next_array()) {
      if (*array_name != array.name) continue;
      InputStream stream = member(cursor, array.name);
      read_npy_header(stream);
      return stream;
    }
    throw Error(fmt::format("{} changed while it was read", name()), "wait until it is whole");
  }
};

}  // namespace

std::unique_ptr<ArrayBundle> open_npz(File file) { return std::make_unique<NpzBundle>(std::move(file)); }

}  // namespace convoy
