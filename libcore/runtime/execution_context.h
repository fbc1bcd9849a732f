#pragma once

#include <optional>
#include <span>

#include "base/parallel/task_board.h"
#include "base/parallel/thread_pool.h"
#include "device/device.h"
#include "job/placement/placement.h"
#include "plan/split/work_split.h"
#include "runtime/step_clock.h"

namespace convoy {

/// The device, threads and weights that the workers of one process share. Construct, use and destroy it on one thread,
/// which becomes worker 0.
struct ExecutionContext {
  /// Pins the workers, if the placement has pins and the split uses them all. The weights start as zeros.
  ExecutionContext(const Device& device, const WorkSplit& split, const Placement& placement, int64_t weight_values);
  ExecutionContext(const Device& device, const WorkSplit& split, const Placement& placement,
                   std::span<const float> initial_weights);
  ~ExecutionContext();
  ExecutionContext(const ExecutionContext&) = delete;
  ExecutionContext& operator=(const ExecutionContext&) = delete;

  /// As ThreadPool::run(), and timed if the step is being profiled.
  void run(FunctionRef<void(int)> task) { clock == nullptr ? thread_pool.run(task) : clock->run(thread_pool, task); }

  /// Calls `perform(worker, task)` for each task, on whichever worker is free; see TaskBoard.
  void share(int64_t tasks, FunctionRef<void(int, int64_t)> perform);

  int threads() const { return thread_pool.size() * threads_per_worker_; }

  /// As share(), for tasks that run no kernel, so that all threads() can take them. `perform` must not throw if a
  /// worker has several threads.
  void share_among_threads(int64_t tasks, FunctionRef<void(int, int64_t)> perform);

  /// As Device::upload(), for an array that is laid out like the weights or their gradient. Each worker writes an
  /// equal slice, since the system puts a page near the thread that first touches it.
  void upload(std::span<const float> source, float* destination);

  /// Lets `write` set all the weights. On the host it writes them in place.
  void load_weights(FunctionRef<void(std::span<float>)> write);

  /// A pool of all the workers' threads, or nothing if the device is an accelerator.
  std::optional<ThreadPoolRef> pool_ref();

  const Device& device;
  ThreadPool thread_pool;  ///< one thread for each worker
  DeviceBuffer weights;
  StepClock* clock = nullptr;  ///< set only during a step that is profiled

 private:
  int64_t weight_values_;
  int threads_per_worker_;
  int cores_;
  TaskBoard worker_tasks_;
  TaskBoard thread_tasks_;
};

}  // namespace convoy
