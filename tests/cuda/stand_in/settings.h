#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace stand_in {

/// What the environment asks for. tests/cuda/README.md lists the variables.
struct Settings {
  std::vector<int> visible_devices;  // The physical index of each ordinal.
  int64_t device_bytes = 0;
  int major = 0;
  int minor = 0;
  int driver_version = 0;
  bool early = false;
  bool no_algorithms = false;
  bool tf32 = false;
  bool trace = false;
  int64_t fault_at = 0;  // These two count from 1, and 0 is never.
  int64_t nccl_error_at = 0;
  std::string counts_file;
};

/// Read at the first call. A value that makes no sense ends the process, so that no test passes by a typing mistake.
const Settings& settings();

}  // namespace stand_in
