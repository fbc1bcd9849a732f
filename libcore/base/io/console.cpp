#include "base/io/console.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <mutex>

#include "base/names.h"
#include "base/text.h"

namespace convoy {
namespace {

/// Blocks SIGPIPE while writing, so that if nobody reads stderr any more, the text is lost and the work goes on.
void write_to_stderr(std::string_view text) {
  sigset_t broken_pipe;
  sigemptyset(&broken_pipe);
  sigaddset(&broken_pipe, SIGPIPE);
  sigset_t earlier;
  pthread_sigmask(SIG_BLOCK, &broken_pipe, &earlier);
  if (const timespec at_once{}; std::fwrite(text.data(), 1, text.size(), stderr) < text.size())
    sigtimedwait(&broken_pipe, nullptr, &at_once);
  pthread_sigmask(SIG_SETMASK, &earlier, nullptr);
}

/// Opens /dev/null in place of a closed stdin, stdout or stderr. Otherwise the next file to be opened would take that
/// descriptor, and get the text meant for the stream. The mode is the wrong one, so that using the stream still fails.
void occupy_closed_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", stream == STDIN_FILENO ? O_WRONLY : O_RDONLY);
  }
}

struct Console {
  std::mutex mutex;
  std::string tool = "convoy";
  Verbosity verbosity = Verbosity::Silent;
  bool status_shown = false;

  /// The caller holds the mutex.
  void replace_status(std::string_view text) {
    const std::string output = fmt::format("{}{}", status_shown ? "\r\033[K" : "", text);
    write_to_stderr(output);
    status_shown = !text.empty() && !text.ends_with('\n');
  }
};

Console& console() {
  static Console instance;
  return instance;
}

void say(Verbosity needed, std::string_view label, std::string_view message) {
  const std::scoped_lock lock(console().mutex);
  if (!is_one_of(console().verbosity, needed, Verbosity::Normal)) return;
  console().replace_status(fmt::format("{}: {}{}\n", console().tool, label, printable(message)));
}

/// Whether the parent is mpirun with a terminal for stderr. A rank's own stderr is a pipe, which mpirun copies there.
bool launcher_has_terminal() {
  const std::filesystem::path parent = fmt::format("/proc/{}", getppid());
  std::string name;
  std::ifstream(parent / "comm") >> name;
  if (name != "mpirun" && name != "mpiexec" && name != "orterun" && name != "prterun") return false;
  std::error_code unreadable;
  const std::string target = std::filesystem::read_symlink(parent / "fd/2", unreadable).string();
  return target.starts_with("/dev/pts/") || target.starts_with("/dev/tty");
}

}  // namespace

void configure_console(std::string tool, Verbosity verbosity) {
  occupy_closed_streams();
  const std::scoped_lock lock(console().mutex);
  console().tool = std::move(tool);
  console().verbosity = verbosity;
}

void note(std::string_view message) { say(Verbosity::Normal, "", message); }

void warn(std::string_view message) { say(Verbosity::Quiet, "warning: ", message); }

void print_error(const Error& error) {
  const std::scoped_lock lock(console().mutex);
  std::string text = fmt::format("{}: {}\n", console().tool, printable(error.what()));
  if (!error.hint().empty()) text += fmt::format("  hint: {}\n", printable(error.hint()));
  console().replace_status(text);
}

bool console_is_live() {
  const char* terminal = std::getenv("TERM");
  if (terminal != nullptr && std::string_view(terminal) == "dumb") return false;
  return isatty(STDERR_FILENO) != 0 || launcher_has_terminal();
}

void show_status(std::string_view line) {
  const std::scoped_lock lock(console().mutex);
  if (console().verbosity == Verbosity::Normal) console().replace_status(line);
}

}  // namespace convoy
