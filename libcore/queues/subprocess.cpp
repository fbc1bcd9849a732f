#include "queues/subprocess.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <utility>

#include "base/error.h"
#include "base/exit_status.h"
#include "base/text.h"

namespace convoy {
namespace {

constexpr int64_t kMostProgramOutput = 1 << 20;
constexpr int kExitCannotRun = 127;

std::string captured_text(const File& file) {
  return std::string(text_of(file.read_at(0, std::min(file.size(), kMostProgramOutput))));
}

[[noreturn]] void become_program(const Path& program, Words command, const Path& folder) {
  std::vector<char*> arguments;
  for (std::string& word : command) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  if (folder.empty() || (chdir(folder.c_str()) == 0 && setenv("PWD", folder.c_str(), 1) == 0))
    execv(program.c_str(), arguments.data());
  std::perror((folder.empty() || access(folder.c_str(), X_OK) == 0 ? program : folder).c_str());
  _exit(kExitCannotRun);
}

Path locate(const std::string& name) {
  const std::optional<Path> program = name.find('/') != std::string::npos ? Path(name) : find_program({name});
  if (!program) throw Error(fmt::format("{} is not on PATH", name), "run this on a login node of the cluster");
  return *program;
}

int status_of(int end) { return WIFEXITED(end) ? WEXITSTATUS(end) : kKilledBase + WTERMSIG(end); }

/// As fork(), but the child has none of our handlers, which would take a signal that is meant for the next program.
pid_t fork_afresh(const Path& program) {
  sigset_t all;
  sigset_t earlier;
  sigfillset(&all);
  sigprocmask(SIG_BLOCK, &all, &earlier);
  const pid_t child = fork();
  for (int signal = 1; child == 0 && signal < NSIG; ++signal) {
    if (std::signal(signal, SIG_DFL) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
  sigprocmask(SIG_SETMASK, &earlier, nullptr);
  if (child < 0) throw system_error("run", program);
  return child;
}

/// The signals are blocked rather than ignored, because mpirun installs handlers even for signals that it finds
/// ignored. It unblocks them in its ranks.
void block_ending_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGHUP, SIGINT, SIGTERM}) sigaddset(&signals, signal);
  sigprocmask(SIG_BLOCK, &signals, nullptr);
}

}  // namespace

bool ProgramResult::says(std::string_view text) const {
  return output.find(text) != std::string::npos || errors.find(text) != std::string::npos;
}

std::string ProgramResult::complaint() const {
  constexpr size_t kLongest = 1000;
  std::string text;
  for (const std::string_view line : split(trim(errors).empty() ? output : errors, '\n')) {
    if (!trim(line).empty()) text += fmt::format("{}{}", text.empty() ? "" : "; ", trim(line));
  }
  return text.empty() ? fmt::format("it said nothing, and its status was {}", status) : text.substr(0, kLongest);
}

std::optional<Path> find_program(const Words& names) {
  const char* folders = std::getenv("PATH");
  for (const std::string_view folder : split(folders == nullptr ? "/usr/bin:/bin" : folders, ':')) {
    for (const std::string& name : names) {
      const Path program = Path(folder) / name;
      std::error_code unreadable;
      if (std::filesystem::is_regular_file(program, unreadable) && access(program.c_str(), X_OK) == 0)
        return std::filesystem::absolute(program);
    }
  }
  return std::nullopt;
}

ProgramResult run_program(const Words& command, const ProgramSetting& setting) {
  const Path program = locate(command.at(0));
  const File input = File::open(setting.input);
  // The output goes to files, because PBS Pro's qsub leaves a daemon behind that could hold a pipe open.
  const File output = File::temporary();
  const File errors = File::temporary();
  const pid_t child = fork_afresh(program);
  if (child == 0) {
    dup2(input.descriptor(), STDIN_FILENO);
    dup2(output.descriptor(), STDOUT_FILENO);
    dup2(errors.descriptor(), STDERR_FILENO);
    become_program(program, command, setting.folder);
  }
  int end = 0;
  while (waitpid(child, &end, 0) < 0) {
    if (errno != EINTR) throw system_error("wait for", program);
  }
  return {status_of(end), captured_text(output), captured_text(errors)};
}

Child::Child(const Words& command, const Setting& setting)
    : log_(File::open_to_append(setting.log)), log_start_(log_.size()) {
  const Path program = locate(command.at(0));
  const File input = File::open("/dev/null");
  const pid_t parent = getpid();
  id_ = fork_afresh(program);
  if (id_ > 0) return;
  std::signal(SIGHUP, SIG_IGN);  // from a closed terminal, which would leave it no time to save
  if (setting.is_launcher) block_ending_signals();
  prctl(PR_SET_PDEATHSIG, setting.is_launcher ? SIGUSR1 : SIGTERM);
  setenv(kErrorFileVariable, setting.error_file.c_str(), 1);
  if (getppid() != parent) _exit(kExitCannotRun);
  dup2(input.descriptor(), STDIN_FILENO);
  dup2(log_.descriptor(), STDOUT_FILENO);
  dup2(log_.descriptor(), STDERR_FILENO);
  fcntl(setting.inherited, F_SETFD, 0);
  if (!setting.cpus.empty()) pin_thread(setting.cpus);
  become_program(program, command, setting.folder);
}

Child::~Child() {
  ask_to_stop();
  while (!status_ && waitpid(id_, nullptr, 0) < 0 && errno == EINTR) {
  }
}

std::optional<int> Child::status() {
  if (int end = 0; !status_ && waitpid(id_, &end, WNOHANG) == id_) status_ = status_of(end);
  return status_;
}

void Child::ask_to_stop() {
  if (!status_ && !std::exchange(is_asked_to_stop_, true)) kill(id_, SIGUSR1);
}

std::string Child::log_tail() const {
  constexpr int64_t kMostLastWords = 1 << 16;
  const int64_t end = log_.size();
  const int64_t start = std::clamp(end - kMostLastWords, std::min(log_start_, end), end);
  return std::string(text_of(log_.read_at(start, end - start)));
}

}  // namespace convoy
