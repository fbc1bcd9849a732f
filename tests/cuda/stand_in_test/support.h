#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <random>
#include <vector>

#include "stand_in/launch_hook.h"

/// Every library's status for success is 0.
#define EXPECT_OK(call) EXPECT_EQ(static_cast<int>(call), 0)

/// Runs a function in a fresh process, for faults stick and settings are read once. Its stderr must match `pattern`.
#define EXPECT_IN_CHILD(function, pattern) \
  EXPECT_EXIT(((function)(), std::exit(testing::Test::HasFailure() ? 1 : 0)), testing::ExitedWithCode(0), pattern)

namespace stand_in {

using Floats = std::vector<float>;

inline cudaStream_t make_stream(unsigned flags = cudaStreamNonBlocking) {
  cudaStream_t stream = nullptr;
  EXPECT_OK(cudaStreamCreateWithFlags(&stream, flags));
  return stream;
}

inline cudaEvent_t record(cudaStream_t stream) {
  cudaEvent_t event = nullptr;
  EXPECT_OK(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
  EXPECT_OK(cudaEventRecord(event, stream));
  return event;
}

inline void order(cudaStream_t first, cudaStream_t then) { EXPECT_OK(cudaStreamWaitEvent(then, record(first))); }

template <typename T = float>
T* device_array(size_t count) {
  void* array = nullptr;
  EXPECT_OK(cudaMalloc(&array, count * sizeof(T)));
  return static_cast<T*>(array);
}

inline float* pinned_floats(size_t count) {
  void* array = nullptr;
  EXPECT_OK(cudaMallocHost(&array, count * sizeof(float)));
  return static_cast<float*>(array);
}

template <typename T = float>
T* upload(const std::vector<T>& values) {
  T* array = device_array<T>(values.size());
  EXPECT_OK(cudaMemcpyAsync(array, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice, nullptr));
  EXPECT_OK(cudaStreamSynchronize(nullptr));
  return array;
}

template <typename T>
std::vector<T> download(const T* array, size_t count, cudaStream_t stream = nullptr) {
  std::vector<T> values(count);
  EXPECT_OK(cudaMemcpyAsync(values.data(), array, count * sizeof(T), cudaMemcpyDeviceToHost, stream));
  return values;
}

template <typename Body>
cudaError_t run_kernel(cudaStream_t stream, Body body) {
  return launch(stream, body, std::as_bytes(std::span(&body, 1)));
}

template <typename Body>
cudaGraphExec_t capture_graph(cudaStream_t stream, Body body) {
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  EXPECT_OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
  body();
  EXPECT_OK(cudaStreamEndCapture(stream, &graph));
  EXPECT_OK(cudaGraphInstantiate(&executable, graph));
  EXPECT_OK(cudaGraphDestroy(graph));
  return executable;
}

inline int pick(std::mt19937& random, int least, int most) {
  return std::uniform_int_distribution(least, most)(random);
}

/// Small whole numbers, whose sums are exact in any order.
inline Floats whole_numbers(std::mt19937& random, size_t count) {
  Floats values(count);
  for (float& value : values) value = static_cast<float>(pick(random, -4, 4));
  return values;
}

}  // namespace stand_in
