#pragma once

#include <cstdint>
#include <optional>
#include <string>

// What this process may use of the machine that it runs on.

namespace convoy {

std::string host_name();

/// The CPU quota of this process's control group, in processors. Nullopt if there is no quota.
std::optional<double> cpu_quota();

/// The threads that one process can keep busy: the least of its affinity mask, cpu_quota() and granted_cores().
int usable_cores();

/// The memory that this process may use, in bytes: the least of the machine's, the control group's and `ulimit -v`.
int64_t memory_limit();

int64_t peak_resident_bytes();

/// Raises `ulimit -n` as far as it may go.
void allow_many_open_files();

}  // namespace convoy
