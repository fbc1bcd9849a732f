#include <array>

#include "support.h"

namespace stand_in {
namespace {

/// Whether a consumer on one of two streams sees what was just produced on the other.
bool consumer_sees_product(int producer, bool wait, bool in_graph) {
  const std::array streams{make_stream(), make_stream()};
  float* values = upload({0, 0});
  const auto step = [&] {
    order(streams[0], streams[1]);
    EXPECT_OK(run_kernel(streams[producer], [values] { values[0] = 1; }));
    if (wait) order(streams[producer], streams[1 - producer]);
    EXPECT_OK(run_kernel(streams[1 - producer], [values] { values[1] = values[0]; }));
    order(streams[1], streams[0]);
  };
  if (in_graph) {
    EXPECT_OK(cudaGraphLaunch(capture_graph(streams[0], step), streams[0]));
  } else {
    step();
  }
  return download(values, 2, streams[0])[1] == 1;
}

void expect_missing_wait_shows(const char* setting, int producer) {
  setenv("CONVOY_STAND_IN_ORDER", setting, 1);
  for (const bool in_graph : {false, true}) {
    EXPECT_FALSE(consumer_sees_product(producer, false, in_graph));
    EXPECT_TRUE(consumer_sees_product(0, true, in_graph));
    EXPECT_TRUE(consumer_sees_product(1, true, in_graph));
  }
}

TEST(Order, AMissingWaitShowsUnderOneSettingOrTheOther) {
  EXPECT_IN_CHILD([] { expect_missing_wait_shows("late", 1); }, "");
  EXPECT_IN_CHILD([] { expect_missing_wait_shows("early", 0); }, "");
}

void expect_unneeded_work(const char* setting, float result) {
  setenv("CONVOY_STAND_IN_ORDER", setting, 1);
  cudaStream_t stream = make_stream();
  float* flags = pinned_floats(3);
  std::fill_n(flags, 3, 0);
  run_kernel(stream, [flags] { flags[0] = 1; });
  cudaEvent_t event = record(stream);
  run_kernel(stream, [flags] { flags[1] = 1; });
  run_kernel(make_stream(), [flags] { flags[2] = 1; });
  EXPECT_OK(cudaEventSynchronize(event));
  EXPECT_EQ(Floats(flags, flags + 3), (Floats{1, result, result}));
}

TEST(Order, LateRunsOnlyWhatIsNeededAndEarlyRunsAll) {
  EXPECT_IN_CHILD([] { expect_unneeded_work("late", 0); }, "");
  EXPECT_IN_CHILD([] { expect_unneeded_work("early", 1); }, "");
}

TEST(Order, RandomProgramsKeepEveryDependency) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 50; ++trial) {
    const std::array streams{make_stream(), make_stream(), make_stream(), make_stream()};
    std::array<uint64_t, 4> known{};  // For each stream, a bit for each kernel that must have run.
    auto* state = upload<uint64_t>({0, 0});
    const auto program = [&] {
      for (int other = 1; other < 4; ++other) order(streams[0], streams[other]);
      for (int kernel = 0; kernel < 60; ++kernel) {
        const int from = pick(random, 0, 3), on = pick(random, 0, 3);
        order(streams[from], streams[on]);
        const uint64_t needs = known[on] | known[from], own = uint64_t{1} << kernel;
        run_kernel(streams[on], [=] {
          state[1] |= needs & ~state[0];
          state[0] |= own;
        });
        known[on] = needs | own;
      }
      for (int other = 1; other < 4; ++other) order(streams[other], streams[0]);
    };
    if (trial % 2 == 0) program();
    if (trial % 2 == 1) cudaGraphLaunch(capture_graph(streams[0], program), streams[0]);
    EXPECT_EQ(download(state, 2, streams[0]), (std::vector<uint64_t>{(uint64_t{1} << 60) - 1, 0}));
  }
}

TEST(Order, TheLegacyStreamWaitsForBlockingStreams) {
  float* value = upload({0});
  run_kernel(make_stream(cudaStreamDefault), [value] { *value = 3; });
  EXPECT_EQ(download(value, 1), Floats{3});
}

