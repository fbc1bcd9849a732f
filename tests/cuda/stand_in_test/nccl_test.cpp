#include <nccl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <latch>
#include <thread>

#include "support.h"

namespace stand_in {
namespace {

ncclUniqueId unique_id() {
  ncclUniqueId id{};
  EXPECT_OK(ncclGetUniqueId(&id));
  return id;
}

ncclComm_t join(const ncclUniqueId& id, int ranks, int rank) {
  ncclComm_t comm = nullptr;
  EXPECT_OK(cudaSetDevice(rank));
  EXPECT_OK(ncclCommInitRank(&comm, ranks, id, rank));
  return comm;
}

template <typename Body>
void on_threads(int ranks, Body body) {
  const ncclUniqueId id = unique_id();
  std::vector<std::jthread> threads;
  for (int rank = 0; rank < ranks; ++rank) {
    threads.emplace_back([&, rank] {
      ncclComm_t comm = join(id, ranks, rank);
      body(comm, rank, make_stream());
      EXPECT_OK(ncclCommDestroy(comm));
    });
  }
}

/// Waits on a sum that cannot end, while another thread watches for the error and aborts.
ncclResult_t error_of_a_stuck_sum(ncclComm_t comm) {
  cudaStream_t stream = make_stream();
  float* values = upload({1});
  EXPECT_OK(ncclAllReduce(values, values, 1, ncclFloat, ncclSum, comm, stream));
  ncclResult_t error = ncclSuccess;
  std::atomic<bool> returned = false;
  std::thread watchdog([&] {
    while (ncclCommGetAsyncError(comm, &error) == ncclSuccess && error == ncclSuccess) std::this_thread::yield();
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    EXPECT_FALSE(returned);
    EXPECT_OK(ncclCommAbort(comm));
  });
  EXPECT_OK(cudaStreamSynchronize(stream));
  returned = true;
  watchdog.join();
  return error;
}

TEST(Nccl, SumsArraysOfAnyLengthOverThreeRanks) {
  const auto sums = [] {
    setenv("CONVOY_STAND_IN_DEVICES", "3", 1);
    on_threads(3, [](ncclComm_t comm, int rank, cudaStream_t stream) {
      for (const size_t count : {1, 5, 32768, 100001}) {
        std::vector<double> own(count), expected(count);
        for (size_t i = 0; i < count; ++i) {
          own[i] = static_cast<double>(i << rank);
          expected[i] = static_cast<double>(i * 7);
        }
        auto* total = device_array<double>(count);
        EXPECT_OK(ncclAllReduce(upload(own), total, count, ncclDouble, ncclSum, comm, stream));
        EXPECT_TRUE(download(total, count, stream) == expected);
      }
    });
  };
  EXPECT_IN_CHILD(sums, "");
}

TEST(Nccl, SumsInPlaceAtEachLaunchOfAGraph) {
  on_threads(2, [](ncclComm_t comm, int rank, cudaStream_t stream) {
    float* value = upload({static_cast<float>(rank + 1)});
    cudaGraphExec_t graph =
        capture_graph(stream, [&] { EXPECT_OK(ncclAllReduce(value, value, 1, ncclFloat, ncclSum, comm, stream)); });
    for (int i = 0; i < 4; ++i) EXPECT_OK(cudaGraphLaunch(graph, stream));
    EXPECT_EQ(download(value, 1, stream), Floats{24});
    EXPECT_OK(cudaGraphExecDestroy(graph));
  });
}

TEST(Nccl, ARankNeedNotSynchronizeForItsPeerToFinish) {
  std::latch done(1);
  on_threads(2, [&](ncclComm_t comm, int rank, cudaStream_t stream) {
    float* values = upload(Floats(200000, 1));
    EXPECT_OK(ncclAllReduce(values, values, 200000, ncclFloat, ncclSum, comm, stream));
    if (rank == 0) done.wait();
    EXPECT_TRUE(download(values, 200000, stream) == Floats(200000, 2));
    if (rank == 1) done.count_down();
  });
}

TEST(Nccl, RefusesTwoRanksOnOneDevice) {
  const ncclUniqueId id = unique_id();
  const auto refused = [&](int rank) {
    ncclComm_t comm = nullptr;
    EXPECT_EQ(ncclCommInitRank(&comm, 2, id, rank), ncclInvalidUsage);
  };
  const std::jthread other(refused, 1);
  refused(0);
  EXPECT_NE(std::string(ncclGetLastError(nullptr)).find("Duplicate GPU"), std::string::npos);
}

TEST(Nccl, CountsThatDifferAreAMisuse) {
  const auto mismatch = [] {
    std::latch submitted(2);
    on_threads(2, [&](ncclComm_t comm, int rank, cudaStream_t stream) {
      float* values = upload({1, 2});
      EXPECT_OK(ncclAllReduce(values, values, rank + 1, ncclFloat, ncclSum, comm, stream));
      submitted.arrive_and_wait();
      EXPECT_NE(cudaStreamSynchronize(stream), cudaSuccess);
    });
  };
  EXPECT_IN_CHILD(mismatch, "this rank sums . values of type 7, but rank . sums");
}

TEST(Nccl, AKilledPeerIsAnAsynchronousError) {
  const auto lose_peer = [] {
    const ncclUniqueId id = unique_id();
    const pid_t peer = fork();
    const int rank = peer == 0 ? 1 : 0;
    ncclComm_t comm = join(id, 2, rank);
    float* value = upload({static_cast<float>(rank + 1)});
    EXPECT_OK(ncclAllReduce(value, value, 1, ncclFloat, ncclSum, comm, nullptr));
    EXPECT_EQ(download(value, 1), Floats{3});
    if (peer == 0) raise(SIGKILL);
    EXPECT_EQ(error_of_a_stuck_sum(comm), ncclRemoteError);
    waitpid(peer, nullptr, 0);
  };
  EXPECT_IN_CHILD(lose_peer, "");
}

TEST(Nccl, FailsOnRequest) {
  const auto first_fails = [] {
    setenv("CONVOY_STAND_IN_NCCL_ERROR_AT", "1", 1);
    EXPECT_EQ(error_of_a_stuck_sum(join(unique_id(), 1, 0)), ncclSystemError);
  };
  EXPECT_IN_CHILD(first_fails, "");
}

TEST(Nccl, ACommunicatorMustOutliveItsGraphs) {
  const auto too_soon = [] {
    ncclComm_t comm = join(unique_id(), 1, 0);
    cudaStream_t stream = make_stream();
    float* value = upload({1});
    capture_graph(stream, [&] { ncclAllReduce(value, value, 1, ncclFloat, ncclSum, comm, stream); });
    EXPECT_NE(ncclCommDestroy(comm), ncclSuccess);
  };
  EXPECT_IN_CHILD(too_soon, "destroy the graph first");
}

}  // namespace
}  // namespace stand_in
