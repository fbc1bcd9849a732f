#include "base/os/mpirun.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

#include "base/os/affinity.h"
#include "base/os/environment.h"
#include "base/shape.h"
#include "base/text.h"

namespace convoy {
namespace {

struct Ancestor {
  pid_t id = 0;
  std::string name;
};

/// This process's ancestors, from its parent up to Open MPI's launcher. Empty if none is a launcher. mpirun starts the
/// ranks of its own host, and a daemon those of each other host.
std::vector<Ancestor> ancestors_up_to_launcher() {
  constexpr std::array kLaunchers{"mpirun", "mpiexec", "orterun", "orted", "prte"};
  if (!process_environment("OMPI_COMM_WORLD_SIZE")) return {};
  std::vector<Ancestor> ancestors;
  for (pid_t next = getppid(); next > 0;) {
    Ancestor& ancestor = ancestors.emplace_back(Ancestor{next, {}});
    next = 0;
    std::ifstream status(fmt::format("/proc/{}/status", ancestor.id));
    for (std::string word; status >> word;) {
      if (word == "Name:") status >> ancestor.name;
      if (word == "PPid:") status >> next;
    }
    if (std::ranges::any_of(kLaunchers, [&](const char* start) { return ancestor.name.starts_with(start); }))
      return ancestors;
  }
  return {};
}

/// The entries of a process's "cmdline" or "environ".
std::vector<std::string> process_entries(pid_t process, const char* file_name) {
  std::vector<std::string> entries;
  std::ifstream file(fmt::format("/proc/{}/{}", process, file_name));
  for (std::string entry; std::getline(file, entry, '\0');) entries.push_back(entry);
  return entries;
}

/// The lines of a small regular file, without their comments.
std::vector<std::string> uncommented_lines(const std::filesystem::path& path) {
  constexpr uintmax_t kLargestScriptBytes = 1 << 16;
  std::error_code irregular;
  if (std::filesystem::file_size(path, irregular) > kLargestScriptBytes || irregular) return {};
  std::vector<std::string> lines;
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (!trim(line).starts_with('#')) lines.push_back(line);
  }
  return lines;
}

/// Whether the words of a command run a program that chooses cores. Such a program replaces itself by the rank, so no
/// process is left to show it, and it may choose the very core that Open MPI did.
bool runs_a_binder(const std::vector<std::string>& words) {
  constexpr std::array kNumactlBindings{"-C", "-N", "--physcpubind", "--cpunodebind", "--cpubind"};
  const auto is_numactl_binding = [&](const std::string& word) {
    return std::ranges::any_of(kNumactlBindings, [&](const char* flag) { return word.starts_with(flag); });
  };
  for (auto word = words.begin(); word != words.end(); ++word) {
    const std::string next = word + 1 == words.end() ? "" : word[1];
    const bool is_query = next == "-p" || next == "-pc" || next == "-cp" || next == "--pid" || next == "--get";
    if ((word->ends_with("taskset") || word->ends_with("hwloc-bind") || word->ends_with("likwid-pin")) && !is_query)
      return true;
    if (word->ends_with("numactl") && std::any_of(word, words.end(), is_numactl_binding)) return true;
  }
  return false;
}

/// The words of a line of a script, up to any comment.
std::vector<std::string> words_of_line(const std::string& line) {
  std::vector<std::string> words;
  std::istringstream parts(line);
  for (std::string word; parts >> word && !word.starts_with('#');) words.push_back(word);
  return words;
}

/// Whether `name` is a script, in the working directory or on PATH, that runs a binder such as taskset.
bool names_binding_script(const std::string& name) {
  const std::string folders = fmt::format(":{}", process_environment("PATH").value_or(""));
  for (const std::string_view folder : split(folders, ':')) {
    const std::vector<std::string> lines = uncommented_lines(std::filesystem::path(folder) / name);
    if (!lines.empty()) return std::ranges::any_of(lines, runs_a_binder, words_of_line);
  }
  return false;
}

/// The files that may set MCA parameters. Open MPI 4 tells a rank nothing of what they set.
std::vector<std::filesystem::path> mca_parameter_files(pid_t launcher) {
  std::error_code unreadable;
  const std::filesystem::path prefix =
      std::filesystem::read_symlink(fmt::format("/proc/{}/exe", launcher), unreadable).parent_path().parent_path();
  const std::filesystem::path site = prefix == "/usr" ? "/etc/openmpi" : prefix / "etc";
  const std::filesystem::path home = process_environment("HOME").value_or("");
  std::vector<std::filesystem::path> files{home / ".openmpi/mca-params.conf", home / ".prte/mca-params.conf",
                                           site / "openmpi-mca-params.conf", site / "openmpi-mca-params-override.conf",
                                           site / "prte-mca-params.conf"};
  for (const char* variable : {"OMPI_MCA_mca_base_param_files", "OMPI_MCA_mca_param_files",
                               "OMPI_MCA_mca_base_envar_file_prefix" /* --tune */}) {
    std::string list = process_environment(variable).value_or("");
    std::ranges::replace(list, ':', ',');
    for (const std::string_view file : split(list, ',')) files.emplace_back(file);
  }
  return files;
}

bool mca_parameters_choose_cores(pid_t launcher) {
  std::vector<std::string> settings = process_entries(getpid(), "environ");
  // Open MPI 5 keeps its launcher's own variables from the ranks.
  for (const std::string& variable : process_entries(launcher, "environ")) settings.push_back(variable);
  std::erase_if(settings, [](const std::string& variable) {
    return variable.substr(0, variable.find('=')).find("_MCA_") == std::string::npos;
  });
  for (const std::filesystem::path& file : mca_parameter_files(launcher)) {
    for (const std::string& line : uncommented_lines(file)) settings.push_back(line);
  }
  return std::ranges::any_of(settings,
                             [](const std::string& text) { return !trim(text).ends_with('=') && chooses_cores(text); });
}

/// Open MPI 5 leaves its flags only on mpirun's command line.
bool command_lines_choose_cores(const std::vector<Ancestor>& ancestors) {
  std::vector<std::string> words{process_environment("OMPI_COMMAND").value_or("")};
  const std::string arguments = process_environment("OMPI_ARGV").value_or("");
  for (const std::string_view word : split(arguments, ' ')) words.emplace_back(word);
  for (const Ancestor& ancestor : ancestors) {
    for (const std::string& word : process_entries(ancestor.id, "cmdline")) words.push_back(word);
  }
  const std::vector<std::string> own = process_entries(getpid(), "cmdline");
  std::erase_if(words, [&](const std::string& word) { return std::ranges::count(own, word) > 0; });
  return runs_a_binder(words) || std::ranges::any_of(words, [](const std::string& word) {
           return chooses_cores(word) || runs_a_binder(words_of_line(word)) || names_binding_script(word);
         });
}

}  // namespace

