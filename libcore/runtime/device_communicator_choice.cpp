#include "runtime/device_communicator_choice.h"

#include <fmt/format.h>

#include <algorithm>
#include <exception>
#include <map>

#include "base/io/console.h"
#include "base/os/machine.h"
#include "base/os/module.h"
#include "comm/activity.h"
#include "comm/collectives.h"
#include "comm/nccl_library.h"
#include "comm/together.h"
#include "job/watchdog/watchdog.h"

namespace convoy {
namespace {

constexpr int64_t kStagedBytes = int64_t{16} << 20;

class StagedCommunicator final : public DeviceCommunicator {
 public:
  StagedCommunicator(const Accelerator& device, std::unique_ptr<Allreduce> allreduce)
      : device_(device),
        allreduce_(std::move(allreduce)),
        pinned_(device.allocate_pinned(kStagedBytes)),
        copied_(device.make_event()) {}
  ~StagedCommunicator() override { device_.drain(); }
  StagedCommunicator(const StagedCommunicator&) = delete;
  StagedCommunicator& operator=(const StagedCommunicator&) = delete;

  std::string describe() const override { return "MPI, through the host's memory"; }
  bool can_be_recorded() const override { return false; }

  void allreduce_sum(const float* values, float* sums, int64_t count) override { stage(values, sums, count); }
  void allreduce_sum(double* values, int64_t count) override { stage(values, values, count); }

 private:
  /// One buffer is enough: the queue has finished copying a piece in before it copies the next one out.
  template <typename Value>
  void stage(const Value* values, Value* sums, int64_t count) {
    constexpr int64_t kAtOnce = kStagedBytes / int64_t{sizeof(Value)};
    for (int64_t first = 0; first < count; first += kAtOnce) {
      const std::span piece(reinterpret_cast<Value*>(pinned_.bytes()), std::min(kAtOnce, count - first));
      const auto bytes = static_cast<int64_t>(piece.size_bytes());
      device_.copy_out(Queue::Exchange, values + first, piece.data(), bytes);
      copied_->place(Queue::Exchange);
      copied_->wait();
      sum_on_host(piece);
      device_.copy_in(Queue::Exchange, piece.data(), sums + first, bytes);
    }
  }

  void sum_on_host(std::span<float> piece) { allreduce_->sum(piece, piece); }
  void sum_on_host(std::span<double> piece) { allreduce_->sum(piece); }

  const Accelerator& device_;
  std::unique_ptr<Allreduce> allreduce_;
  DeviceBuffer pinned_;
  std::unique_ptr<DeviceEvent> copied_;
};

/// Makes a DeviceCommunicator that copies arrays to the host, sums them there, and copies the sums back. Each sum waits
/// for the exchange queue. This call is not collective. `device` must outlive the result.
std::unique_ptr<DeviceCommunicator> make_staged_communicator(const Accelerator& device,
                                                             std::unique_ptr<Allreduce> allreduce) {
  return std::make_unique<StagedCommunicator>(device, std::move(allreduce));
}

/// An NCCL communicator, and a thread that aborts the job if NCCL fails.
class WatchedCommunicator final : public DeviceCommunicator {
 public:
  WatchedCommunicator(std::unique_ptr<NcclCommunicator> device_comm, const Accelerator& device, Communicator& ranks,
                      const std::vector<std::string>& hosts)
      : device_(device),
        device_comm_(std::move(device_comm)),
        watch_(ranks, hosts, [this] { return device_comm_->fault(); }) {}

  /// Waits for the last sums while they are still watched, except after a failure, when they may never finish.
  ~WatchedCommunicator() override {
    if (std::uncaught_exceptions() == 0) device_.drain();
  }

  WatchedCommunicator(const WatchedCommunicator&) = delete;
  WatchedCommunicator& operator=(const WatchedCommunicator&) = delete;

  std::string describe() const override { return device_comm_->describe(); }
  bool can_be_recorded() const override { return device_comm_->can_be_recorded(); }

