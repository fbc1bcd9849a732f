#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>

namespace convoy {

/// Runs exchanges in order on a thread of their own, while their owner computes. MPI moves messages only inside a call
/// and spins while it waits, so this thread polls, and sleeps between polls until its owner has only it to wait for.
class ProgressThread {
 public:
  ProgressThread() = default;
  ~ProgressThread() { dismiss(); }
  ProgressThread(const ProgressThread&) = delete;
  ProgressThread& operator=(const ProgressThread&) = delete;

  /// Returns the job's number. The first starts the thread, which rounds as the caller does.
  int64_t post(std::function<void()> job);

  /// Waits for the jobs up to this one, or for all. Rethrows the failure of any, after which no other has run.
  void await(int64_t job);
  void await_all() { await(posted_); }

  /// Ends the thread for good. An exchange that is still waiting is given up, and the ranks can then only be aborted.
  void dismiss();

  /// Throws the failure of a job, if one has failed.
  void check();

  /// Whether the caller is a courier whose owner may want the core.
  static bool is_in_background();

  /// For a long wait by other means than an Backoff: throws if the caller is a courier that is being dismissed.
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

/// What a thread does between polls that have found nothing: a courier's sleeps ever longer, and any other goes on.
class Backoff {
 public:
  void pause();

 private:
  int64_t polls_ = 0;
};

}  // namespace convoy