std::optional<pid_t> own_mpirun() {
  const std::vector<Ancestor> ancestors = ancestors_up_to_launcher();
  if (ancestors.empty()) return std::nullopt;
  const auto& [id, name] = ancestors.back();
  return name == "orted" || name == "prted" || name == "prte" || id == 1 ? std::nullopt : std::optional(id);
}

bool chooses_cores(std::string_view word) {
  // As in --bind-to, hwloc_base_binding_policy, --cpu-set, hwloc_default_cpu_list, --cpus-per-proc and slot:PE=4.
  constexpr std::array kMarks{"bind_to",   "bindto",   "binding_policy", "cpu_set", "cpu_list", "slot_list",
                              "cpus_per_", "rankfile", "rank_file_path", ":pe=",    ",pe=",     "pe_list="};
  std::string text(word);
  for (char& c : text) c = c == '-' ? '_' : static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return text == "_rf" || text == "__rf" ||
         std::ranges::any_of(kMarks, [&](const char* mark) { return text.find(mark) != std::string::npos; });
}

CpuSet cpus_before_default_binding() {
  const std::vector<Ancestor> ancestors = ancestors_up_to_launcher();
  if (ancestors.empty()) return {};
  const pid_t launcher = ancestors.back().id;
  const bool wrapper_has_other_cpus = std::ranges::any_of(ancestors, [&](const Ancestor& ancestor) {
    return ancestor.id != launcher && cpus_of_task(ancestor.id) != cpus_of_task(0);
  });
  if (wrapper_has_other_cpus || mca_parameters_choose_cores(launcher) || command_lines_choose_cores(ancestors))
    return {};
  // The launcher's own mask has what taskset or a cpuset left to the job. Open MPI's binding may even lie outside it.
  return cpus_of_task(launcher);
}

void take_share_of_mpirun_cpus() {
  const CpuSet cpus = cpus_before_default_binding();
  const auto number = [](const char* name) { return parse_integer(process_environment(name).value_or("")); };
  const int64_t rank = number("OMPI_COMM_WORLD_LOCAL_RANK").value_or(0);
  const int64_t ranks = number("OMPI_COMM_WORLD_LOCAL_SIZE").value_or(1);
  if (cpus.empty() || rank < 0 || rank >= ranks) return;
  const Range own = Range{0, std::ssize(cpus)}.part(rank, ranks);
  move_process(own.empty() ? cpus : CpuSet(cpus.begin() + own.begin, cpus.begin() + own.end));
}

}  // namespace convoy
