#include "device/cuda/queues.h"

#include "device/cuda/check.h"

namespace convoy::cuda {
namespace {

class EventMarker final : public DeviceEvent {
 public:
  explicit EventMarker(const Queues& queues) : queues_(queues) {
    check(cudaEventCreateWithFlags(&event_, cudaEventDisableTiming | cudaEventBlockingSync), "make an event");
  }
  ~EventMarker() override { cudaEventDestroy(event_); }
  EventMarker(const EventMarker&) = delete;
  EventMarker& operator=(const EventMarker&) = delete;

  void place(Queue queue) override { check(cudaEventRecord(event_, queues_[queue]), "record an event"); }
  void hold(Queue queue) override { check(cudaStreamWaitEvent(queues_[queue], event_, 0), "order two streams"); }
  void wait() override { check(cudaEventSynchronize(event_), "finish its work"); }

 private:
  const Queues& queues_;
  cudaEvent_t event_ = nullptr;
};

class GraphRecording final : public CapturedGraph {
 public:
  GraphRecording(cudaGraph_t graph, cudaStream_t stream) : stream_(stream) {
    // Without the flag, the exchanges would run at the priority of the stream that the graph is launched on.
    const cudaError_t status = cudaGraphInstantiate(&executable_, graph, cudaGraphInstantiateFlagUseNodePriority);
    cudaGraphDestroy(graph);
    check(status, "compile a step's graph");
  }
  ~GraphRecording() override { cudaGraphExecDestroy(executable_); }
  GraphRecording(const GraphRecording&) = delete;
  GraphRecording& operator=(const GraphRecording&) = delete;

  void replay() override { check(cudaGraphLaunch(executable_, stream_), "start a step's graph"); }

 private:
  cudaStream_t stream_;
  cudaGraphExec_t executable_ = nullptr;
};

}  // namespace

Queues::Queues() {
  int lowest = 0;
  int highest = 0;
  check(cudaDeviceGetStreamPriorityRange(&lowest, &highest), "list its priorities");
  for (size_t queue = 0; queue < streams_.size(); ++queue) {
    // Other ranks wait for an exchange, so it should not wait for the backward pass to leave it room.
    const int priority = static_cast<Queue>(queue) == Queue::Exchange ? highest : lowest;
    cudaStream_t stream = nullptr;
    check(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, priority), "make a stream");
    streams_[queue].reset(stream);
  }
}

std::unique_ptr<DeviceEvent> Queues::make_event() const { return std::make_unique<EventMarker>(*this); }

std::unique_ptr<CapturedGraph> Queues::record(FunctionRef<void()> work) const {
  cudaStream_t stream = (*this)[Queue::Compute];
  // NCCL's threads make calls of their own meanwhile, which the global mode would forbid.
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal), "start recording a step");
  cudaGraph_t graph = nullptr;
  try {
    work();
  } catch (...) {
    if (cudaStreamEndCapture(stream, &graph) == cudaSuccess) cudaGraphDestroy(graph);
    cudaGetLastError();
    throw;
  }
  check(cudaStreamEndCapture(stream, &graph), "record a step");
  return std::make_unique<GraphRecording>(graph, stream);
}

void Queues::drain() const noexcept {
  for (const auto& stream : streams_) cudaStreamSynchronize(stream.get());
}

}  // namespace convoy::cuda
