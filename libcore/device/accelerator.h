#pragma once

#include <memory>
#include <string>

#include "base/function_ref.h"
#include "device/device.h"
#include "device/step_kernels.h"

namespace convoy {

/// An accelerator's work queues, which are streams in CUDA. Each queue runs its work in order, and only a DeviceEvent
/// orders work between queues. Copy is for loading samples, and Exchange for collectives.
enum class Queue : uint8_t { Compute, Copy, Exchange };

/// A point in a queue that the host or another queue can wait for: an event in CUDA.
class DeviceEvent {
 public:
  virtual ~DeviceEvent() = default;

  /// Moves the marker to the current end of `queue`.
  virtual void place(Queue queue) = 0;

  /// Makes all work that is added to `queue` from here on wait until the marker's current point has been reached.
  virtual void hold(Queue queue) = 0;

  /// Blocks the calling thread, without spinning, until the marker's point has been reached.
  virtual void wait() = 0;
};

/// Recorded work that one call puts on the compute queue again: a graph in CUDA.
class CapturedGraph {
 public:
  virtual ~CapturedGraph() = default;
  virtual void replay() = 0;
};

/// A device, such as a GPU, that has its own memory and works asynchronously. Kernels and clear() only add work to the
/// compute queue, while Device's other functions wait for that queue. Use an Accelerator only on the thread that opened
/// it. A failure in queued work is thrown by a later call.
class Accelerator : public Device {
 public:
  const Accelerator* accelerator() const final { return this; }

  /// An identifier that is equal in two processes only if they use the same device.
  virtual std::string unique_id() const = 0;
  virtual int64_t free_bytes() const = 0;

  /// Allocates page-locked host memory, for copy_in() and copy_out().
  virtual DeviceBuffer allocate_pinned(int64_t bytes) const = 0;

  /// copy_in() and copy_out() only queue the copy. Do not touch the pinned memory until a later DeviceEvent has been
  /// reached.
  virtual void copy_in(Queue queue, const void* pinned, void* destination, int64_t bytes) const = 0;
  virtual void copy_out(Queue queue, const void* source, void* pinned, int64_t bytes) const = 0;

  virtual std::unique_ptr<DeviceEvent> make_event() const = 0;

  /// Records the work that `work` queues, instead of running it. `work` must neither wait nor allocate. Any other queue
  /// that it uses must first wait for the compute queue, and the compute queue must wait for that queue at the end.
  virtual std::unique_ptr<CapturedGraph> record(FunctionRef<void()> work) const = 0;

  /// Waits until all queues are empty. Never throws, so that memory can be freed while an exception unwinds.
  virtual void drain() const noexcept = 0;

  /// The vendor's handle for a queue, such as the cudaStream_t that NCCL takes.
  virtual void* native(Queue queue) const = 0;

  virtual const StepKernels& step_kernels() const = 0;
};

/// The type of convoy_open_cuda, the CUDA module's entry point. The caller owns the result. Throws Error on failure.
using OpenAccelerator = Accelerator*(const DeviceRequest& request);

}  // namespace convoy
