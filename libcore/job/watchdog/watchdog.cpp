#include "job/watchdog/watchdog.h"

#include <fmt/format.h>
#include <poll.h>
#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <csignal>
#include <cstdlib>
#include <ctime>
#include <mutex>

#include "base/io/console.h"
#include "base/os/machine.h"
#include "base/os/mpirun.h"
#include "base/stopwatch.h"
#include "comm/collectives.h"
#include "comm/launch.h"
#include "comm/mpi/heartbeat_channel.h"
#include "job/watchdog/heartbeat_monitor.h"
#include "job/watchdog/stragglers.h"

namespace convoy {
namespace {

// Short, so that mpirun's process id cannot be reused between two checks.
constexpr int kLookMilliseconds = 50;
constexpr int64_t kMostDescriptors = 1 << 16;

/// Ends this process with status 1 after `seconds`, whatever its other threads are stuck in.
void exit_in(double seconds) {
  std::thread([seconds] {
    std::this_thread::sleep_for(std::chrono::duration<double>(seconds));
    std::_Exit(EXIT_FAILURE);
  }).detach();
}

/// Forks a process that kills mpirun if mpirun is still running after `seconds`. Open MPI's mpirun would otherwise wait
/// for each host's daemon, even an unreachable one. Does nothing if this process was started by such a daemon, or not
/// by mpirun at all.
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

// A healthy MPI may need seconds to start or to end.
constexpr double kLeastAlarmSeconds = 10;
// The time for a rank to print its message, and for the launcher to end the other ranks.
constexpr double kSecondsToSpeak = 5;
constexpr double kSecondsBetweenFaultChecks = 0.2;

/// Sleeps for `seconds`. Returns false at once if the thread is asked to stop.
bool doze(const std::stop_token& stop, double seconds) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, std::chrono::duration<double>(seconds), [] { return false; });
  return !stop.stop_requested();
}

Heartbeat own_heartbeat(clockid_t main_clock) {
  timespec used{};
  clock_gettime(main_clock, &used);
  return {.activity = current_activity(),
          .cpu_nanoseconds = used.tv_sec * int64_t{1'000'000'000} + used.tv_nsec,
          .effort = current_effort()};
}

/// Forces the job to end after `seconds`, since printing may block, and so may an abort on a host that is cut off.
void ensure_end(const std::vector<std::string>& hosts, double seconds) {
  const bool spans_hosts = std::ranges::count(hosts, hosts[0]) < std::ssize(hosts);
  if (spans_hosts) end_mpirun_in(seconds);
  exit_in(seconds);
}

void keep_watch(const std::stop_token& stop, const std::vector<std::string>& hosts, double timeout,
                HeartbeatChannel& channel, clockid_t main_clock, Communicator& world) {
  HeartbeatMonitor monitor(hosts, world.rank(), timeout);
  Stragglers stragglers(hosts);
  for (Stopwatch lap; doze(stop, monitor.interval());) {
    monitor.pass(lap.seconds());
    lap = {};
    const Heartbeat own = own_heartbeat(main_clock);
    monitor.hear(world.rank(), own);
    for (const int listener : monitor.listeners()) channel.post(own, listener);
    while (const auto arrival = channel.poll()) {
      if (arrival->beat.is_abort) {
        // The sender may be stuck printing its error, or its abort may not reach this host.
        ensure_end(hosts, 2 * kSecondsToSpeak);
        std::this_thread::sleep_for(std::chrono::duration<double>(kSecondsToSpeak));
        world.abort(EXIT_FAILURE);
      }
      monitor.hear(arrival->rank, arrival->beat);
    }
    if (const std::optional<Error> verdict = monitor.verdict()) {
      for (const int judge : monitor.other_monitors()) channel.post({.activity = {}, .is_abort = true}, judge);
      ensure_end(hosts, kSecondsToSpeak);
      print_error(*verdict);
      world.abort(EXIT_FAILURE);
    }
    if (!world.is_root()) continue;
    if (const std::optional<std::string> warning = stragglers.review(monitor.efforts())) warn(*warning);
  }
}

void watch_for_fault(const std::stop_token& stop, const std::vector<std::string>& hosts,
                     const std::function<std::optional<Fault>()>& check, Communicator& world) {
  std::optional<Fault> fault;
  while (!fault) {
    if (!doze(stop, kSecondsBetweenFaultChecks)) return;
    fault = check();
  }
  // Many ranks may see the same fault. Ranks that know the cause report first, and the first few ranks take turns.
  const int rank = world.rank();
  if (!doze(stop, (fault->can_wait ? kSecondsToSpeak : 0) + std::min(rank, 2))) return;
  ensure_end(hosts, kSecondsToSpeak);
  print_error(fault->error.at(fmt::format("rank {} on {}", rank, hosts[rank])));
  world.abort(EXIT_FAILURE);
}

}  // namespace

void Alarm::set(double timeout) {
  const std::optional<Launch> launch = find_launch(process_environment);
  if (!launch || launch->is_alone()) return;
  const int rank = static_cast<int>(launch->rank);
  thread_ = std::jthread([rank, limit = std::max(timeout, kLeastAlarmSeconds)](const std::stop_token& stop) {
    // The ranks cannot agree on which one reports, so they take turns. Counting short sleeps leaves out any time that
    // the process spends suspended.
    const double seconds = limit + std::min(rank, 2) * kSecondsToSpeak;
    for (int64_t naps = 0; static_cast<double>(naps) < seconds; ++naps) {
      if (!doze(stop, 1)) return;
    }
    end_mpirun_in(kSecondsToSpeak);
    exit_in(kSecondsToSpeak);
    print_error(overdue(rank, host_name(), current_activity().stage, limit));
    std::_Exit(EXIT_FAILURE);
  });
}

Watchdog::Watchdog(Communicator& world, double timeout, Alarm& alarm) : timeout_(timeout), alarm_(alarm) {
  if (world.size() == 1) return;
  std::vector<std::string> hosts = all_texts(world, host_name());
  std::unique_ptr<HeartbeatChannel> channel = open_heartbeat_channel();
  alarm.call_off();
  if (!channel) {
    warn("this MPI cannot serve two threads, so a frozen rank will hang the job, whatever --timeout is");
    return;
  }
  clockid_t main_clock{};
  pthread_getcpuclockid(pthread_self(), &main_clock);
  enter_stage(Stage::Preparing);
  thread_ =
      std::jthread([hosts = std::move(hosts), timeout, channel = std::move(channel), main_clock, &world](
                       const std::stop_token& stop) { keep_watch(stop, hosts, timeout, *channel, main_clock, world); });
}

Watchdog::~Watchdog() {
  enter_stage(Stage::ShuttingDown);
  alarm_.set(timeout_);
}

FaultWatch::FaultWatch(Communicator& world, const std::vector<std::string>& hosts,
                       std::function<std::optional<Fault>()> check) {
  if (world.size() == 1) return;
  thread_ = std::jthread([hosts, check = std::move(check), &world](const std::stop_token& stop) {
    watch_for_fault(stop, hosts, check, world);
  });
}

}  // namespace convoy
