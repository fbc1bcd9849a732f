#include "runtime/execution_context.h"

#include <algorithm>

#include "base/os/affinity.h"
#include "graph/parameters.h"

namespace convoy {

ExecutionContext::ExecutionContext(const Device& chosen_device, const WorkSplit& split, const Placement& placement,
                                   int64_t weight_values)
    : device(chosen_device),
      thread_pool(split.workers, placement.has_own_cores),
      weights(device.allocate(4 * weight_values)),
      weight_values_(weight_values),
      threads_per_worker_(split.threads_per_worker),
      cores_(placement.cores),
      worker_tasks_(split.workers),
      thread_tasks_(split.workers * split.threads_per_worker) {
  const int64_t each = threads_per_worker_;
  const bool pins = device.accelerator() == nullptr && std::ssize(placement.pins) == thread_pool.size() * each;
  thread_pool.run([&](int worker) {
    if (pins) {
      // Pin before the worker starts its other threads, which inherit its affinity.
      CpuSet own;
      for (const CpuSet& cpus : std::span(placement.pins).subspan(worker * each, each))
        own.insert(own.end(), cpus.begin(), cpus.end());
      pin_thread(own);
    }
    device.enter_worker(threads_per_worker_);
  });
}

ExecutionContext::ExecutionContext(const Device& chosen_device, const WorkSplit& split, const Placement& placement,
                                   std::span<const float> initial_weights)
    : ExecutionContext(chosen_device, split, placement, std::ssize(initial_weights)) {
  upload(initial_weights, weights.floats());
}

ExecutionContext::~ExecutionContext() { unpin_thread(); }

void ExecutionContext::share(int64_t tasks, FunctionRef<void(int, int64_t)> perform) {
  if (tasks == 0) return;
  if (tasks == 1 && thread_pool.size() > 1)
    return clock == nullptr ? perform(0, 0) : clock->run_alone([&] { perform(0, 0); });
  worker_tasks_.post(tasks);
  run([&](int worker) { worker_tasks_.take_all(worker, [&](int64_t task) { perform(worker, task); }); });
}

void ExecutionContext::share_among_threads(int64_t tasks, FunctionRef<void(int, int64_t)> perform) {
  if (threads_per_worker_ == 1 || tasks <= 1) return share(tasks, perform);
  thread_tasks_.post(tasks);
  run([&](int worker) {
    device.run_on_threads(
        {int64_t{worker} * threads_per_worker_, int64_t{worker + 1} * threads_per_worker_},
        [&](int thread) { thread_tasks_.take_all(thread, [&](int64_t task) { perform(thread, task); }); });
  });
}

void ExecutionContext::upload(std::span<const float> source, float* destination) {
  thread_pool.run([&](int worker) {
    const Range own = Range{0, std::ssize(source)}.part(worker, thread_pool.size(), kParameterAlignment);
    if (!own.empty()) device.upload(source.subspan(own.begin, own.size()), destination + own.begin);
  });
}

void ExecutionContext::load_weights(FunctionRef<void(std::span<float>)> write) {
  if (device.accelerator() == nullptr) return write({weights.floats(), static_cast<size_t>(weight_values_)});
  std::vector<float> values(weight_values_);
  write(values);
  upload(values, weights.floats());
}

std::optional<ThreadPoolRef> ExecutionContext::pool_ref() {
  if (device.accelerator() != nullptr) return std::nullopt;
  const int size = threads();
  const auto run_on_all = [this](FunctionRef<void(int)> task) {
    thread_pool.run([&](int worker) {
      if (threads_per_worker_ == 1) return task(worker);
      device.run_on_threads({int64_t{worker} * threads_per_worker_, int64_t{worker + 1} * threads_per_worker_}, task);
    });
  };
  return ThreadPoolRef{size, std::max(0, cores_ - size), run_on_all};
}

}  // namespace convoy
