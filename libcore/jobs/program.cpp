#include "jobs/program.h"

#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>

#include "base/error.h"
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
  std::perror(program.c_str());
  _exit(kExitCannotRun);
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
  const std::string& name = command.at(0);
  const std::optional<Path> program = name.starts_with('/') ? Path(name) : find_program({name});
  if (!program) throw Error(fmt::format("{} is not on PATH", name), "run this on a login node of the cluster");
  const File input = File::open(setting.input);
  // Not pipes, which the daemon that PBS Pro's qsub leaves behind could hold open.
  const File output = File::temporary();
  const File errors = File::temporary();
  const pid_t child = fork();
  if (child < 0) throw system_error("run", *program);
  if (child == 0) {
    dup2(input.descriptor(), STDIN_FILENO);
    dup2(output.descriptor(), STDOUT_FILENO);
    dup2(errors.descriptor(), STDERR_FILENO);
    become_program(*program, command, setting.folder);
  }
  int end = 0;
  while (waitpid(child, &end, 0) < 0) {
    if (errno != EINTR) throw system_error("wait for", *program);
  }
  return {WIFEXITED(end) ? WEXITSTATUS(end) : 128 + WTERMSIG(end), captured_text(output), captured_text(errors)};
}

}  // namespace convoy
