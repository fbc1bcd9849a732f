#include "cli/launcher.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "base/io/console.h"
#include "base/os/module.h"
#include "base/text.h"
#include "base/version.h"
#include "cli/run_tool.h"

namespace convoy::cli {
namespace {

const std::vector<std::vector<std::string>>& tools() {
  static const std::vector<std::vector<std::string>> kTools{
      {"shard", "Turn your files into a data set"},      {"train", "Train a network, on one process or under mpirun"},
      {"eval", "Score a model on a data set"},           {"merge-weights", "Average checkpoints into one model"},
      {"allreduce-bench", "Time the interconnect"},      {"inspect", "Say what a data set, model, run or sweep holds"},
      {"export-onnx", "Write a model as an ONNX file"},  {"submit", "Run a tool as a batch job, or a chain of them"},
      {"sweep", "Search for train's best options"},      {"work", "Join in a sweep, or a run in parts"},
      {"plot", "Draw runs, sweeps and bandwidth as SVG"}};
  return kTools;
}

std::string launcher_help() {
  std::vector<std::vector<std::string>> rows = tools();
  for (auto& row : rows) row.insert(row.begin(), "");
  return fmt::format(R"(Train one neural network on many cores and nodes.

Usage: convoy TOOL [OPTIONS]
       convoy --help | --version | --exec-path | --list-options

Tools:
{}
Examples:
  convoy shard images.npy --label-file labels.npy --split train=0.9,val=0.1 -o data
  mpirun -np 2 convoy train --data data/train --val data/val --model cnn -o run
  convoy eval run --data data/val

`convoy TOOL --help` lists a tool's options. More in `man convoy`.
)",
                     table_text(rows, "l"));
}

/// In the form of a tool's, with the tools themselves among them.
std::string launcher_options() {
  std::vector<std::vector<std::string>> rows = tools();
  rows.insert(rows.end(), {{"--help", "Print the help"},
                           {"--version", "Print the version"},
                           {"--exec-path", "Print the tools' folder"},
                           {"--list-options", "Print these in a form for programs"}});
  std::string list;
  for (const auto& row : rows) list += fmt::format("{}\t-\t-\t{}\n", row[0], row[1]);
  return list;
}

Path tools_folder(const Path& installed_tools) {
  const Path here = program_folder();
  return std::filesystem::exists(here / installed_tools) ? (here / installed_tools).lexically_normal() : here;
}

[[noreturn]] void become_tool(const Path& folder, std::vector<char*> arguments) {
  std::vector<std::string> names;
  for (const auto& row : tools()) names.push_back(row[0]);
  const std::string name = arguments[0];
  if (std::ranges::count(names, name) == 0) {
    const std::optional<std::string> meant = closest_word(name, names);
    throw usage_error(fmt::format("{} is not a tool", in_quotes(name)),
                      meant ? fmt::format("did you mean {}?", *meant) : "the tools are " + list_text(names));
  }
  arguments.push_back(nullptr);
  execv((folder / name).c_str(), arguments.data());
  throw system_error("run", folder / name);
}

}  // namespace

int launch_tool(int argc, char** argv, const Path& installed_tools) {
  configure_console("convoy", Verbosity::Normal);
  const std::string_view first = argc > 1 ? argv[1] : "";
  std::string help_flag = "--help";
  try {
    if (argc < 2) {
      fmt::print(stderr, "{}", launcher_help());
      return kExitUsage;
    }
    if (first == "help" && argc > 2) become_tool(tools_folder(installed_tools), {argv[2], help_flag.data()});
    if (first == "help" || first == "--help" || first == "-h") {
      fmt::print("{}", launcher_help());
    } else if (first == "--version") {
      fmt::print("convoy {} ({})\n", version(), back_ends_in(tools_folder(installed_tools)));
    } else if (first == "--list-options") {
      fmt::print("{}", launcher_options());
    } else if (first == "--exec-path") {
      fmt::print("{}\n", tools_folder(installed_tools).string());
    } else {
      become_tool(tools_folder(installed_tools), {argv + 1, argv + argc});
    }
    if (std::fflush(stdout) != 0) throw system_error("write", "standard output");
    return kExitDone;
  } catch (...) {
    const Error error = as_error(std::current_exception());
    print_error(error);
    return exit_status(error);
  }
}

}  // namespace convoy::cli
