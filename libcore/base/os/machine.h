#pragma once

#include <cstdint>
#include <optional>
#include <string>

// What this process may use of the machine that it runs on.

namespace convoy {

std::string host_name();

/// The processors' worth of time that this process's control group may use, if that is limited.
std::optional<double> cpu_quota();

/// The threads that one process can keep busy: the least of that and its affinity mask.
int usable_cores();

/// Bytes: the least of the machine's memory, the control group's limit and `ulimit -v`.
int64_t memory_limit();

int64_t peak_resident_bytes();

/// Raises `ulimit -n` as far as it may go.
void allow_many_open_files();

}  // namespace convoy
