#include "comm/watchdog.h"

#include <pthread.h>

#include <algorithm>
#include <condition_variable>
#include <cstdlib>
#include <ctime>
#include <mutex>

#include "base/console.h"
#include "base/machine.h"
#include "base/stopwatch.h"
#include "comm/collectives.h"
#include "comm/launch.h"
#include "comm/mpi/heartbeat_channel.h"
#include "comm/vigil.h"

namespace convoy {
namespace {

// A healthy MPI may need seconds to start.
constexpr double kLeastStartupSeconds = 10;
// For a rank to print its message, and for the launcher to end the others.
constexpr double kSecondsToSpeak = 5;

/// Returns false, at once, when the thread is asked to stop.
bool doze(const std::stop_token& stop, double seconds) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, std::chrono::duration<double>(seconds), [] { return false; });
  return !stop.stop_requested();
}

Heartbeat own_heartbeat(clockid_t main_clock) {
  timespec used{};
  clock_gettime(main_clock, &used);
  return {current_activity(), used.tv_sec * int64_t{1'000'000'000} + used.tv_nsec};
}

void keep_watch(const std::stop_token& stop, Vigil& vigil, HeartbeatChannel& channel, clockid_t main_clock,
                Communicator& world) {
  for (Stopwatch lap; doze(stop, vigil.interval());) {
    vigil.pass(lap.seconds());
    lap = {};
    const Heartbeat own = own_heartbeat(main_clock);
    vigil.hear(world.rank(), own);
    for (const int listener : vigil.listeners()) channel.post(own, listener);
    while (const auto arrival = channel.poll()) {
      if (arrival->beat.is_verdict) {
        // Its sender may be stuck in printing it, or be unable to reach this host.
        std::this_thread::sleep_for(std::chrono::duration<double>(kSecondsToSpeak));
        world.abort(EXIT_FAILURE);
      }
      vigil.hear(arrival->rank, arrival->beat);
    }
    if (const std::optional<Error> verdict = vigil.verdict()) {
      for (const int judge : vigil.other_judges()) channel.post({.activity = {}, .is_verdict = true}, judge);
      print_error(*verdict);
      world.abort(EXIT_FAILURE);
    }
  }
}

}  // namespace

StartupAlarm::StartupAlarm(double timeout) {
  const std::optional<Launch> launch = find_launch(process_environment);
  if (!launch || launch->ranks <= 1) return;
  const int rank = static_cast<int>(launch->rank);
  thread_ = std::jthread([rank, limit = std::max(timeout, kLeastStartupSeconds)](const std::stop_token& stop) {
    // The ranks cannot agree on who speaks, so they take turns. Short naps leave out time spent suspended.
    const double seconds = limit + std::min(rank, 2) * kSecondsToSpeak;
    for (int64_t naps = 0; static_cast<double>(naps) < seconds; ++naps) {
      if (!doze(stop, 1)) return;
    }
    print_error(stuck_at_start(rank, host_name(), current_activity().stage, limit));
    std::_Exit(EXIT_FAILURE);
  });
}

Watchdog::Watchdog(Communicator& world, double timeout) {
  if (world.size() == 1) return;
  Vigil vigil(all_texts(world, host_name()), world.rank(), timeout);
  std::unique_ptr<HeartbeatChannel> channel = open_heartbeat_channel();
  if (!channel) {
    warn("this MPI cannot serve two threads, so --timeout has no effect, and a frozen rank will hang the job");
    return;
  }
  clockid_t main_clock{};
  pthread_getcpuclockid(pthread_self(), &main_clock);
  enter_stage(Stage::Preparing);
  thread_ =
      std::jthread([vigil = std::move(vigil), channel = std::move(channel), main_clock, &world](
                       const std::stop_token& stop) mutable { keep_watch(stop, vigil, *channel, main_clock, world); });
}

}  // namespace convoy
