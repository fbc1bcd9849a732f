#include <cmath>

#include "support.h"

namespace stand_in {
namespace {

TEST(Memory, IsAlignedAndHoldsNans) {
  const float* array = device_array(3);
  EXPECT_EQ(reinterpret_cast<uintptr_t>(array) % 256, 0);
  for (const float value : download(array, 3)) EXPECT_TRUE(std::isnan(value));
}

TEST(Memory, RunsOutAndComesBack) {
  size_t before = 0, after = 0, total = 0;
  EXPECT_OK(cudaMemGetInfo(&before, &total));
  void* array = nullptr;
  EXPECT_EQ(cudaMalloc(&array, before + 1), cudaErrorMemoryAllocation);
  EXPECT_EQ(cudaGetLastError(), cudaErrorMemoryAllocation);
  EXPECT_OK(cudaGetLastError());
  array = device_array(1024);
  EXPECT_OK(cudaMemGetInfo(&after, &total));
  EXPECT_EQ(before - after, 4096);
  EXPECT_OK(cudaFree(array));
  EXPECT_OK(cudaMemGetInfo(&after, &total));
  EXPECT_EQ(after, before);
}

TEST(Memory, FaultsWhenTheHostTouchesIt) {
  EXPECT_DEATH(*static_cast<volatile float*>(upload({1})) = 2, "host code touched device memory");
}

TEST(Memory, FaultsWhenAKernelRunsPastIt) {
  const auto overrun = [] {
    float* array = device_array(64);
    device_array(64);
    run_kernel(nullptr, [array] { array[64] = 1; });
    cudaDeviceSynchronize();
  };
  EXPECT_DEATH(overrun(), "outside every live allocation");
}

TEST(Memory, FreeingFindsAWriteThatStoppedShortOfTheGuard) {
  const auto overrun = [] {
    float* array = device_array(3);
    run_kernel(nullptr, [array] { array[3] = 1; });
    EXPECT_EQ(cudaFree(array), cudaErrorIllegalAddress);
  };
  EXPECT_IN_CHILD(overrun, "wrote just outside this allocation of 12 bytes");
}

TEST(Memory, AMisuseSticks) {
  const auto too_long = [] {
    EXPECT_EQ(cudaMemsetAsync(device_array(4) + 1, 0, 16, nullptr), cudaErrorIllegalAddress);
    EXPECT_EQ(cudaGetLastError(), cudaErrorIllegalAddress);
    EXPECT_EQ(cudaDeviceSynchronize(), cudaErrorIllegalAddress);
  };
  EXPECT_IN_CHILD(too_long, "cudaMemsetAsync: the destination spans 16 bytes from byte 4 of an allocation of only 16");
}

TEST(Memory, ACopyMustGoTheWayItSays) {
  const auto reversed = [] {
    EXPECT_NE(cudaMemcpyAsync(device_array(1), pinned_floats(1), 4, cudaMemcpyDeviceToHost, nullptr), cudaSuccess);
  };
  EXPECT_IN_CHILD(reversed, "from pinned to device memory");
}

TEST(Memory, AKernelMayNotHoldPointersThatTheDeviceCannotFollow) {
  const auto refuse = [](float* pointer) { EXPECT_NE(run_kernel(nullptr, [pointer] { *pointer = 1; }), cudaSuccess); };
  const auto stack = [&] {
    float value = 0;
    refuse(&value);
  };
  const auto heap = [&] { refuse(Floats(1).data()); };
  const auto freed = [&] {
    float* array = device_array(1);
    cudaFree(array);
    refuse(array);
  };
  const auto foreign = [&] {
    float* array = device_array(1);
    cudaSetDevice(1);
    refuse(array);
  };
  EXPECT_IN_CHILD(stack, "byte 0 of the kernel's arguments is in host memory");
  EXPECT_IN_CHILD(heap, "is in host memory");
  EXPECT_IN_CHILD(freed, "points to freed memory");
  EXPECT_IN_CHILD(foreign, "is on device 0, but the work is on device 1");
}

TEST(Memory, FreeingWaitsForTheDevice) {
  float* seen = pinned_floats(1);
  float* array = upload({5});
  EXPECT_OK(run_kernel(make_stream(), [=] { *seen = *array; }));
  EXPECT_OK(cudaFree(array));
  EXPECT_EQ(*seen, 5);
}

TEST(Copies, PinnedMemoryIsReadLateAndPageableAtOnce) {
  cudaStream_t stream = make_stream();
  float* array = device_array(2);
  float* pinned = pinned_floats(1);
  float pageable = *pinned = 1;
  EXPECT_OK(cudaMemcpyAsync(array, pinned, 4, cudaMemcpyHostToDevice, stream));
  EXPECT_OK(cudaMemcpyAsync(array + 1, &pageable, 4, cudaMemcpyHostToDevice, stream));
  pageable = *pinned = 2;
  EXPECT_EQ(download(array, 2, stream), (Floats{2, 1}));
}

TEST(Copies, PinnedMemoryIsWrittenOnlyByTheWait) {
  cudaStream_t stream = make_stream();
  float* pinned = pinned_floats(1);
  *pinned = 0;
  EXPECT_OK(cudaMemcpyAsync(pinned, upload({7}), 4, cudaMemcpyDefault, stream));
  EXPECT_EQ(*pinned, 0);
  EXPECT_OK(cudaStreamSynchronize(stream));
  EXPECT_EQ(*pinned, 7);
}

}  // namespace
}  // namespace stand_in
