#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace convoy {

/// What one job asks of a scheduler.
struct Resources {
  int nodes = 1;
  int ranks_per_node = 1;
  int cpus = 1;                   ///< of a rank
  int gpus = 0;                   ///< of a node
  std::optional<int64_t> memory;  ///< bytes of a node
  int64_t walltime = 3600;        ///< seconds
  std::string queue;
  std::string account;
  std::string parallel_environment;     ///< Grid Engine's
  std::vector<std::string> directives;  ///< the user's own

  int64_t ranks() const { return int64_t{nodes} * ranks_per_node; }
  int64_t cores_per_node() const { return int64_t{ranks_per_node} * cpus; }
  int64_t memory_mebibytes() const;

  /// "HH:MM:SS"
  std::string walltime_text() const;
};

/// Whole seconds. Throws a usage Error.
int64_t parse_walltime(const std::string& text);

/// Throws a usage Error if a text would not stay on its directive's line, or within its option.
void check_resources(const Resources& resources);

}  // namespace convoy
