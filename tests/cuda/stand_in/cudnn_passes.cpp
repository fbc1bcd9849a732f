// cuDNN's calls for the three passes of a convolution.

#include <algorithm>
#include <cstring>
#include <limits>

#include "stand_in/convolve.h"
#include "stand_in/cudnn_algorithms.h"
#include "stand_in/streams.h"

namespace stand_in {
namespace {

struct Buffers {
  const void* x;
  const void* w;
  const void* y;
  void* workspace;
  size_t workspace_bytes;
};

/// Gives the operands their addresses, once those are checked.
Allocations bind_buffers(Convolution& conv, const Buffers& buffers, const Dnn& dnn) {
  if (dnn.device != current_device()) throw Misuse{"the handle was created on another device"};
  Allocations uses;
  const auto use = [&](const void* pointer, size_t bytes, const char* name) {
    require(pointer != nullptr, CUDNN_STATUS_BAD_PARAM_NULL_POINTER, "a buffer is null");
    uses.push_back(locate_on_device(pointer, bytes, dnn.device, name));
    require(reinterpret_cast<uintptr_t>(pointer) % 16 == 0, CUDNN_STATUS_BAD_PARAM_MISALIGNED_POINTER,
            "a buffer is not aligned to 16 bytes");
  };
  use(buffers.x, conv.x.bytes(), "x or dx");
  use(buffers.w, conv.w.bytes(), "w or dw");
  use(buffers.y, conv.y.bytes(), "y or dy");
  if (buffers.workspace_bytes != 0) use(buffers.workspace, buffers.workspace_bytes, "the workspace");
  conv.x = conv.x.at(buffers.x);
  conv.w = conv.w.at(buffers.w);
  conv.y = conv.y.at(buffers.y);
  for (const Operand* operand : {&conv.x, &conv.w, &conv.y}) {
    if (operand != &conv.output() && collide(*operand, conv.output())) throw Misuse{"the output overlaps an input"};
    if (overlap(operand->data, operand->bytes(), buffers.workspace, buffers.workspace_bytes)) {
      throw Misuse{"the workspace overlaps a tensor"};
    }
  }
  return uses;
}

void run_pass(const Dnn& dnn, Convolution conv, int algorithm, const void* alpha, const void* beta,
              const Buffers& buffers) {
  require(alpha != nullptr && beta != nullptr, CUDNN_STATUS_BAD_PARAM_NULL_POINTER, "alpha or beta is null");
  const Candidate chosen = supported_candidate(conv, algorithm);
  require(buffers.workspace_bytes >= chosen.workspace_bytes, CUDNN_STATUS_BAD_PARAM_SIZE_INSUFFICIENT,
          "the workspace is too small for this algorithm and math type");
  const Allocations uses = bind_buffers(conv, buffers, dnn);
  const Number scale = conv.x.type == Number::kF64 ? Number::kF64 : Number::kF32;
  const auto work = [=, alpha = read_scalar(scale, alpha, "alpha"), beta = read_scalar(scale, beta, "beta")] {
    if (chosen.workspace_bytes != 0) std::memset(buffers.workspace, kGarbage, chosen.workspace_bytes);
    convolve(conv, alpha, beta, chosen.deterministic);
  };
  enqueue_kernel(*find_stream_on(dnn.device, dnn.stream), plain_work("a convolution", uses, work));
}

template <typename Value>
void give_result(Value* out, Value value) {
  require(out != nullptr, CUDNN_STATUS_BAD_PARAM_NULL_POINTER, "the place for the result is null");
  *out = value;
}

template <typename Perf>
void give_candidates(const std::vector<Candidate>& candidates, bool timed, int requested, int* returned,
                     Perf* results) {
  require(requested > 0 && results != nullptr, CUDNN_STATUS_BAD_PARAM, "there is no room for results");
  give_result(returned, std::min(requested, static_cast<int>(candidates.size())));
  for (int i = 0; i < *returned; ++i) {
    const Candidate& candidate = candidates[i];
    const bool ran = timed && candidate.status == CUDNN_STATUS_SUCCESS;
    results[i] = {.algo = static_cast<decltype(Perf::algo)>(candidate.algorithm),
                  .status = candidate.status,
                  .time = ran ? 0.01F * static_cast<float>(i + 1) : -1.0F,
                  .memory = candidate.workspace_bytes,
                  .determinism = candidate.deterministic ? CUDNN_DETERMINISTIC : CUDNN_NON_DETERMINISTIC,
                  .mathType = candidate.math};
  }
}

std::vector<Candidate> guess_candidates(const Convolution& conv) {
  return rank_candidates(conv, {conv.how.math, CUDNN_TENSOR_OP_MATH}, SIZE_MAX);
}

/// The trials block the host, and leave nothing of use in the output or the workspace.
std::vector<Candidate> try_candidates(const Dnn& dnn, Convolution conv, const Buffers& buffers) {
  const std::shared_ptr<Stream> stream = find_stream_on(dnn.device, dnn.stream);
  if (stream->capture) break_capture(*stream->capture, cudaErrorStreamCaptureUnsupported, "the stream is capturing");
  forbid_during_capture();
  const Allocations uses = bind_buffers(conv, buffers, dnn);
  const auto trials = [=] {
    if (buffers.workspace_bytes != 0) std::memset(buffers.workspace, kGarbage, buffers.workspace_bytes);
    conv.output().blend(std::vector<double>(conv.output().count(), std::numeric_limits<double>::quiet_NaN()), 1, 0);
  };
  host_wait({append(*stream, std::make_shared<Work>(plain_work("trials of algorithms", uses, trials)))});
  return rank_candidates(conv, {conv.how.math}, buffers.workspace_bytes);
}

}  // namespace
}  // namespace stand_in

