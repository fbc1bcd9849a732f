#include "stand_in/streams.h"

#include <utility>

#include "stand_in/calls.h"
#include "stand_in/launch_hook.h"

namespace stand_in {
namespace {

struct Streams {
  std::vector<std::weak_ptr<Stream>> all;
  std::map<int, std::shared_ptr<Stream>> legacy;
  std::map<std::pair<int, std::thread::id>, std::shared_ptr<Stream>> per_thread;
  int64_t created = 0;
};

std::shared_ptr<Stream> new_stream(bool blocking, bool legacy = false) {
  auto& streams = immortal<Streams>();
  auto stream = std::make_shared<Stream>(Stream{++streams.created, current_device(), blocking, legacy});
  std::erase_if(streams.all, [](const auto& old) { return old.expired(); });
  streams.all.push_back(stream);
  return stream;
}

/// The legacy stream waits for every blocking stream, and they for it.
Nodes implicit_waits(const Stream& stream) {
  Nodes waits;
  if (!stream.blocking) return waits;
  for (const auto& entry : immortal<Streams>().all) {
    const std::shared_ptr<Stream> other = entry.lock();
    if (!other || other->device != stream.device || !other->blocking || other->legacy == stream.legacy) continue;
    if (other->capture) {
      break_capture(*other->capture, cudaErrorStreamCaptureImplicit, "the legacy stream would wait for a capture");
    }
    waits.push_back(other->last);
  }
  return waits;
}

void create_stream(cudaStream_t* out, unsigned flags) {
  require(out != nullptr && flags <= cudaStreamNonBlocking, cudaErrorInvalidValue, "a null result or unknown flags");
  Handles<Stream>::add(out, new_stream(flags != cudaStreamNonBlocking));
}

}  // namespace

std::shared_ptr<Stream> find_stream(cudaStream_t handle) {
  const bool legacy = handle == nullptr || handle == cudaStreamLegacy;
  if (!legacy && handle != cudaStreamPerThread) return Handles<Stream>::get(handle);
  auto& streams = immortal<Streams>();
  auto& stream =
      legacy ? streams.legacy[current_device()] : streams.per_thread[{current_device(), std::this_thread::get_id()}];
  if (!stream) stream = new_stream(true, legacy);
  return stream;
}

std::shared_ptr<Stream> find_stream_on(int device, cudaStream_t handle) {
  std::shared_ptr<Stream> stream = find_stream(handle);
  require(stream->device == device, cudaErrorInvalidResourceHandle, "the stream is of another device");
  return stream;
}

NodePtr append(Stream& stream, std::shared_ptr<const Work> work, const Nodes& also_after) {
  Node node{.work = std::move(work), .after = also_after, .stream = stream.number, .device = stream.device};
  if (stream.capture) {
    require(!stream.capture->invalidated, cudaErrorStreamCaptureInvalidated, "an earlier call broke the capture");
    node.after.push_back(stream.last_captured);
    std::erase(node.after, nullptr);
    node.number = std::ssize(stream.capture->nodes);
    return stream.last_captured = stream.capture->nodes.emplace_back(std::make_shared<Node>(std::move(node)));
  }
  for (const NodePtr& other : implicit_waits(stream)) node.after.push_back(other);
  node.after.push_back(stream.last);
  return stream.last = submit(std::move(node));
}

void enqueue_kernel(Stream& stream, Work work) {
  append(stream, std::make_shared<Work>(std::move(work)));
  tally(stream.capture ? "kernels_captured" : "kernels_outside_graphs");
  note_compute_stream(stream.number);
}

void host_wait(const Nodes& targets) {
  tally("host_waits");
  wait_for(targets);
}

void synchronize_device(int device) {
  forbid_during_capture();
  host_wait(pending_on(device));
}

std::vector<std::shared_ptr<Capture>>& active_captures() { return immortal<std::vector<std::shared_ptr<Capture>>>(); }

void break_capture(Capture& capture, cudaError_t status, const char* why) {
  capture.invalidated = true;
  throw Refusal<cudaError_t>{status, why};
}

void forbid_during_capture() {
  for (const auto& capture : active_captures()) {
    const bool own = capture->thread == std::this_thread::get_id();
    if (own ? capture->mode != cudaStreamCaptureModeRelaxed : capture->mode == cudaStreamCaptureModeGlobal) {
      break_capture(*capture, cudaErrorStreamCaptureUnsupported, "the call is not allowed during a capture");
    }
  }
}

cudaError_t launch(cudaStream_t stream, std::function<void()> kernel, std::span<const std::byte> arguments) {
  return runtime_call("cudaLaunchKernel", [&] {
    const std::shared_ptr<Stream> queue = find_stream_on(current_device(), stream);
    enqueue_kernel(*queue, plain_work("a kernel", locate_arguments(arguments, queue->device), std::move(kernel)));
  });
}

}  // namespace stand_in

using namespace stand_in;

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* pStream, unsigned int flags) {
  return runtime_call(__func__, [&] { create_stream(pStream, flags); });
}

/// A priority is only a hint, so no order may rest on it.
cudaError_t cudaStreamCreateWithPriority(cudaStream_t* pStream, unsigned int flags, int /*priority*/) {
  return runtime_call(__func__, [&] { create_stream(pStream, flags); });
}

/// Returns at once. The stream's work stays pending.
cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  return runtime_call(__func__, [&] {
    const std::shared_ptr<Stream> queue = Handles<Stream>::remove(stream);
    if (queue->capture) queue->capture->invalidated = true;
    if (queue->capture && queue->capture->streams.front() == queue) {
      const std::shared_ptr<Capture> capture = queue->capture;
      for (const auto& member : std::exchange(capture->streams, {})) member->capture = nullptr;
      std::erase(active_captures(), capture);
    }
  });
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return runtime_call(__func__, [&] {
    const std::shared_ptr<Stream> queue = find_stream(stream);
    if (queue->capture) break_capture(*queue->capture, cudaErrorStreamCaptureUnsupported, "the stream is capturing");
    forbid_during_capture();
    host_wait({queue->legacy ? append(*queue, nullptr) : queue->last});
  });
}

cudaError_t cudaDeviceSynchronize() {
  return runtime_call(__func__, [&] {
    for (const auto& capture : active_captures()) {
      if (capture->streams.front()->device != current_device()) continue;
      break_capture(*capture, cudaErrorStreamCaptureUnsupported, "a stream of the device is capturing");
    }
    synchronize_device(current_device());
  });
}
