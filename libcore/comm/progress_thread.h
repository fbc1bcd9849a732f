#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>

namespace convoy {

/// Runs exchanges in order on a background thread while the owner computes. MPI moves messages only inside a call, and
/// spins while it waits. So this thread polls, and sleeps between polls unless the owner is blocked in await().
class ProgressThread {
 public:
  ProgressThread() = default;
  ~ProgressThread() { dismiss(); }
  ProgressThread(const ProgressThread&) = delete;
  ProgressThread& operator=(const ProgressThread&) = delete;

  /// Queues a job and returns its number. The first call starts the thread, which inherits the caller's floating-point
  /// mode.
  int64_t post(std::function<void()> job);

  /// Waits for the jobs up to and including `job`. If a job has failed, rethrows its failure; no later job has run.
  void await(int64_t job);
  void await_all() { await(posted_); }

  /// Ends the thread for good. An unfinished exchange is abandoned, and the ranks can then only be aborted.
  void dismiss();

  /// Throws the failure of a job, if one has failed.
  void check();

  /// Whether the caller is a progress thread whose owner is not waiting for it, and so may need the core.
  static bool is_in_background();

  /// Throws if the caller is a progress thread that is being dismissed. Call it in long waits that use no Backoff.
  static void leave_if_dismissed();

 private:
  friend class Backoff;
  struct Dismissed {};

  void serve();
  void nap(int64_t microseconds);

  std::mutex mutex_;
  std::condition_variable wanted_;
  std::condition_variable finished_;
  std::deque<std::function<void()>> jobs_;
  int64_t posted_ = 0;
  int64_t done_ = 0;
  int64_t awaited_ = 0;
  bool is_dismissed_ = false;
  std::exception_ptr failure_;
  std::thread thread_;
};

/// Paces a loop that polls. A progress thread sleeps for longer and longer, and any other thread does not pause.
class Backoff {
 public:
  void pause();

 private:
  int64_t polls_ = 0;
};

}  // namespace convoy
