#include "job/watchdog/last_resort.h"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <optional>
#include <thread>

#include "base/os/mpirun.h"

namespace convoy {
namespace {

// Short, so that mpirun's process id cannot be reused between two checks.
constexpr int kLookMilliseconds = 50;
constexpr int64_t kMostDescriptors = 1 << 16;

}  // namespace

void exit_in(double seconds) {
  std::thread([seconds] {
    std::this_thread::sleep_for(std::chrono::duration<double>(seconds));
    std::_Exit(EXIT_FAILURE);
  }).detach();
}

void end_mpirun_in(double seconds) {
  const std::optional<pid_t> mpirun = own_mpirun();
  if (!mpirun) return;
  const int64_t descriptors = std::min<int64_t>(sysconf(_SC_OPEN_MAX), kMostDescriptors);
  if (const pid_t child = fork(); child != 0) {
    if (child > 0) setpgid(child, child);  // mpirun kills a rank's whole group
    return;
  }
  // After a fork among threads, only system calls are safe. mpirun waits for the rank's pipes to close.
  for (int descriptor = 0; descriptor < descriptors; ++descriptor) close(descriptor);
  for (int looks = 0; looks * kLookMilliseconds < 1000 * seconds; ++looks) {
    poll(nullptr, 0, kLookMilliseconds);
    if (kill(*mpirun, 0) != 0) _exit(EXIT_SUCCESS);
  }
  kill(*mpirun, SIGKILL);  // at this point, SIGTERM makes Open MPI 4.1 crash
  _exit(EXIT_SUCCESS);
}

}  // namespace convoy
