#include "base/io/unfinished.h"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>

#include "base/error.h"

namespace convoy {
namespace {

// A signal handler may not lock or allocate, so the paths stand in a fixed table.
constexpr size_t kUnfinishedSlots = 8192;
std::array<std::atomic<const char*>, kUnfinishedSlots> unfinished_paths;

std::atomic<int> uninterrupted_sections;
std::atomic<int> waiting_signal;

void remove_path(const char* path) {
  if (unlink(path) != 0) rmdir(path);
}

void remove_all_and_die(int signal) {
  waiting_signal = signal;
  if (uninterrupted_sections > 0) return;
  // Backwards, since a folder is listed before what is in it.
  for (size_t slot = kUnfinishedSlots; slot-- > 0;) {
    if (const char* path = unfinished_paths[slot]) remove_path(path);
  }
  std::signal(signal, SIG_DFL);
  kill(getpid(), signal);  // not raise(): this thread may have the signal blocked
}

size_t claim_slot(const char* path) {
  for (size_t slot = 0; slot < kUnfinishedSlots; ++slot) {
    const char* vacant = nullptr;
    if (unfinished_paths[slot].compare_exchange_strong(vacant, path)) return slot;
  }
  throw Error("too many output files are open at once");
}

}  // namespace

Unfinished::Unfinished(std::filesystem::path path) : path_(std::move(path)), slot_(claim_slot(path_.c_str())) {}

Unfinished::~Unfinished() {
  if (!kept_) remove_path(path_.c_str());
  keep();
}

void Unfinished::keep() {
  if (!kept_) unfinished_paths[slot_] = nullptr;
  kept_ = true;
}

NewFolders::~NewFolders() {
  while (!made_.empty()) made_.pop_back();
}

void NewFolders::make(const std::filesystem::path& folder) {
  std::filesystem::path partial;
  for (const std::filesystem::path& name : folder) {
    partial /= name;
    if (std::filesystem::is_directory(partial)) continue;
    if (mkdir(partial.c_str(), 0777) == 0) {
      made_.push_back(std::make_unique<Unfinished>(partial));
    } else if (errno != EEXIST) {
      throw system_error("make the folder", partial);
    } else if (!std::filesystem::is_directory(partial)) {
      throw Error(fmt::format("{} is a file, and a folder is needed there", partial.string()), "choose another name");
    }
  }
}

DeferSignals::DeferSignals() { ++uninterrupted_sections; }

DeferSignals::~DeferSignals() {
  if (--uninterrupted_sections == 0 && waiting_signal != 0) remove_all_and_die(waiting_signal);
}

void remove_unfinished_on_signals() {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGPIPE, SIGQUIT, SIGUSR1, SIGUSR2, SIGXCPU}) {
    // Under nohup a signal is ignored, and must stay so.
    if (std::signal(signal, remove_all_and_die) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
  // Past `ulimit -f`, let the write fail with a message.
  std::signal(SIGXFSZ, SIG_IGN);
}

}  // namespace convoy
