#include <cstdio>
#include <utility>

#include "stand_in/cudnn_descriptors.h"
#include "stand_in/streams.h"

using namespace stand_in;

size_t cudnnGetVersion() { return CUDNN_VERSION; }

cudnnStatus_t cudnnCreate(cudnnHandle_t* handle) {
  return answer_on_device(__func__, CUDNN_STATUS_NOT_INITIALIZED, [&] {
    forbid_during_capture();
    Handles<Dnn>::add(handle, std::make_shared<Dnn>(Dnn{current_device()}));
  });
}

cudnnStatus_t cudnnDestroy(cudnnHandle_t handle) {
  return dnn_call(__func__, handle, [&](const Dnn& dnn) {
    synchronize_device(dnn.device);
    Handles<Dnn>::remove(handle);
  });
}

cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, cudaStream_t streamId) {
  return dnn_call(__func__, handle, [&](Dnn& dnn) {
    require(find_stream(streamId)->device == dnn.device, CUDNN_STATUS_BAD_PARAM_STREAM_MISMATCH,
            "the stream is of another device");
    dnn.stream = streamId;
  });
}

/// Reading the message clears it.
void cudnnGetLastErrorString(char* message, size_t max_size) {
  const std::string reason = std::exchange(last_reason<cudnnStatus_t>(), {});
  if (message != nullptr) std::snprintf(message, max_size, "%s", reason.c_str());
}

const char* cudnnGetErrorString(cudnnStatus_t status) {
  switch (status) {
    case CUDNN_STATUS_SUCCESS: return "CUDNN_STATUS_SUCCESS";
    case CUDNN_STATUS_NOT_INITIALIZED: return "CUDNN_STATUS_NOT_INITIALIZED";
    case CUDNN_STATUS_BAD_PARAM: return "CUDNN_STATUS_BAD_PARAM";
    case CUDNN_STATUS_BAD_PARAM_NULL_POINTER: return "CUDNN_STATUS_BAD_PARAM_NULL_POINTER";
    case CUDNN_STATUS_BAD_PARAM_MISALIGNED_POINTER: return "CUDNN_STATUS_BAD_PARAM_MISALIGNED_POINTER";
    case CUDNN_STATUS_BAD_PARAM_SIZE_INSUFFICIENT: return "CUDNN_STATUS_BAD_PARAM_SIZE_INSUFFICIENT";
    case CUDNN_STATUS_BAD_PARAM_STREAM_MISMATCH: return "CUDNN_STATUS_BAD_PARAM_STREAM_MISMATCH";
    case CUDNN_STATUS_NOT_SUPPORTED: return "CUDNN_STATUS_NOT_SUPPORTED";
    case CUDNN_STATUS_ALLOC_FAILED: return "CUDNN_STATUS_INTERNAL_ERROR_HOST_ALLOCATION_FAILED";
    case CUDNN_STATUS_EXECUTION_FAILED_CUDART: return "CUDNN_STATUS_EXECUTION_FAILED_CUDART";
    default: return "CUDNN_UNKNOWN_STATUS";
  }
}
