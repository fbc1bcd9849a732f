#include "cli/run_tool.h"

#include "base/io/console.h"
#include "base/io/unfinished.h"
#include "base/os/mpirun.h"

namespace convoy::cli {

int run_tool(Command& command, int argc, const char* const* argv, FunctionRef<Outcome()> work) {
  configure_console(command.name(), Verbosity::Normal);
  remove_unfinished_on_signals();
  try {
    take_share_of_mpirun_cpus();
    if (const std::optional<std::string> answer = command.parse(argc, argv)) {
      command.print({*answer});
      return kExitDone;
    }
    command.assign(command.read_config());
    if (command.quiet()) configure_console(command.name(), Verbosity::Quiet);
    const Outcome outcome = work();
    command.print(outcome);
    if (outcome.failure) throw Error(*outcome.failure);
    return kExitDone;
  } catch (...) {
    const Error error = as_error(std::current_exception());
    print_error(error);
    return exit_status(error);
  }
}

}  // namespace convoy::cli
