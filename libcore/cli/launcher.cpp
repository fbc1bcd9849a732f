#include "cli/launcher.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <fstream>

#include "base/io/console.h"
#include "base/os/module.h"
#include "base/text.h"
#include "base/version.h"
#include "cli/run_tool.h"

namespace convoy::cli {
namespace {

/// Each row is a name and its summary.
using Rows = std::vector<std::vector<std::string>>;

Rows tools() {
  return {{"shard", "Turn your files into a data set"},
          {"train", "Train a network, on one process or under mpirun"},
          {"eval", "Score a model on a data set"},
          {"merge-weights", "Average checkpoints into one model"},
          {"allreduce-bench", "Time the interconnect"},
          {"inspect", "Say what a data set, model, run or sweep holds"},
          {"export-onnx", "Write a model as an ONNX file"},
          {"export-hf", "Write a model as a Hugging Face folder"},
          {"submit", "Run a tool as a batch job, or a chain of them"},
          {"sweep", "Search for train's best options"},
          {"work", "Join in a sweep, or a run in parts"},
          {"plot", "Draw runs, sweeps and bandwidth as SVG"}};
}

/// `rows`, followed by the topics in the folder `manual`. man/CMakeLists.txt writes their index.
Rows with_topics(Rows rows, const Path& manual) {
  std::ifstream index(manual / "topics");
  for (std::string name, summary; std::getline(index, name, '\t') && std::getline(index, summary);)
    rows.push_back({name, summary});
  return rows;
}

std::string indented_table(Rows rows) {
  for (auto& row : rows) row.insert(row.begin(), "");
  return table_text(rows, "l");
}

std::string launcher_help(const Path& manual) {
  return fmt::format(R"(Train one neural network on many cores and nodes.

Usage: convoy TOOL [OPTIONS]
       convoy help [TOOL | TOPIC | PAGE]
       convoy --help | --version | --exec-path | --list-options

Tools:
{}
Topics:
{}
Examples:
  convoy shard images.npy --label-file labels.npy --split train=0.9,val=0.1 -o data
  mpirun -np 2 convoy train --data data/train --val data/val --model cnn -o run
  convoy eval run --data data/val

`convoy help train` lists a tool's options, and `convoy help convoy-train` shows its manual page.
`convoy help tables` shows a topic. Start with `convoy help convoy`.
)",
                     indented_table(tools()), indented_table(with_topics({}, manual)));
}

/// `rows` in the format of a tool's --list-options, for shell completion.
std::string completion_list(const Rows& rows) {
  std::string list;
  for (const auto& row : rows) list += fmt::format("{}\t-\t-\t{}\n", row[0], row[1]);
  return list;
}

std::string launcher_options() {
  return completion_list(tools()) + completion_list({{"--help", "Print the help"},
                                                     {"--version", "Print the version"},
                                                     {"--exec-path", "Print the tools' folder"},
                                                     {"--list-options", "Print these in a form for programs"}});
}

bool has_name(const Rows& rows, std::string_view name) {
  return std::ranges::any_of(rows, [name](const auto& row) { return row[0] == name; });
}

/// Throws a usage error unless `rows` has `name`. `kind` says what the rows are, as in "a tool".
void check_name(const Rows& rows, std::string_view name, std::string_view kind) {
  if (has_name(rows, name)) return;
  std::vector<std::string> names;
  for (const auto& row : rows) names.push_back(row[0]);
  const std::optional<std::string> meant = closest_word(name, names);
  throw usage_error(fmt::format("{} is not {}", in_quotes(name), kind),
                    meant ? fmt::format("did you mean {}?", *meant) : "`convoy help` lists the tools and the topics");
}

/// The folder `installed`, relative to the launcher's own, if it exists. Otherwise this is a build tree: `in_build`.
Path find_folder(const Path& installed, const Path& in_build) {
  const Path folder = program_folder() / installed;
  return std::filesystem::exists(folder) ? folder.lexically_normal() : in_build;
}

[[noreturn]] void become_tool(const Path& folder, std::vector<char*> arguments) {
  check_name(tools(), arguments[0], "a tool");
  arguments.push_back(nullptr);
  execv((folder / arguments[0]).c_str(), arguments.data());
  throw system_error("run", folder / arguments[0]);
}

/// Becomes `man`, showing the page for `word`, such as "tables", "convoy-train" or "convoy". Returns the page's
/// Markdown instead if the host has no `man`, or if the build made no man pages.
std::string show_page(const Path& manual, std::string_view word) {
  if (word.starts_with("convoy-")) word.remove_prefix(word.find('-') + 1);
  if (word != "convoy") check_name(with_topics(tools(), manual), word, "a tool or a topic");
  const Path page =
      manual / (word == "convoy" ? "convoy.1" : fmt::format("convoy-{}.{}", word, has_name(tools(), word) ? 1 : 7));
  if (std::filesystem::exists(page)) execlp("man", "man", "-l", page.c_str(), nullptr);
  return read_text_file(page.string() + ".md");
}

}  // namespace

int launch_tool(int argc, char** argv, const Path& installed_tools, const Path& installed_manual) {
  configure_console("convoy", Verbosity::Normal);
  const std::string_view first = argc > 1 ? argv[1] : "";
  const std::string_view second = argc > 2 ? argv[2] : "--help";
  std::string help_flag = "--help";
  try {
    const Path folder = find_folder(installed_tools, program_folder());
    const Path manual = find_folder(installed_manual, program_folder().parent_path() / "man");
    if (argc < 2) {
      fmt::print(stderr, "{}", launcher_help(manual));
      return kExitUsage;
    }
    if (first == "help" && has_name(tools(), second)) become_tool(folder, {argv[2], help_flag.data()});
    if (const std::string_view flag = first == "help" ? second : first; flag == "--help" || flag == "-h") {
      fmt::print("{}", launcher_help(manual));
    } else if (first == "help") {
      fmt::print(
          "{}", second == "--list-options" ? completion_list(with_topics(tools(), manual)) : show_page(manual, second));
    } else if (first == "--version") {
      fmt::print("convoy {} ({})\n", version(), back_ends_in(folder));
    } else if (first == "--list-options") {
      fmt::print("{}", launcher_options());
    } else if (first == "--exec-path") {
      fmt::print("{}\n", folder.string());
    } else {
      become_tool(folder, {argv + 1, argv + argc});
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
