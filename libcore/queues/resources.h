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
  int cpus = 1;                   ///< for each rank
  int gpus = 0;                   ///< for each node
  std::optional<int64_t> memory;  ///< bytes for each node
  int64_t walltime = 3600;        ///< seconds
  std::string queue;
  std::string account;
  std::string parallel_environment;     ///< --pe, for Grid Engine only
  std::vector<std::string> directives;  ///< the user's --directive lines

  int64_t ranks() const { return int64_t{nodes} * ranks_per_node; }
  int64_t cores_per_node() const { return int64_t{ranks_per_node} * cpus; }
  int64_t memory_mebibytes() const;

  /// "HH:MM:SS"
  std::string walltime_text() const;
};

/// Parses --walltime into whole seconds. Throws a usage Error if it is malformed, too short or too long.
int64_t parse_walltime(const std::string& text);

/// Throws a usage Error if a name or a directive could break out of its line or its option in the job script.
void check_resources(const Resources& resources);

}  // namespace convoy
