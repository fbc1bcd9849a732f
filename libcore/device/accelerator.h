#pragma once

#include <memory>
#include <string>

#include "base/function_ref.h"
#include "device/device.h"
#include "device/step_kernels.h"

namespace convoy {

/// Work in one queue is done in order. Only a Marker orders one queue after another.
enum class Queue : uint8_t { Compute, Copy, Exchange };

/// A point in a queue.
class Marker {
 public:
  virtual ~Marker() = default;

  /// Moves it to the queue's present end.
  virtual void place(Queue queue) = 0;

  /// What is queued there from now on waits until the point where the marker now is has been reached.
  virtual void hold(Queue queue) = 0;

  /// The host waits for that point, asleep.
  virtual void wait() = 0;
};

/// Work that can be put on the compute queue again, with one call.
class Recording {
 public:
  virtual ~Recording() = default;
  virtual void replay() = 0;
};

/// A device with memory of its own, which works while the host goes on. Kernels and clear() only join the compute
/// queue; Device's other functions wait for it. Use it on the thread that opened it. A fault in queued work is thrown
/// by a later call.
class Accelerator : public Device {
 public:
  const Accelerator* accelerator() const final { return this; }

  /// The same for two processes only if they use one device.
  virtual std::string unique_id() const = 0;
  virtual int64_t free_bytes() const = 0;

  /// Host memory that the copies below may use.
  virtual DeviceBuffer allocate_pinned(int64_t bytes) const = 0;

  /// These only join the queue, so leave the pinned memory alone until a later marker has been reached.
  virtual void copy_in(Queue queue, const void* pinned, void* destination, int64_t bytes) const = 0;
  virtual void copy_out(Queue queue, const void* source, void* pinned, int64_t bytes) const = 0;

  virtual std::unique_ptr<Marker> make_marker() const = 0;

  /// Records what `work` queues, instead of running it. It may neither wait nor allocate. Another queue that it uses
  /// must first be held for the compute queue, and that at the end for it.
  virtual std::unique_ptr<Recording> record(FunctionRef<void()> work) const = 0;

  /// Waits until all the queues are empty. It never throws, so that memory can be freed on the way out of a failure.
  virtual void drain() const noexcept = 0;

  /// The vendor's handle of a queue, for its library of collectives.
  virtual void* native(Queue queue) const = 0;

  virtual const StepKernels& step_kernels() const = 0;
};

/// The function convoy_open_cuda of the module. It throws Error.
using OpenAccelerator = Accelerator*(const DeviceRequest& request);

}  // namespace convoy