  void allreduce_sum(const float* values, float* sums, int64_t count) override {
    device_comm_->allreduce_sum(values, sums, count);
  }
  void allreduce_sum(double* values, int64_t count) override { device_comm_->allreduce_sum(values, count); }

 private:
  const Accelerator& device_;
  std::unique_ptr<NcclCommunicator> device_comm_;
  FaultWatch watch_;
};

/// Collective. Throws a SharedError unless every rank has NCCL and a GPU of its own.
const NcclLibrary& require_nccl(const Accelerator& device, Communicator& ranks, const std::vector<std::string>& hosts) {
  const std::vector<std::string> ids = all_texts(ranks, device.unique_id());
  std::map<std::string, int> users;
  for (int rank = 0; rank < ranks.size(); ++rank) {
    const auto [first, is_new] = users.emplace(ids[rank], rank);
    if (is_new) continue;
    throw SharedError(Error(
        fmt::format("ranks {} and {} share a GPU of {}, which NCCL does not allow", first->second, rank, hosts[rank]),
        "start no more ranks on a host than it has GPUs"));
  }
  return *together(ranks, [] { return reinterpret_cast<OpenNccl*>(module_entry("nccl"))(); });
}

/// Collective. Checks all it can beforehand, since a rank that fails inside NCCL's start leaves the other ranks stuck.
std::unique_ptr<DeviceCommunicator> join_by_nccl(const NcclLibrary& nccl, const Accelerator& device,
                                                 Communicator& ranks, const std::vector<std::string>& hosts) {
  require_agreement(ranks, together(ranks, [&] { return nccl.describe(); }), "the versions of NCCL",
                    "load the same one on every host");
  NcclId id{};
  on_root(ranks, [&] { id = nccl.new_id(); });
  ranks.broadcast(id);

  std::unique_ptr<NcclCommunicator> device_comm;
  std::exception_ptr failure;
  std::optional<FaultWatch> lone_failure;
  try {
    const ExchangeScope exchanging;
    device_comm = nccl.join(id, ranks.rank(), ranks.size(), device.native(Queue::Exchange));
  } catch (...) {
    failure = std::current_exception();
    // The other ranks may be waiting for this rank inside NCCL, and never learn of the failure.
    lone_failure.emplace(ranks, hosts, [error = as_error(failure)] { return Fault{error, true}; });
  }
  share_failure(ranks, failure);
  return std::make_unique<WatchedCommunicator>(std::move(device_comm), device, ranks, hosts);
}

}  // namespace

AllreduceSettings host_settings(AllreduceChoice choice) {
  switch (choice) {
    case AllreduceChoice::Mpi: return {AllreduceAlgorithm::Mpi};
    case AllreduceChoice::Ring: return {AllreduceAlgorithm::Ring};
    case AllreduceChoice::Halving: return {AllreduceAlgorithm::Halving};
    default: return {};
  }
}

std::unique_ptr<DeviceCommunicator> open_device_communicator(const Accelerator& device, Communicator& ranks,
                                                             AllreduceChoice choice) {
  const std::vector<std::string> hosts = all_texts(ranks, host_name());
  const NcclLibrary* nccl = nullptr;
  try {
    if (!host_settings(choice).method) nccl = &require_nccl(device, ranks, hosts);
  } catch (const SharedError& obstacle) {
    if (choice == AllreduceChoice::Nccl) throw;
    warn(fmt::format("sums over ranks go through the host's memory and MPI, which is slower than NCCL: {}; {}",
                     obstacle.what(), obstacle.hint()));
  }
  if (nccl != nullptr) return join_by_nccl(*nccl, device, ranks, hosts);
  auto allreduce = std::make_unique<Allreduce>(ranks, host_settings(choice));
  return together(ranks, [&] { return make_staged_communicator(device, std::move(allreduce)); });
}

}  // namespace convoy
