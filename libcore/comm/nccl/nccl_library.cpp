#include "comm/nccl_library.h"

#include <fmt/format.h>
#include <nccl.h>

#include <bit>
#include <chrono>
#include <exception>
#include <future>
#include <string_view>
#include <thread>

#include "base/os/module.h"

namespace convoy {
namespace {

constexpr std::chrono::seconds kLongestAbort{2};

/// `comm` may be null.
Error nccl_error(ncclResult_t result, ncclComm_t comm, const char* action) {
  std::string message = fmt::format("NCCL failed to {}: {}", action, ncclGetErrorString(result));
  const char* last = ncclGetLastError(comm);
  const std::string_view detail = last == nullptr ? "" : last;
  if (!detail.empty()) message += fmt::format(": {}", detail.substr(0, detail.find('\n')));
  const bool blames_link = result == ncclSystemError || result == ncclRemoteError;
  return Error(message, blames_link
                            ? "check the other hosts and the interconnect; NCCL_SOCKET_IFNAME names an interface "
                              "that all hosts share, and NCCL_DEBUG=WARN has NCCL say more"
                            : "NCCL_DEBUG=WARN has NCCL say more");
}

void check_nccl(ncclResult_t result, ncclComm_t comm, const char* action) {
  if (result != ncclSuccess) throw nccl_error(result, comm, action);
}

std::string nccl_version_text() {
  int code = 0;
  check_nccl(ncclGetVersion(&code), nullptr, "give its version");
  return fmt::format("NCCL {}.{}.{}", code / 10000, code / 100 % 100, code % 100);
}

/// ncclCommAbort frees this rank's queued work, but may wait for the other ranks of the host. The process is about to
/// end, so an abort that takes too long is left running on its thread.
void abandon(ncclComm_t comm) {
  std::packaged_task<void()> abort([comm] { ncclCommAbort(comm); });
  const std::future<void> aborted = abort.get_future();
  std::thread(std::move(abort)).detach();
  aborted.wait_for(kLongestAbort);
}

class JoinedCommunicator final : public NcclCommunicator {
 public:
  JoinedCommunicator(const NcclId& id, int rank, int size, cudaStream_t stream) : stream_(stream) {
    check_nccl(ncclCommInitRank(&comm_, size, std::bit_cast<ncclUniqueId>(id), rank), nullptr, "connect the ranks");
  }

  ~JoinedCommunicator() override {
    if (std::uncaught_exceptions() > exceptions_at_start_ || state() != ncclSuccess) {
      abandon(comm_);
    } else {
      ncclCommDestroy(comm_);
    }
  }

  JoinedCommunicator(const JoinedCommunicator&) = delete;
  JoinedCommunicator& operator=(const JoinedCommunicator&) = delete;

  std::string describe() const override { return nccl_version_text(); }
  bool can_be_recorded() const override { return true; }

  void allreduce_sum(const float* values, float* sums, int64_t count) override {
    sum(values, sums, count, ncclFloat32);
  }
  void allreduce_sum(double* values, int64_t count) override { sum(values, values, count, ncclFloat64); }

  std::optional<Fault> fault() const override {
    const ncclResult_t result = state();
    if (result == ncclSuccess) return std::nullopt;
    // A remote error may only be the echo of another rank's.
    return Fault{nccl_error(result, comm_, "sum over the ranks"), result == ncclRemoteError};
  }

 private:
  void sum(const void* values, void* sums, int64_t count, ncclDataType_t type) {
    if (count == 0) return;
    check_nccl(ncclAllReduce(values, sums, count, type, ncclSum, comm_, stream_), comm_, "sum over the ranks");
  }

  ncclResult_t state() const {
    ncclResult_t queued = ncclSuccess;
    const ncclResult_t asking = ncclCommGetAsyncError(comm_, &queued);
    if (asking != ncclSuccess) return asking;
    return queued == ncclInProgress ? ncclSuccess : queued;
  }

  cudaStream_t stream_;
  ncclComm_t comm_ = nullptr;
  int exceptions_at_start_ = std::uncaught_exceptions();
};

class LoadedLibrary final : public NcclLibrary {
 public:
  std::string describe() const override { return nccl_version_text(); }

  NcclId new_id() const override {
    ncclUniqueId id{};
    check_nccl(ncclGetUniqueId(&id), nullptr, "open a port for the ranks to meet at");
    return std::bit_cast<NcclId>(id);
  }

  std::unique_ptr<NcclCommunicator> join(const NcclId& id, int rank, int size, void* stream) const override {
    return std::make_unique<JoinedCommunicator>(id, rank, size, static_cast<cudaStream_t>(stream));
  }
};

}  // namespace
}  // namespace convoy

CONVOY_MODULE_ENTRY const convoy::NcclLibrary* convoy_open_nccl() {
  static const convoy::LoadedLibrary library;
  return &library;
}
