#pragma once

// What every entry point shares: the lock, handles, and the two ways in which a call fails.

#include <cuda_runtime_api.h>
#include <fmt/format.h>

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "stand_in/counts.h"

namespace stand_in {

/// State that is never destroyed, since callers may free things from their own static destructors.
template <typename State>
State& immortal() {
  static auto* const kState = new State();
  return *kState;
}

/// An error that the real library reports too.
template <typename Status>
struct Refusal {
  Status status;
  std::string why;
};

/// What the real library would turn into undefined behaviour. It is printed, and the device fails from then on.
struct Misuse {
  std::string what;
};

template <typename Status>
void require(bool condition, Status status, const char* why) {
  if (!condition) throw Refusal<Status>{status, why};
}

/// Guards memory, streams and stream work. It is let go only while the host waits for another rank.
std::mutex& device_mutex();

/// The sticky error, of which the first stays.
cudaError_t fault();
void set_fault(cudaError_t error);
void report_misuse(std::string_view call, std::string_view what);

/// Throws unless there is a driver, a device, and no fault.
void require_working_device();
int current_device();

/// Why this thread's last call that returns a Status failed.
template <typename Status>
std::string& last_reason() {
  thread_local std::string reason;
  return reason;
}

void trace_refusal(std::string_view call, int status, std::string_view why);

/// Runs the body of a library's entry point, without the lock. A failure of the device is returned as `device_failed`.
template <typename Status, typename Body>
Status answer(const char* call, Status device_failed, Body body) {
  const auto fail = [&](Status status, const std::string& why) {
    trace_refusal(call, status, why);
    last_reason<Status>() = fmt::format("{}: {}", call, why);
    return status;
  };
  tally(call);
  try {
    body();
    return Status{};
  } catch (const Refusal<cudaError_t>& refusal) {
    if constexpr (std::is_same_v<Status, cudaError_t>) device_failed = refusal.status;
    return fail(device_failed, refusal.why);
  } catch (const Misuse& misuse) {
    report_misuse(call, misuse.what);
    return fail(device_failed, misuse.what);
  } catch (...) {
    try {
      throw;
    } catch (const Refusal<Status>& refusal) {
      return fail(refusal.status, refusal.why);
    }
  }
}

/// The same under the lock, for calls that need a working device.
template <typename Status, typename Body>
Status answer_on_device(const char* call, Status device_failed, Body body) {
  return answer(call, device_failed, [&] {
    const std::lock_guard lock(device_mutex());
    require_working_device();
    body();
  });
}

/// Keeps a failure for cudaGetLastError.
cudaError_t remember(cudaError_t status);

template <typename Body>
cudaError_t runtime_call(const char* call, Body body) {
  return remember(answer_on_device(call, cudaErrorIllegalAddress, body));
}

/// A value that is no address, and is never given out again.
void* new_handle();

/// The objects behind the handles of one kind. T::kKind names it. Thread-safe.
template <typename T>
class Handles {
 public:
  template <typename Handle>
  static void add(Handle* out, std::shared_ptr<T> object) {
    if (out == nullptr) throw Misuse{fmt::format("the place for the new {} is null", T::kKind)};
    auto& self = immortal<Handles>();
    const std::lock_guard lock(self.mutex_);
    *out = static_cast<Handle>(new_handle());
    self.objects_[*out] = std::move(object);
  }

  static std::shared_ptr<T> get(const void* handle) { return find(handle, false); }
  static std::shared_ptr<T> remove(const void* handle) { return find(handle, true); }

 private:
  static std::shared_ptr<T> find(const void* handle, bool erase) {
    auto& self = immortal<Handles>();
    const std::lock_guard lock(self.mutex_);
    const auto found = self.objects_.find(handle);
    if (found == self.objects_.end()) throw Misuse{fmt::format("the {} was destroyed, or never created", T::kKind)};
    std::shared_ptr<T> object = found->second;
    if (erase) self.objects_.erase(found);
    return object;
  }

  std::mutex mutex_;
  std::map<const void*, std::shared_ptr<T>> objects_;
};

}  // namespace stand_in
