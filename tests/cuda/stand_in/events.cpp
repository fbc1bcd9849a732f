#include <utility>

#include "stand_in/calls.h"
#include "stand_in/streams.h"

namespace stand_in {
namespace {

struct Event {
  static constexpr const char* kKind = "event";
  int device;
  NodePtr node;                      // Null until it is recorded.
  std::shared_ptr<Capture> capture;  // Set if it was last recorded in one.
  bool queried = false;
};

void require_uncaptured(const Event& event) {
  if (event.capture) break_capture(*event.capture, cudaErrorCapturedEvent, "the event was last recorded in a capture");
}

/// A wait for a captured event brings the stream into that capture.
void join_capture(const std::shared_ptr<Stream>& stream, const std::shared_ptr<Capture>& capture) {
  require(!capture->streams.empty(), cudaErrorCapturedEvent, "the event was last recorded in a capture that has ended");
  if (stream->capture == capture) return;
  if (stream->legacy) break_capture(*capture, cudaErrorStreamCaptureImplicit, "the legacy stream cannot be captured");
  if (stream->capture) {
    stream->capture->invalidated = true;
    break_capture(*capture, cudaErrorStreamCaptureMerge, "the stream and the event are in different captures");
  }
  stream->capture = capture;
  stream->last_captured = nullptr;
  capture->streams.push_back(stream);
}

}  // namespace
}  // namespace stand_in

using namespace stand_in;

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned int flags) {
  return runtime_call(__func__, [&] {
    const unsigned known = cudaEventBlockingSync | cudaEventDisableTiming | cudaEventInterprocess;
    require(event != nullptr && (flags & ~known) == 0, cudaErrorInvalidValue, "a null result or unknown flags");
    Handles<Event>::add(event, std::make_shared<Event>(Event{current_device()}));
  });
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  return runtime_call(__func__, [&] { Handles<Event>::remove(event); });
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return runtime_call(__func__, [&] {
    const std::shared_ptr<Event> mark = Handles<Event>::get(event);
    const std::shared_ptr<Stream> queue = find_stream_on(mark->device, stream);
    // In a capture, a new node would look like work that nobody has joined.
    const bool reuse = queue->capture && !queue->capture->invalidated && queue->last_captured;
    *mark = {mark->device, reuse ? queue->last_captured : append(*queue, nullptr), queue->capture};
  });
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned int flags) {
  return runtime_call(__func__, [&] {
    require(flags == cudaEventWaitDefault, cudaErrorNotSupported, "the stand-in has no external event nodes");
    const std::shared_ptr<Event> mark = Handles<Event>::get(event);
    const std::shared_ptr<Stream> queue = find_stream(stream);
    if (!mark->node) return;
    if (mark->capture) {
      join_capture(queue, mark->capture);
    } else if (queue->capture) {
      break_capture(*queue->capture, cudaErrorStreamCaptureIsolation, "the event was recorded outside the capture");
    }
    append(*queue, nullptr, {mark->node});
  });
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return runtime_call(__func__, [&] {
    const std::shared_ptr<Event> mark = Handles<Event>::get(event);
    require_uncaptured(*mark);
    forbid_during_capture();
    host_wait({mark->node});
  });
}

/// The first query of a record finds the device behind. Later ones let it work, so that a polling loop ends.
cudaError_t cudaEventQuery(cudaEvent_t event) {
  bool ready = false;
  const cudaError_t status = runtime_call(__func__, [&] {
    const std::shared_ptr<Event> mark = Handles<Event>::get(event);
    require_uncaptured(*mark);
    forbid_during_capture();
    if (std::exchange(mark->queried, true)) advance({mark->node});
    require_working_device();
    ready = !mark->node || mark->node->done;
  });
  return status == cudaSuccess && !ready ? cudaErrorNotReady : status;
}
