#pragma once

// Streams, and the state of captures. Callers hold the lock.

#include <cuda_runtime_api.h>

#include <thread>

#include "stand_in/schedule.h"

namespace stand_in {

struct Stream;

struct Capture {
  cudaStreamCaptureMode mode;
  std::thread::id thread;
  std::vector<std::shared_ptr<Stream>> streams;  // The origin first. Empty once the capture has ended.
  Nodes nodes;                                   // A node's number is its place here.
  bool invalidated = false;
};

struct Stream {
  static constexpr const char* kKind = "stream";
  int64_t number;
  int device;
  bool blocking;  // Whether it is ordered with the legacy stream.
  bool legacy = false;
  NodePtr last;
  std::shared_ptr<Capture> capture;
  NodePtr last_captured;
};

/// Also knows the handles of the current device's default streams.
std::shared_ptr<Stream> find_stream(cudaStream_t handle);

/// The same, for calls that refuse a stream of another device.
std::shared_ptr<Stream> find_stream_on(int device, cudaStream_t handle);

/// Adds a node to the stream, or to its capture, after what is there and after `also_after`.
NodePtr append(Stream& stream, std::shared_ptr<const Work> work, const Nodes& also_after = {});

/// Appends work that computes, as opposed to a copy.
void enqueue_kernel(Stream& stream, Work work);

/// Work that never has to wait.
template <typename Body>
Work plain_work(const char* name, const Allocations& uses, Body body) {
  const auto run = [body = std::move(body)] {
    body();
    return true;
  };
  return {.name = name, .run = run, .uses = uses};
}

/// A wait that is counted as the host's.
void host_wait(const Nodes& targets);

/// Waits for all of a device's work, as a call that is not allowed during a capture.
void synchronize_device(int device);

std::vector<std::shared_ptr<Capture>>& active_captures();

/// Fails the call, and with it the capture.
[[noreturn]] void break_capture(Capture& capture, cudaError_t status, const char* why);

/// For the "potentially unsafe" calls, which a capture's mode may forbid on every stream.
void forbid_during_capture();

}  // namespace stand_in
