#pragma once

#include <cuda_runtime_api.h>

#include <array>
#include <memory>

#include "device/accelerator.h"

namespace convoy::cuda {

/// A stream for each Queue, on the current device.
class Queues {
 public:
  Queues();

  cudaStream_t operator[](Queue queue) const { return streams_[static_cast<size_t>(queue)].get(); }

  /// Markers and recordings must not outlive the Queues.
  std::unique_ptr<DeviceEvent> make_event() const;
  std::unique_ptr<CapturedGraph> record(FunctionRef<void()> work) const;

  void drain() const noexcept;

 private:
  struct StreamDeleter {
    void operator()(cudaStream_t stream) const { cudaStreamDestroy(stream); }
  };

  std::array<std::unique_ptr<CUstream_st, StreamDeleter>, 3> streams_;
};

}  // namespace convoy::cuda
