#include "cli/run_collective_tool.h"

#include <fmt/format.h>
#include <pthread.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <thread>

#include "base/exit_status.h"
#include "base/io/config_file.h"
#include "base/io/console.h"
#include "base/io/unfinished.h"
#include "base/os/environment.h"
#include "base/os/machine.h"
#include "base/version.h"
#include "comm/collectives.h"
#include "comm/together.h"
#include "comm/world.h"

namespace convoy::cli {
namespace {

/// Blocks the signals that stop a tool in this thread and in all that it starts. oneDNN's sgemm points the stack
/// pointer into a heap buffer, so a handler that ran on a computing thread could write its frame over the heap.
void take_signals_on_idle_thread() {
  std::thread([] {
    while (true) pause();
  }).detach();
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU}) sigaddset(&signals, signal);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
}

void run_on_ranks(Command& command, int argc, const char* const* argv, FunctionRef<Outcome(Communicator&)> work,
                  Communicator& ranks) {
  if (!ranks.is_root()) configure_console(command.name(), Verbosity::Silent);
  require_agreement(ranks, std::string(version()), "the versions of convoy", "install the same one on every host");
  if (const auto answer = together(ranks, [&] { return command.parse(argc, argv); })) {
    on_root(ranks, [&] { command.print({*answer}); });
    return;
  }
  std::string config;
  on_root(ranks, [&] { config = command.read_config(); });
  broadcast_all(ranks, config);
  together(ranks, [&] { command.assign(config); });
  if (command.quiet() && ranks.is_root()) configure_console(command.name(), Verbosity::Quiet);

  take_signals_on_idle_thread();
  const Outcome outcome = work(ranks);
  on_root(ranks, [&] {
    command.print(outcome);
    if (outcome.failure) throw Error(*outcome.failure);
  });
}

/// If the error file cannot be written, the job counts as one that died, and is tried again.
void report_agreed_error(const Error& error) {
  print_error(error);
  if (const std::optional<std::string> file = process_environment(kErrorFileVariable))
    std::ofstream(*file) << error.what() << '\n';
}

std::optional<std::string> value_on_command_line(const std::string& key, int argc, const char* const* argv) {
  const std::string flag = fmt::format("--{}", key);
  std::optional<std::string> value;
  for (int i = 1; i < argc; ++i) {
    const std::string_view argument = argv[i];
    if (argument == flag && i + 1 < argc) value = argv[i + 1];
    if (argument.starts_with(flag + '=')) value = argument.substr(flag.size() + 1);
  }
  return value;
}

}  // namespace

std::optional<std::string> peek_at_option(const std::string& key, int argc, const char* const* argv) {
  if (std::optional<std::string> value = value_on_command_line(key, argc, argv)) return value;
  const std::optional<std::string> config = value_on_command_line("config", argc, argv);
  std::error_code absent;
  // A pipe can be read only once.
  if (!config || is_standard_stream(*config) || !std::filesystem::is_regular_file(*config, absent)) return std::nullopt;
  try {
    for (const ConfigEntry& entry : parse_config(read_text_file(*config), *config)) {
      if (entry.key == key && entry.values.size() == 1) return entry.values[0];
    }
  } catch (...) {
    // Command reports a bad config file later, once for all ranks.
  }
  return std::nullopt;
}

int run_collective_tool(Command& command, int argc, const char* const* argv, FunctionRef<Outcome(Communicator&)> work) {
  configure_console(command.name(), Verbosity::Normal);
  remove_unfinished_on_signals();
  std::unique_ptr<Communicator> ranks;
  try {
    // Before parsing, so that even a mistyped option is reported once.
    ranks = join_world();
    run_on_ranks(command, argc, argv, work, *ranks);
    return kExitDone;
  } catch (const SharedError& error) {
    if (ranks->is_root()) report_agreed_error(error);
    ranks->barrier();  // the first rank to exit with a failure gets the others killed
    return exit_status(error);
  } catch (...) {
    const Error error = as_error(std::current_exception());
    if (!ranks || ranks->size() == 1) {
      report_agreed_error(error);
    } else {
      print_error(error.at(fmt::format("rank {} on {}", ranks->rank(), host_name())));
      ranks->abort(exit_status(error));
    }
    return exit_status(error);
  }
}

}  // namespace convoy::cli
