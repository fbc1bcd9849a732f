#include "base/io/output_folder.h"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/io/output_file.h"

namespace convoy {

OutputFolder::OutputFolder(const Path& target) : name_(target) {
  if (is_stream(target)) throw usage_error("the output is a folder, so it cannot go to a pipe", "name it: -o DIR");
  target_ = std::filesystem::weakly_canonical(std::filesystem::absolute(target));
  if (!target_.has_filename()) target_ = target_.parent_path();
  if (std::filesystem::exists(target_) &&
      !(std::filesystem::is_directory(target_) && std::filesystem::is_empty(target_))) {
    throw Error(fmt::format("{} already exists, and is not an empty folder", target.string()),
                "name a new folder, or remove that one first");
  }
  if (target_ == std::filesystem::current_path())
    throw usage_error("the output folder cannot be the working folder", "name a new folder: -o DIR");
  parents_.make(target_.parent_path());
  for (int attempt = 0; !temporary_; ++attempt) {
    const Path path = target_.parent_path() / fmt::format(".unfinished-{}-{}", getpid(), attempt);
    if (mkdir(path.c_str(), 0777) == 0) {
      temporary_.emplace(path);
    } else if (errno != EEXIST) {
      throw system_error("make the folder", target);
    }
  }
}

Path OutputFolder::add(const std::string& name) { return files_.emplace_back(temporary_->path() / name).path(); }

void OutputFolder::write(const std::string& name, std::string_view text) {
  write_whole_file(add(name), bytes_of(text));
}

void OutputFolder::commit() {
  const DeferSignals whole;
  // A rename replaces only an empty folder, so files that have appeared there meanwhile are safe.
  if (rename(temporary_->path().c_str(), target_.c_str()) != 0) throw system_error("make the folder", name_);
  temporary_->keep();
  for (Unfinished& file : files_) file.keep();
  sync_folder(target_.parent_path());
}

}  // namespace convoy
