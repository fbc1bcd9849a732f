#include "stand_in/calls.h"
#include "stand_in/communicator.h"

namespace stand_in {
namespace {

/// Takes no lock, so that one thread can look for errors, and abort, while another waits.
template <typename Body>
ncclResult_t nccl_call(const char* call, Body body) {
  const ncclResult_t result = answer(call, ncclUnhandledCudaError, body);
  if (result != ncclSuccess) set_nccl_message(last_reason<ncclResult_t>());
  return result;
}

std::shared_ptr<Communicator> find_communicator(ncclComm_t comm) {
  require(comm != nullptr, ncclInvalidArgument, "the communicator is null");
  return Handles<Communicator>::get(comm);
}

void require_result(const void* out) {
  require(out != nullptr, ncclInvalidArgument, "the place for the result is null");
}

/// The real library waits until every graph that holds a collective is destroyed, which another thread may yet do.
void outlast_graphs(const Communicator& communicator) {
  for (int tries = 0; tries < 200; ++tries) {
    {
      const std::lock_guard lock(device_mutex());
      if (!communicator.is_in_a_graph() || fault() != cudaSuccess) return;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  throw Misuse{"a graph still holds one of its collectives, so NCCL would wait for ever; destroy the graph first"};
}

void end_communicator(ncclComm_t comm, bool abort) {
  if (comm == nullptr) return;
  const std::shared_ptr<Communicator> communicator = find_communicator(comm);
  if (abort) communicator->abort();
  {
    const std::lock_guard lock(device_mutex());
    try {
      communicator->finalize();
    } catch (const Refusal<cudaError_t>&) {
      // The device has failed, and its work is gone. The communicator still ends.
    }
  }
  Handles<Communicator>::remove(comm)->close();
  outlast_graphs(*communicator);
}

}  // namespace
}  // namespace stand_in

using namespace stand_in;

ncclResult_t ncclGetVersion(int* version) {
  return nccl_call(__func__, [&] {
    require_result(version);
    *version = NCCL_VERSION_CODE;
  });
}

ncclResult_t ncclGetUniqueId(ncclUniqueId* uniqueId) {
  return nccl_call(__func__, [&] {
    require_result(uniqueId);
    *uniqueId = new_exchange();
  });
}

ncclResult_t ncclCommInitRank(ncclComm_t* comm, int nranks, ncclUniqueId commId, int rank) {
  return nccl_call(__func__, [&] {
    require_result(comm);
    *comm = nullptr;
    require(rank >= 0 && rank < nranks, ncclInvalidArgument, "the rank is out of range");
    {
      const std::lock_guard lock(device_mutex());
      require_working_device();
      forbid_during_capture();
    }
    Handles<Communicator>::add(comm, std::make_shared<Communicator>(commId, nranks, rank, current_device()));
  });
}

ncclResult_t ncclCommFinalize(ncclComm_t comm) {
  return nccl_call(__func__, [&] {
    if (comm == nullptr) return;
    const std::shared_ptr<Communicator> communicator = find_communicator(comm);
    {
      const std::lock_guard lock(device_mutex());
      communicator->finalize();
    }
    outlast_graphs(*communicator);
  });
}

ncclResult_t ncclCommDestroy(ncclComm_t comm) {
  return nccl_call(__func__, [&] { end_communicator(comm, false); });
}

ncclResult_t ncclCommAbort(ncclComm_t comm) {
  return nccl_call(__func__, [&] { end_communicator(comm, true); });
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t* asyncError) {
  return nccl_call(__func__, [&] {
    require_result(asyncError);
    *asyncError = find_communicator(comm)->error();
  });
}

ncclResult_t ncclAllReduce(const void* sendbuff, void* recvbuff, size_t count, ncclDataType_t datatype, ncclRedOp_t op,
                           ncclComm_t comm, cudaStream_t stream) {
  return nccl_call(__func__, [&] {
    require(op == ncclSum, ncclInvalidArgument, "the stand-in only sums");
    const std::lock_guard lock(device_mutex());
    require_working_device();
    find_communicator(comm)->enqueue_sum(sendbuff, recvbuff, {count, datatype}, stream);
  });
}

const char* ncclGetLastError(ncclComm_t /*comm*/) {
  thread_local std::string message;
  message = nccl_message();
  return message.c_str();
}

const char* ncclGetErrorString(ncclResult_t result) {
  switch (result) {
    case ncclSuccess: return "no error";
    case ncclUnhandledCudaError: return "unhandled cuda error";
    case ncclSystemError: return "unhandled system error";
    case ncclInternalError: return "internal error";
    case ncclInvalidArgument: return "invalid argument";
    case ncclInvalidUsage: return "invalid usage";
    case ncclRemoteError: return "remote process exited or there was a network error";
    case ncclInProgress: return "NCCL operation in progress";
    default: return "unknown result code";
  }
}
