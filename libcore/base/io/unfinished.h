#pragma once

#include <filesystem>
#include <vector>

namespace convoy {

/// A file or an empty folder that is removed unless keep() is called: on destruction, and when a signal ends a process
/// that has called remove_unfinished_on_signals().
class Unfinished {
 public:
  explicit Unfinished(std::filesystem::path path);
  ~Unfinished();
  Unfinished(const Unfinished&) = delete;
  Unfinished& operator=(const Unfinished&) = delete;

  const std::filesystem::path& path() const { return path_; }
  void keep();

 private:
  std::filesystem::path path_;
  size_t slot_;
  bool kept_ = false;
};

/// Creates folders, with their parents. The destructor removes those that it created and that are still empty.
class NewFolders {
 public:
  NewFolders() = default;
  ~NewFolders();
  NewFolders(const NewFolders&) = delete;
  NewFolders& operator=(const NewFolders&) = delete;

  void make(const std::filesystem::path& folder);

 private:
  std::vector<std::unique_ptr<Unfinished>> made_;
};

/// While an DeferSignals exists, the signals that remove_unfinished_on_signals() handles are deferred. Use it around a
/// series of renames that must not stop half-way.
class DeferSignals {
 public:
  DeferSignals();
  ~DeferSignals();
  DeferSignals(const DeferSignals&) = delete;
  DeferSignals& operator=(const DeferSignals&) = delete;
};

/// Call from main(). Handles SIGINT, SIGTERM and the like by removing every Unfinished path before the process dies.
void remove_unfinished_on_signals();

}  // namespace convoy
