#include "base/io/output_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <random>

#include "base/error.h"
#include "base/text.h"

namespace convoy {
namespace {

constexpr std::string_view kUnfinishedMark = ".unfinished-";
constexpr int kMostLinks = 40;

Path folder_of(const Path& file) { return file.has_parent_path() ? file.parent_path() : Path("."); }

/// The file that a link points to, which need not exist yet.
Path follow_links(Path path) {
  for (int links = 0; std::filesystem::is_symlink(path); ++links) {
    if (links == kMostLinks) throw Error(fmt::format("{} is a link that leads back to itself", path.string()));
    path = path.parent_path() / std::filesystem::read_symlink(path);
  }
  return path;
}

}  // namespace

void sync_folder(const Path& folder) {
  const int descriptor = open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0) return;
  fsync(descriptor);
  close(descriptor);
}

OutputFile::OutputFile(const Path& target) : target_(target), file_(start()) {}

File OutputFile::start() {
  if (is_standard_stream(target_)) return {dup(STDOUT_FILENO), "standard output"};
  const std::string name = target_.string();
  int descriptor = -1;
  if (is_stream(target_)) {
    descriptor = open(target_.c_str(), O_WRONLY | O_CLOEXEC);
  } else {
    // Write where a link points, as a shell's > does.
    target_ = follow_links(target_);
    // The suffix is random, because processes on two hosts can have the same process id.
    temporary_.emplace(folder_of(target_) / fmt::format(".{}{}{:08x}", target_.filename().string(), kUnfinishedMark,
                                                        std::random_device()()));
    descriptor = open(temporary_->path().c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  }
  if (descriptor < 0) throw system_error("write", name);
  return {descriptor, name};
}

void OutputFile::overwrite(int64_t offset, ByteView bytes) {
  if (lseek(file_.descriptor(), offset, SEEK_SET) < 0) throw system_error("write", file_.name());
  file_.write(bytes);
  if (lseek(file_.descriptor(), 0, SEEK_END) < 0) throw system_error("write", file_.name());
}

// Only a hint: finish() reports any failure.
void OutputFile::start_sync() { sync_file_range(file_.descriptor(), 0, 0, SYNC_FILE_RANGE_WRITE); }

void OutputFile::finish() {
  if (file_.descriptor() >= 0) file_.sync_and_close();
}

void OutputFile::publish() {
  finish();
  if (!temporary_) return;
  if (rename(temporary_->path().c_str(), target_.c_str()) != 0) throw system_error("write", target_);
  temporary_->keep();
}

void OutputFile::commit() {
  publish();
  if (temporary_) sync_folder(folder_of(target_));
}

std::string output_name(const Path& target) {
  return is_standard_stream(target) ? "standard output" : printable(target.string());
}

bool is_stream(const Path& target) {
  std::error_code absent;
  return is_standard_stream(target) || std::filesystem::is_other(target, absent);
}

void check_output(const Path& target, bool force) {
  if (is_standard_stream(target) && isatty(STDOUT_FILENO) != 0) {
    throw usage_error("\"-\" would write binary data to a terminal", "pipe it to another tool, or name a file");
  }
  if (is_stream(target)) return;
  if (std::filesystem::is_directory(target)) {
    throw Error(fmt::format("{} is a folder, and the output is a file", target.string()), "name a file inside it");
  }
  if (!force && std::filesystem::exists(target)) {
    throw Error(fmt::format("{} already exists", target.string()),
                "pass --force to replace it, or choose another name");
  }
  if (access(folder_of(target).c_str(), W_OK) != 0) throw system_error("write into", folder_of(target));
}

void write_whole_file(const Path& target, ByteView bytes) {
  OutputFile file(target);
  file.write(bytes);
  file.commit();
}

std::optional<std::string> target_of_leftover(const std::string& name) {
  const size_t mark = name.rfind(kUnfinishedMark);
  if (!name.starts_with('.') || mark == std::string::npos || mark == 0) return std::nullopt;
  return name.substr(1, mark - 1);
}

}  // namespace convoy
