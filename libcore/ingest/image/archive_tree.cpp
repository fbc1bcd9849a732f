#include <archive.h>
#include <archive_entry.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/text.h"
#include "ingest/image/file_tree.h"
#include "ingest/io/utf8_locale.h"

namespace convoy {
namespace {

constexpr size_t kArchiveReadBytes = size_t{1} << 16;
constexpr size_t kTarBlockBytes = 512;

std::string archive_reason(archive* reader) {
  const char* reason = archive_error_string(reader);
  return reason != nullptr ? std::string(trim(reason)) : "it cannot be read";
}

class ArchiveEntry final : public FileTree::Entry {
 public:
  ArchiveEntry(archive* reader, std::string path, bool is_link)
      : reader_(reader), path_(std::move(path)), is_link_(is_link) {}

  const std::string& path() const override { return path_; }
  Path file() const override { return {}; }

  Bytes read(int64_t most) override {
    if (is_link_)
      throw Error("it is a link inside the archive", "make the archive with tar --dereference --hard-dereference");
    Bytes bytes;
    std::array<std::byte, kArchiveReadBytes> piece{};
    while (std::ssize(bytes) < most) {
      const la_ssize_t count =
          archive_read_data(reader_, piece.data(), std::min(piece.size(), static_cast<size_t>(most) - bytes.size()));
      if (count < 0) throw Error(archive_reason(reader_), "download or make the archive again");
      if (count == 0) break;
      append(bytes, std::span(piece).first(count));
    }
    return bytes;
  }

 private:
  archive* reader_;
  std::string path_;
  bool is_link_;
};

/// The path without "./", and with the backslashes of some Windows tools as slashes. Returns nothing if any part of the
/// path is hidden.
std::optional<std::string> visible_path(std::string stored) {
  std::ranges::replace(stored, '\\', '/');
  std::string path;
  for (const std::string_view name : split(stored, '/')) {
    if (name.empty() || name == "." || name == "..") continue;
    if (is_hidden_name(name)) return std::nullopt;
    if (!path.empty()) path += '/';
    path += name;
  }
  return path;
}

class ArchiveTree final : public FileTree {
 public:
  explicit ArchiveTree(File file) : file_(std::move(file)) {}

  int64_t visit(FunctionRef<void(Entry&)> visitor) override {
    const Utf8Locale locale;
    const std::unique_ptr<archive, int (*)(archive*)> reader(archive_read_new(), archive_read_free);
    archive_read_support_format_tar(reader.get());
    archive_read_support_format_zip_seekable(reader.get());
    file_.rewind();
    std::string last;
    if (archive_read_open_fd(reader.get(), file_.descriptor(), kArchiveReadBytes) != ARCHIVE_OK)
      throw damage(last, archive_reason(reader.get()));

    int64_t hidden = 0;
    archive_entry* header = nullptr;
    for (int status = 0; (status = archive_read_next_header(reader.get(), &header)) != ARCHIVE_EOF;) {
      const char* name = status >= ARCHIVE_WARN ? archive_entry_pathname(header) : nullptr;
      if (name == nullptr) throw damage(last, archive_reason(reader.get()));
      last = name;
      if (archive_entry_filetype(header) == AE_IFDIR) continue;
      const std::optional<std::string> path = visible_path(last);
      if (!path) {
        ++hidden;
        continue;
      }
      ArchiveEntry entry(reader.get(), *path,
                         archive_entry_filetype(header) == AE_IFLNK || archive_entry_hardlink(header) != nullptr);
      visitor(entry);
    }
    const bool is_tar = (archive_format(reader.get()) & ARCHIVE_FORMAT_BASE_MASK) == ARCHIVE_FORMAT_TAR;
    // libarchive takes a tar file that was cut between two members for a whole one.
    if (is_tar &&
        archive_filter_bytes(reader.get(), 0) < archive_read_header_position(reader.get()) + int64_t{kTarBlockBytes}) {
      throw damage(last, "its end mark is missing");
    }
    return hidden;
  }

 private:
  Error damage(const std::string& last, const std::string& reason) const {
    return Error(fmt::format("{} is cut short or damaged{}: {}", file_.name(),
                             last.empty() ? "" : " after " + in_quotes(last), reason),
                 "download or make the archive again");
  }

  File file_;
};

}  // namespace

std::unique_ptr<FileTree> open_archive_tree(File file) { return std::make_unique<ArchiveTree>(std::move(file)); }

bool starts_like_tar(std::string_view start) {
  return start.size() >= kTarBlockBytes && start.substr(257, 5) == "ustar";
}

bool starts_like_zip(std::string_view start) {
  return start.starts_with("PK\x03\x04") || start.starts_with("PK\x05\x06");
}

}  // namespace convoy