using namespace stand_in;

cudnnStatus_t cudnnGetConvolutionForwardAlgorithmMaxCount(cudnnHandle_t handle, int* count) {
  return dnn_call(__func__, handle, [&](const Dnn&) { give_result(count, most_candidates(Pass::kForward)); });
}

cudnnStatus_t cudnnGetConvolutionForwardAlgorithm_v7(cudnnHandle_t handle, cudnnTensorDescriptor_t srcDesc,
                                                     cudnnFilterDescriptor_t filterDesc,
                                                     cudnnConvolutionDescriptor_t convDesc,
                                                     cudnnTensorDescriptor_t destDesc, int requestedAlgoCount,
                                                     int* returnedAlgoCount,
                                                     cudnnConvolutionFwdAlgoPerf_t* perfResults) {
  return dnn_call(__func__, handle, [&](const Dnn&) {
    const Convolution conv = describe(Pass::kForward, srcDesc, filterDesc, convDesc, destDesc);
    give_candidates(guess_candidates(conv), false, requestedAlgoCount, returnedAlgoCount, perfResults);
  });
}

cudnnStatus_t cudnnFindConvolutionForwardAlgorithmEx(cudnnHandle_t handle, cudnnTensorDescriptor_t xDesc, const void* x,
                                                     cudnnFilterDescriptor_t wDesc, const void* w,
                                                     cudnnConvolutionDescriptor_t convDesc,
                                                     cudnnTensorDescriptor_t yDesc, void* y, int requestedAlgoCount,
                                                     int* returnedAlgoCount, cudnnConvolutionFwdAlgoPerf_t* perfResults,
                                                     void* workSpace, size_t workSpaceSizeInBytes) {
  return dnn_call(__func__, handle, [&](const Dnn& dnn) {
    const Convolution conv = describe(Pass::kForward, xDesc, wDesc, convDesc, yDesc);
    give_candidates(try_candidates(dnn, conv, {x, w, y, workSpace, workSpaceSizeInBytes}), true, requestedAlgoCount,
                    returnedAlgoCount, perfResults);
  });
}

cudnnStatus_t cudnnGetConvolutionForwardWorkspaceSize(cudnnHandle_t handle, cudnnTensorDescriptor_t xDesc,
                                                      cudnnFilterDescriptor_t wDesc,
                                                      cudnnConvolutionDescriptor_t convDesc,
                                                      cudnnTensorDescriptor_t yDesc, cudnnConvolutionFwdAlgo_t algo,
                                                      size_t* sizeInBytes) {
  return dnn_call(__func__, handle, [&](const Dnn&) {
    const Convolution conv = describe(Pass::kForward, xDesc, wDesc, convDesc, yDesc);
    give_result(sizeInBytes, supported_candidate(conv, algo).workspace_bytes);
  });
}