TEST(Order, PollingAnEventEnds) {
  cudaStream_t stream = make_stream();
  float* flag = pinned_floats(1);
  run_kernel(stream, [flag] { *flag = 1; });
  cudaEvent_t event = record(stream);
  EXPECT_EQ(cudaEventQuery(event), cudaErrorNotReady);
  EXPECT_OK(cudaEventQuery(event));
  EXPECT_EQ(*flag, 1);
}

TEST(Graphs, RunAtEachLaunchAndNotAtTheCapture) {
  cudaStream_t stream = make_stream();
  float* sum = upload({0});
  cudaGraphExec_t graph = capture_graph(stream, [&] { run_kernel(stream, [sum] { *sum += 1; }); });
  EXPECT_EQ(download(sum, 1, stream), Floats{0});
  for (int i = 0; i < 20000; ++i) EXPECT_OK(cudaGraphLaunch(graph, stream));
  EXPECT_OK(cudaGraphExecDestroy(graph));
  EXPECT_EQ(download(sum, 1, stream), Floats{20000});
}

/// What ending a capture returns after `body`, which leaves the stream fit for use.
template <typename Body>
cudaError_t end_after(Body body, cudaStreamCaptureMode mode = cudaStreamCaptureModeGlobal) {
  cudaStream_t stream = make_stream(cudaStreamDefault);
  cudaGraph_t graph = nullptr;
  EXPECT_OK(cudaStreamBeginCapture(stream, mode));
  body(stream);
  const cudaError_t status = cudaStreamEndCapture(stream, &graph);
  EXPECT_EQ(graph != nullptr, status == cudaSuccess);
  EXPECT_OK(cudaStreamSynchronize(stream));
  cudaGetLastError();
  return status;
}

TEST(Graphs, AForkMustBeJoined) {
  const auto fork = [](cudaStream_t stream) {
    cudaStream_t side = make_stream();
    order(stream, side);
    cudaStreamCaptureStatus status{};
    EXPECT_OK(cudaStreamIsCapturing(side, &status));
    EXPECT_EQ(status, cudaStreamCaptureStatusActive);
    order(side, stream);
    launch(side, [] {}, {});
  };
  EXPECT_EQ(end_after(fork), cudaErrorStreamCaptureUnjoined);
}

TEST(Graphs, IllegalCallsBreakTheCapture) {
  cudaEvent_t outside = record(make_stream());
  void* array = nullptr;
  const std::vector<std::pair<std::function<cudaError_t(cudaStream_t)>, cudaError_t>> calls{
      {cudaStreamSynchronize, cudaErrorStreamCaptureUnsupported},
      {[](cudaStream_t) { return cudaDeviceSynchronize(); }, cudaErrorStreamCaptureUnsupported},
      {[&](cudaStream_t) { return cudaMalloc(&array, 4); }, cudaErrorStreamCaptureUnsupported},
      {[](cudaStream_t stream) { return cudaEventQuery(record(stream)); }, cudaErrorCapturedEvent},
      {[&](cudaStream_t stream) { return cudaStreamWaitEvent(stream, outside); }, cudaErrorStreamCaptureIsolation},
      {[](cudaStream_t) { return launch(nullptr, [] {}, {}); }, cudaErrorStreamCaptureImplicit}};
  for (const auto& call : calls) {
    EXPECT_EQ(end_after([&](cudaStream_t stream) { EXPECT_EQ(call.first(stream), call.second); }),
              cudaErrorStreamCaptureInvalidated);
  }
  EXPECT_OK(end_after([&](cudaStream_t) { EXPECT_OK(cudaMalloc(&array, 4)); }, cudaStreamCaptureModeRelaxed));
}

TEST(Graphs, MayNotOutliveTheirMemory) {
  const auto stale = [] {
    cudaStream_t stream = make_stream();
    float* array = device_array(1);
    cudaGraphExec_t graph = capture_graph(stream, [&] { cudaMemsetAsync(array, 0, 4, stream); });
    cudaFree(array);
    cudaGraphLaunch(graph, stream);
    EXPECT_EQ(cudaStreamSynchronize(stream), cudaErrorIllegalAddress);
  };
  EXPECT_IN_CHILD(stale, "after its memory was freed");
}

}  // namespace
}  // namespace stand_in
