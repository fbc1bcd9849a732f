#include "base/io/input_guard.h"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <map>
#include <optional>
#include <utility>

#include "base/error.h"
#include "base/io/output_file.h"
#include "base/text.h"

namespace convoy {
namespace {

using Inode = std::pair<dev_t, ino_t>;

/// `stream` is the descriptor that "-" stands for.
std::optional<Inode> inode_of_regular_file(const Path& path, int stream) {
  struct stat status {};
  const int result = is_standard_stream(path) ? fstat(stream, &status) : stat(path.c_str(), &status);
  if (result != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  return Inode(status.st_dev, status.st_ino);
}

}  // namespace

void refuse_to_replace_inputs(const std::vector<Path>& outputs, const std::vector<Path>& inputs) {
  std::map<Inode, Path> replaced;
  for (const Path& output : outputs) {
    if (const std::optional<Inode> inode = inode_of_regular_file(output, STDOUT_FILENO))
      replaced.emplace(*inode, output);
  }
  if (replaced.empty()) return;
  for (const Path& input : inputs) {
    const std::optional<Inode> inode = inode_of_regular_file(input, STDIN_FILENO);
    const auto output = inode ? replaced.find(*inode) : replaced.end();
    if (output == replaced.end()) continue;
    const bool is_spelt_alike = !is_standard_stream(input) && !is_standard_stream(output->second) &&
                                std::filesystem::absolute(input).lexically_normal() ==
                                    std::filesystem::absolute(output->second).lexically_normal();
    throw usage_error(fmt::format("the output would replace {}, which is an input{}", printable(input_name(input)),
                                  is_spelt_alike ? "" : " and the same file as " + output_name(output->second)),
                      "write the output elsewhere, or give a copy as the input");
  }
}

}  // namespace convoy
