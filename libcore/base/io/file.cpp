#include "base/io/file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <utility>

#include "base/error.h"
#include "base/io/encoding.h"
#include "base/io/pipe_copy.h"
#include "base/text.h"

namespace convoy {
namespace {

constexpr size_t kCopyBytes = size_t{1} << 20;
constexpr size_t kMaxTextBytes = size_t{16} << 20;

struct stat status_of(const File& file) {
  struct stat status {};
  if (fstat(file.descriptor(), &status) != 0) throw system_error("read", file.name());
  return status;
}

}  // namespace

std::string input_name(const Path& path) { return is_standard_stream(path) ? "standard input" : path.string(); }

Path program_folder() { return std::filesystem::read_symlink("/proc/self/exe").parent_path(); }

File File::open(const Path& path) {
  const int descriptor = is_standard_stream(path) ? dup(STDIN_FILENO) : ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) throw system_error("open", input_name(path));
  File file(descriptor, input_name(path));
  if (S_ISDIR(status_of(file).st_mode)) {
    throw Error(fmt::format("{} is a folder, and a file is needed here", file.name()), "name the file inside it");
  }
  if (is_standard_stream(path) && isatty(descriptor) != 0) {
    throw usage_error("\"-\" reads standard input, which is a terminal", "pipe the file in, or give its path");
  }
  return file;
}

File File::open_seekable(const Path& path) {
  File file = open(path);
  if (S_ISREG(status_of(file).st_mode) && lseek(file.descriptor_, 0, SEEK_CUR) == 0) return file;
  return copy_pipe(std::move(file));
}

File File::open_to_append(const Path& path) {
  const int descriptor = ::open(path.c_str(), O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
  if (descriptor < 0) throw system_error("write", path);
  return {descriptor, path.string()};
}

File File::temporary(const Path& folder) {
  const char* configured = std::getenv("TMPDIR");
  const Path place = !folder.empty() ? folder : Path(configured != nullptr && *configured != 0 ? configured : "/tmp");
  std::string name = (place / ".convoy-XXXXXX").string();
  const int descriptor = mkostemp(name.data(), O_CLOEXEC);
  if (descriptor < 0) throw system_error("make a temporary file in", place);
  unlink(name.c_str());
  return {descriptor, fmt::format("a temporary file in {}", place.string())};
}

File::File(File&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)), name_(std::move(other.name_)) {}

File& File::operator=(File&& other) noexcept {
  std::swap(descriptor_, other.descriptor_);
  std::swap(name_, other.name_);
  return *this;
}

File::~File() {
  if (descriptor_ >= 0) close(descriptor_);
}

int64_t File::size() const { return status_of(*this).st_size; }

size_t File::read(std::span<std::byte> buffer) {
  size_t done = 0;
  while (done < buffer.size()) {
    const ssize_t count = ::read(descriptor_, buffer.data() + done, buffer.size() - done);
    if (count == 0) break;
    if (count < 0 && errno != EINTR) throw system_error("read", name_);
    if (count > 0) done += static_cast<size_t>(count);
  }
  return done;
}

void File::read_at(int64_t offset, std::span<std::byte> buffer) const {
  while (!buffer.empty()) {
    const ssize_t count = pread(descriptor_, buffer.data(), buffer.size(), offset);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) throw system_error("read", name_);
    if (count == 0) {
      throw Error(fmt::format("{} is cut short: it ends before byte {}", name_, count_text(offset + 1)),
                  "copy or make it again");
    }
    buffer = buffer.subspan(static_cast<size_t>(count));
    offset += count;
  }
}

Bytes File::read_at(int64_t offset, int64_t size) const {
  Bytes bytes(static_cast<size_t>(size));
  read_at(offset, bytes);
  return bytes;
}

void File::write(ByteView bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor_, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) throw system_error("write", name_);
    if (count > 0) bytes = bytes.subspan(static_cast<size_t>(count));
  }
}

void File::rewind() {
  if (lseek(descriptor_, 0, SEEK_SET) != 0) throw system_error("read", name_);
}

void File::sync_and_close() {
  // EINVAL: a pipe or a device, which has nothing to sync.
  if (fsync(descriptor_) != 0 && errno != EINVAL) throw system_error("write", name_);
  if (close(std::exchange(descriptor_, -1)) != 0) throw system_error("write", name_);
}

std::string read_text_file(const Path& path) {
  File file = File::open(path);
  std::string text;
  Bytes buffer(kCopyBytes);
  while (const size_t size = file.read(buffer)) {
    text += text_of(std::span(buffer).first(size));
    if (text.size() > kMaxTextBytes) {
      throw Error(fmt::format("{} is over the limit of 16 MiB for such a file", file.name()),
                  "check that it is the file you meant");
    }
  }
  try {
    return find_byte_order_mark(text) ? decode_text(text) : text;
  } catch (const Error&) {
    throw Error(fmt::format("{} is not text in the encoding that its byte-order mark declares", file.name()),
                "save it as UTF-8");
  }
}

}  // namespace convoy