cudnnStatus_t cudnnConvolutionForward(cudnnHandle_t handle, const void* alpha, cudnnTensorDescriptor_t xDesc,
                                      const void* x, cudnnFilterDescriptor_t wDesc, const void* w,
                                      cudnnConvolutionDescriptor_t convDesc, cudnnConvolutionFwdAlgo_t algo,
                                      void* workSpace, size_t workSpaceSizeInBytes, const void* beta,
                                      cudnnTensorDescriptor_t yDesc, void* y) {
  return dnn_call(__func__, handle, [&](const Dnn& dnn) {
    const Convolution conv = describe(Pass::kForward, xDesc, wDesc, convDesc, yDesc);
    run_pass(dnn, conv, algo, alpha, beta, {x, w, y, workSpace, workSpaceSizeInBytes});
  });
}

cudnnStatus_t cudnnGetConvolutionBackwardDataAlgorithmMaxCount(cudnnHandle_t handle, int* count) {
  return dnn_call(__func__, handle, [&](const Dnn&) { give_result(count, most_candidates(Pass::kBackwardData)); });
}

cudnnStatus_t cudnnGetConvolutionBackwardDataAlgorithm_v7(cudnnHandle_t handle, cudnnFilterDescriptor_t filterDesc,
                                                          cudnnTensorDescriptor_t diffDesc,
                                                          cudnnConvolutionDescriptor_t convDesc,
                                                          cudnnTensorDescriptor_t gradDesc, int requestedAlgoCount,
                                                          int* returnedAlgoCount,
                                                          cudnnConvolutionBwdDataAlgoPerf_t* perfResults) {
  return dnn_call(__func__, handle, [&](const Dnn&) {
    const Convolution conv = describe(Pass::kBackwardData, gradDesc, filterDesc, convDesc, diffDesc);
    give_candidates(guess_candidates(conv), false, requestedAlgoCount, returnedAlgoCount, perfResults);
  });
}

cudnnStatus_t cudnnFindConvolutionBackwardDataAlgorithmEx(cudnnHandle_t handle, cudnnFilterDescriptor_t wDesc,
                                                          const void* w, cudnnTensorDescriptor_t dyDesc, const void* dy,
                                                          cudnnConvolutionDescriptor_t convDesc,
                                                          cudnnTensorDescriptor_t dxDesc, void* dx,
                                                          int requestedAlgoCount, int* returnedAlgoCount,
                                                          cudnnConvolutionBwdDataAlgoPerf_t* perfResults,
                                                          void* workSpace, size_t workSpaceSizeInBytes) {
  return dnn_call(__func__, handle, [&](const Dnn& dnn) {
    const Convolution conv = describe(Pass::kBackwardData, dxDesc, wDesc, convDesc, dyDesc);
    give_candidates(try_candidates(dnn, conv, {dx, w, dy, workSpace, workSpaceSizeInBytes}), true, requestedAlgoCount,
                    returnedAlgoCount, perfResults);
  });
}

cudnnStatus_t cudnnGetConvolutionBackwardDataWorkspaceSize(cudnnHandle_t handle, cudnnFilterDescriptor_t wDesc,
                                                           cudnnTensorDescriptor_t dyDesc,
                                                           cudnnConvolutionDescriptor_t convDesc,
                                                           cudnnTensorDescriptor_t dxDesc,
                                                           cudnnConvolutionBwdDataAlgo_t algo, size_t* sizeInBytes) {
  return dnn_call(__func__, handle, [&](const Dnn&) {
    const Convolution conv = describe(Pass::kBackwardData, dxDesc, wDesc, convDesc, dyDesc);
    give_result(sizeInBytes, supported_candidate(conv, algo).workspace_bytes);
  });
}

cudnnStatus_t cudnnConvolutionBackwardData(cudnnHandle_t handle, const void* alpha, cudnnFilterDescriptor_t wDesc,
                                           const void* w, cudnnTensorDescriptor_t dyDesc, const void* dy,
                                           cudnnConvolutionDescriptor_t convDesc, cudnnConvolutionBwdDataAlgo_t algo,
                                           void* workSpace, size_t workSpaceSizeInBytes, const void* beta,
                                           cudnnTensorDescriptor_t dxDesc, void* dx) {
  return dnn_call(__func__, handle, [&](const Dnn& dnn) {
    const Convolution conv = describe(Pass::kBackwardData, dxDesc, wDesc, convDesc, dyDesc);
    run_pass(dnn, conv, algo, alpha, beta, {dx, w, dy, workSpace, workSpaceSizeInBytes});
  });
}

