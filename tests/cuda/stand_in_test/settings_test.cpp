#include "support.h"

namespace stand_in {
namespace {

TEST(Settings, DescribeTheDevices) {
  const auto described = [] {
    setenv("CONVOY_STAND_IN_DEVICES", "4", 1);
    setenv("CONVOY_STAND_IN_CAPABILITY", "7.5", 1);
    setenv("CONVOY_STAND_IN_MEMORY_MB", "3", 1);
    setenv("CUDA_VISIBLE_DEVICES", "3,1,9,0", 1);
    int count = 0;
    cudaDeviceProp first{};
    EXPECT_OK(cudaGetDeviceCount(&count));
    EXPECT_OK(cudaGetDeviceProperties(&first, 0));
    EXPECT_EQ(count, 2);
    EXPECT_EQ(first.uuid.bytes[15], 3);
    EXPECT_EQ(first.major * 10 + first.minor, 75);
    EXPECT_EQ(first.totalGlobalMem, 3 << 20);
    EXPECT_NE(std::string(first.name).find("stand-in"), std::string::npos);
    EXPECT_EQ(cudaSetDevice(2), cudaErrorInvalidDevice);
  };
  EXPECT_IN_CHILD(described, "");
}

cudaError_t count_devices_under(const char* name, const char* value) {
  setenv(name, value, 1);
  int count = 0;
  return cudaGetDeviceCount(&count);
}

TEST(Settings, TakeAwayTheDevicesOrTheDriver) {
  EXPECT_IN_CHILD([] { EXPECT_EQ(count_devices_under("CUDA_VISIBLE_DEVICES", ""), cudaErrorNoDevice); }, "");
  EXPECT_IN_CHILD([] { EXPECT_EQ(count_devices_under("CONVOY_STAND_IN_DRIVER", "9000"), cudaErrorInsufficientDriver); },
                  "");
}

TEST(Settings, MustMakeSense) {
  EXPECT_DEATH(count_devices_under("CONVOY_STAND_IN_ORDER", "lazy"), "must be late or early");
}

TEST(Settings, FailTheDeviceAtAnOperation) {
  const auto second_fails = [] {
    setenv("CONVOY_STAND_IN_FAULT_AT", "2", 1);
    float* array = upload({1});
    EXPECT_OK(cudaMemsetAsync(array, 0, 4, nullptr));
    EXPECT_EQ(cudaStreamSynchronize(nullptr), cudaErrorLaunchFailure);
    EXPECT_EQ(cudaFree(array), cudaErrorLaunchFailure);
  };
  EXPECT_IN_CHILD(second_fails, "");
}

TEST(Settings, HaveCallsCountedAtExit) {
  const auto counted = [] {
    setenv("CONVOY_STAND_IN_COUNTS", "/dev/stderr", 1);
    cudaStream_t compute = make_stream();
    cudaGraphExec_t graph = capture_graph(compute, [&] { launch(compute, [] {}, {}); });
    cudaMemcpyAsync(device_array(1), pinned_floats(1), 4, cudaMemcpyHostToDevice, make_stream());
    for (int i = 0; i < 3; ++i) cudaGraphLaunch(graph, compute);
    cudaStreamSynchronize(compute);
  };
  EXPECT_IN_CHILD(counted, R"("copies_pinned_to_device_on_copy_stream": 1,.*"graph_launches": 3, "host_waits": 1, )"
                           R"("kernels_captured": 1, "kernels_outside_graphs": 0)");
}

}  // namespace
}  // namespace stand_in
