#include "runtime/execution_context.h"

#include <gtest/gtest.h>
#include <sched.h>

#include <numeric>
#include <set>

namespace convoy {
namespace {

CpuSet own_cpus() {
  cpu_set_t mask;
  sched_getaffinity(0, sizeof(mask), &mask);
  CpuSet cpus;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &mask)) cpus.push_back(cpu);
  }
  return cpus;
}

std::vector<CpuSet> cpus_of_members(ThreadPool& thread_pool) {
  std::vector<CpuSet> cpus(thread_pool.size());
  thread_pool.run([&](int member) { cpus[member] = own_cpus(); });
  return cpus;
}

TEST(ExecutionContext, PinsItsWorkersAndNoOtherThread) {
  const CpuSet& all = allowed_cpus();
  if (all.size() < 2) GTEST_SKIP() << "this needs two processors";
  const std::unique_ptr<Device> device = make_device(DeviceKind::Reference);
  const Placement placement{.threads = 2, .pins = {{all[1]}, {all[0]}}};
  {
    ExecutionContext context(*device, {.workers = 2}, placement, 16);
    EXPECT_EQ(cpus_of_members(context.thread_pool), placement.pins);
    EXPECT_EQ(allowed_cpus(), all);
    ThreadPool helpers(2, false);
    EXPECT_EQ(cpus_of_members(helpers)[1], all);
  }
  EXPECT_EQ(own_cpus(), all);
  {
    const ExecutionContext of_two_threads(*device, {.workers = 1, .threads_per_worker = 2}, placement, 16);
    EXPECT_EQ(own_cpus(), (CpuSet{all[0], all[1]}));
  }
  const ExecutionContext with_an_idle_thread(*device, {.workers = 1}, placement, 16);
  EXPECT_EQ(own_cpus(), all);
}

TEST(ExecutionContext, WritesArraysOfAnySizeSliceBySlice) {
  const std::unique_ptr<Device> device = make_device(DeviceKind::Reference);
  for (const size_t count : {1, 17, 1000}) {
    std::vector<float> weights(count);
    std::iota(weights.begin(), weights.end(), 1.0F);
    ExecutionContext context(*device, {.workers = 3}, {.has_own_cores = false}, weights);
    const std::span held(context.weights.floats(), count);
    EXPECT_EQ(std::vector(held.begin(), held.end()), weights);
  }
}

TEST(ExecutionContext, ItsCrewIsAllTheWorkersThreads) {
  std::thread([] {
    const std::unique_ptr<Device> device = make_device(DeviceKind::Cpu);
    ExecutionContext context(*device, {.workers = 2, .threads_per_worker = 3}, {.has_own_cores = false, .cores = 8},
                             16);
    const ThreadPoolRef pool_ref = context.pool_ref().value();
    EXPECT_EQ(pool_ref.spare_cores, 2);
    std::vector<std::thread::id> threads(pool_ref.size);
    pool_ref.run([&](int member) { threads.at(member) = std::this_thread::get_id(); });
    EXPECT_EQ(std::set(threads.begin(), threads.end()).size(), 6);
  }).join();
}

}  // namespace
}  // namespace convoy