cudnnStatus_t cudnnGetConvolutionBackwardFilterAlgorithmMaxCount(cudnnHandle_t handle, int* count) {
  return dnn_call(__func__, handle, [&](const Dnn&) { give_result(count, most_candidates(Pass::kBackwardFilter)); });
}

cudnnStatus_t cudnnGetConvolutionBackwardFilterAlgorithm_v7(cudnnHandle_t handle, cudnnTensorDescriptor_t srcDesc,
                                                            cudnnTensorDescriptor_t diffDesc,
                                                            cudnnConvolutionDescriptor_t convDesc,
                                                            cudnnFilterDescriptor_t gradDesc, int requestedAlgoCount,
                                                            int* returnedAlgoCount,
                                                            cudnnConvolutionBwdFilterAlgoPerf_t* perfResults) {
  return dnn_call(__func__, handle, [&](const Dnn&) {
    const Convolution conv = describe(Pass::kBackwardFilter, srcDesc, gradDesc, convDesc, diffDesc);
    give_candidates(guess_candidates(conv), false, requestedAlgoCount, returnedAlgoCount, perfResults);
  });
}

cudnnStatus_t cudnnFindConvolutionBackwardFilterAlgorithmEx(cudnnHandle_t handle, cudnnTensorDescriptor_t xDesc,
                                                            const void* x, cudnnTensorDescriptor_t dyDesc,
                                                            const void* y, cudnnConvolutionDescriptor_t convDesc,
                                                            cudnnFilterDescriptor_t dwDesc, void* dw,
                                                            int requestedAlgoCount, int* returnedAlgoCount,
                                                            cudnnConvolutionBwdFilterAlgoPerf_t* perfResults,
                                                            void* workSpace, size_t workSpaceSizeInBytes) {
  return dnn_call(__func__, handle, [&](const Dnn& dnn) {
    const Convolution conv = describe(Pass::kBackwardFilter, xDesc, dwDesc, convDesc, dyDesc);
    give_candidates(try_candidates(dnn, conv, {x, dw, y, workSpace, workSpaceSizeInBytes}), true, requestedAlgoCount,
                    returnedAlgoCount, perfResults);
  });
}

cudnnStatus_t cudnnGetConvolutionBackwardFilterWorkspaceSize(cudnnHandle_t handle, cudnnTensorDescriptor_t xDesc,
                                                             cudnnTensorDescriptor_t dyDesc,
                                                             cudnnConvolutionDescriptor_t convDesc,
                                                             cudnnFilterDescriptor_t gradDesc,
                                                             cudnnConvolutionBwdFilterAlgo_t algo,
                                                             size_t* sizeInBytes) {
  return dnn_call(__func__, handle, [&](const Dnn&) {
    const Convolution conv = describe(Pass::kBackwardFilter, xDesc, gradDesc, convDesc, dyDesc);
    give_result(sizeInBytes, supported_candidate(conv, algo).workspace_bytes);
  });
}

cudnnStatus_t cudnnConvolutionBackwardFilter(cudnnHandle_t handle, const void* alpha, cudnnTensorDescriptor_t xDesc,
                                             const void* x, cudnnTensorDescriptor_t dyDesc, const void* dy,
                                             cudnnConvolutionDescriptor_t convDesc,
                                             cudnnConvolutionBwdFilterAlgo_t algo, void* workSpace,
                                             size_t workSpaceSizeInBytes, const void* beta,
                                             cudnnFilterDescriptor_t dwDesc, void* dw) {
  return dnn_call(__func__, handle, [&](const Dnn& dnn) {
    const Convolution conv = describe(Pass::kBackwardFilter, xDesc, dwDesc, convDesc, dyDesc);
    run_pass(dnn, conv, algo, alpha, beta, {x, dw, dy, workSpace, workSpaceSizeInBytes});
  });
}
