#include "device/cuda/dnn_call.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "device/cuda/check.h"
#include "device/cuda/extent.h"

namespace convoy::cuda {
namespace {

constexpr const char* kDescribing = "describe a convolution";

// No pass has more than eight algorithms, and each may be listed with two kinds of math.
constexpr int kMostAlgorithms = 16;

int dnn_size(int64_t size) { return static_cast<int>(narrow_count(size)); }

cudnnDataType_t dnn_type(Precision precision) {
  if (precision == Precision::Bf16) return CUDNN_DATA_BFLOAT16;
  return precision == Precision::F16 ? CUDNN_DATA_HALF : CUDNN_DATA_FLOAT;
}

template <typename Object>
Object* new_descriptor(cudnnStatus_t (*create)(Object**)) {
  Object* object = nullptr;
  check_dnn(create(&object), kDescribing);
  return object;
}

}  // namespace

void check_dnn(cudnnStatus_t status, const char* action) {
  if (status == CUDNN_STATUS_SUCCESS) return;
  const char* hint = "CUDNN_LOGLEVEL_DBG=2 CUDNN_LOGDEST_DBG=stderr has cuDNN say more; --device cpu needs no GPU";
  if (status == CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED) hint = kMemoryHint;
  if (status == CUDNN_STATUS_SUBLIBRARY_LOADING_FAILED || status == CUDNN_STATUS_SUBLIBRARY_VERSION_MISMATCH)
    hint = "put the folder of one whole cuDNN 9 first in LD_LIBRARY_PATH";
  throw Error(fmt::format("cuDNN failed to {}: {}", action, cudnnGetErrorString(status)), hint);
}

DnnCall::DnnCall(cudnnHandle_t handle, const ConvShape& shape, Precision precision)
    : handle_(handle),
      shape_(shape),
      // On floats, every other kind of math allows TF32.
      wanted_math_(precision == Precision::F32 ? CUDNN_FMA_MATH : CUDNN_TENSOR_OP_MATH),
      input_(new_descriptor(cudnnCreateTensorDescriptor)),
      output_(new_descriptor(cudnnCreateTensorDescriptor)),
      filter_(new_descriptor(cudnnCreateFilterDescriptor)),
      convolution_(new_descriptor(cudnnCreateConvolutionDescriptor)) {
  narrow_count(std::max({shape.input_values(), shape.output_values(), shape.filter_values()}));
  const cudnnDataType_t type = dnn_type(precision);

  // Sizes are given with the channels before the height, whatever the layout.
  check_dnn(cudnnSetTensor4dDescriptor(input_.get(), CUDNN_TENSOR_NHWC, type, dnn_size(shape.samples),
                                       dnn_size(shape.inputs), dnn_size(shape.input[0]), dnn_size(shape.input[1])),
            kDescribing);
  check_dnn(cudnnSetTensor4dDescriptor(output_.get(), CUDNN_TENSOR_NHWC, type, dnn_size(shape.samples),
                                       dnn_size(shape.outputs), dnn_size(shape.output[0]), dnn_size(shape.output[1])),
            kDescribing);
  check_dnn(cudnnSetFilter4dDescriptor(filter_.get(), type, CUDNN_TENSOR_NHWC, dnn_size(shape.outputs),
                                       dnn_size(shape.inputs / shape.groups), dnn_size(shape.kernel[0]),
                                       dnn_size(shape.kernel[1])),
            kDescribing);
  check_dnn(
      cudnnSetConvolution2dDescriptor(convolution_.get(), dnn_size(shape.padding[0]), dnn_size(shape.padding[1]),
                                      dnn_size(shape.stride[0]), dnn_size(shape.stride[1]), dnn_size(shape.dilation[0]),
                                      dnn_size(shape.dilation[1]), CUDNN_CROSS_CORRELATION, CUDNN_DATA_FLOAT),
      kDescribing);
  check_dnn(cudnnSetConvolutionGroupCount(convolution_.get(), dnn_size(shape.groups)), kDescribing);
}

void DnnCall::use_math(cudnnMathType_t math) {
  check_dnn(cudnnSetConvolutionMathType(convolution_.get(), math), kDescribing);
}

template <typename Result, typename Ask>
std::vector<ConvAlgorithm> DnnCall::list(Ask ask) {
  use_math(wanted_math_);
  std::vector<Result> results(kMostAlgorithms);
  int count = 0;
  const cudnnStatus_t status = ask(&count, results.data());
  if (is_unsupported(status)) return {};
  check_dnn(status, "choose a convolution's algorithm");
  results.resize(count);

  // A result may name another math type than was asked for, and its position holds only for that type. Full float32
  // precision matters more than the order.
  const bool needs_fma = wanted_math_ == CUDNN_FMA_MATH;
  if (needs_fma)
    std::stable_partition(results.begin(), results.end(), [](const Result& r) { return r.mathType == CUDNN_FMA_MATH; });

  std::vector<ConvAlgorithm> algorithms;
  for (const Result& result : results) {
    if (result.status != CUDNN_STATUS_SUCCESS) continue;
    ConvAlgorithm algorithm{result.algo, needs_fma ? CUDNN_FMA_MATH : result.mathType,
                            result.determinism == CUDNN_DETERMINISTIC};
    const std::optional<int64_t> bytes = workspace_bytes(algorithm);
    if (!bytes) continue;
    algorithm.workspace_bytes = *bytes;
    algorithms.push_back(algorithm);
  }
  return algorithms;
}

std::optional<int64_t> DnnCall::workspace_bytes(const ConvAlgorithm& algorithm) {
  use_math(algorithm.math);
  size_t bytes = 0;
  cudnnStatus_t status = CUDNN_STATUS_SUCCESS;
  if (shape_.pass == Pass::BackwardData) {
    status = cudnnGetConvolutionBackwardDataWorkspaceSize(
        handle_, filter_.get(), output_.get(), convolution_.get(), input_.get(),
        static_cast<cudnnConvolutionBwdDataAlgo_t>(algorithm.number), &bytes);
  } else if (shape_.pass == Pass::BackwardWeights) {
    status = cudnnGetConvolutionBackwardFilterWorkspaceSize(
        handle_, input_.get(), output_.get(), convolution_.get(), filter_.get(),
        static_cast<cudnnConvolutionBwdFilterAlgo_t>(algorithm.number), &bytes);
  } else {
    status =
        cudnnGetConvolutionForwardWorkspaceSize(handle_, input_.get(), filter_.get(), convolution_.get(), output_.get(),
                                                static_cast<cudnnConvolutionFwdAlgo_t>(algorithm.number), &bytes);
  }
  // cuDNN is known to answer with sizes beyond 2^63.
  if (status != CUDNN_STATUS_SUCCESS || bytes > size_t{kMaxElements}) return std::nullopt;
  return static_cast<int64_t>(bytes);
}

std::vector<ConvAlgorithm> DnnCall::suggest() {
  if (shape_.pass == Pass::BackwardData) {
    return list<cudnnConvolutionBwdDataAlgoPerf_t>([&](int* count, auto* results) {
      return cudnnGetConvolutionBackwardDataAlgorithm_v7(handle_, filter_.get(), output_.get(), convolution_.get(),
                                                         input_.get(), kMostAlgorithms, count, results);
    });
  }
  if (shape_.pass == Pass::BackwardWeights) {
    return list<cudnnConvolutionBwdFilterAlgoPerf_t>([&](int* count, auto* results) {
      return cudnnGetConvolutionBackwardFilterAlgorithm_v7(handle_, input_.get(), output_.get(), convolution_.get(),
                                                           filter_.get(), kMostAlgorithms, count, results);
    });
  }
  return list<cudnnConvolutionFwdAlgoPerf_t>([&](int* count, auto* results) {
    return cudnnGetConvolutionForwardAlgorithm_v7(handle_, input_.get(), filter_.get(), convolution_.get(),
                                                  output_.get(), kMostAlgorithms, count, results);
  });
}

std::vector<ConvAlgorithm> DnnCall::race(const ConvTensors& tensors, std::span<std::byte> workspace) {
  if (shape_.pass == Pass::BackwardData) {
    return list<cudnnConvolutionBwdDataAlgoPerf_t>([&](int* count, auto* results) {
      return cudnnFindConvolutionBackwardDataAlgorithmEx(
          handle_, filter_.get(), tensors.filter, output_.get(), tensors.output, convolution_.get(), input_.get(),
          tensors.input, kMostAlgorithms, count, results, workspace.data(), workspace.size());
    });
  }
  if (shape_.pass == Pass::BackwardWeights) {
    return list<cudnnConvolutionBwdFilterAlgoPerf_t>([&](int* count, auto* results) {
      return cudnnFindConvolutionBackwardFilterAlgorithmEx(
          handle_, input_.get(), tensors.input, output_.get(), tensors.output, convolution_.get(), filter_.get(),
          tensors.filter, kMostAlgorithms, count, results, workspace.data(), workspace.size());
    });
  }
  return list<cudnnConvolutionFwdAlgoPerf_t>([&](int* count, auto* results) {
    return cudnnFindConvolutionForwardAlgorithmEx(handle_, input_.get(), tensors.input, filter_.get(), tensors.filter,
                                                  convolution_.get(), output_.get(), tensors.output, kMostAlgorithms,
                                                  count, results, workspace.data(), workspace.size());
  });
}

cudnnStatus_t DnnCall::run(const ConvAlgorithm& algorithm, const ConvTensors& tensors, std::byte* workspace,
                           bool accumulate) {
  use_math(algorithm.math);
  // cuDNN's scaling factors are floats for 16-bit tensors too.
  const float one = 1;
  const float kept_share = accumulate ? 1 : 0;
  if (shape_.pass == Pass::BackwardData) {
    return cudnnConvolutionBackwardData(handle_, &one, filter_.get(), tensors.filter, output_.get(), tensors.output,
                                        convolution_.get(),
                                        static_cast<cudnnConvolutionBwdDataAlgo_t>(algorithm.number), workspace,
                                        algorithm.workspace_bytes, &kept_share, input_.get(), tensors.input);
  }
  if (shape_.pass == Pass::BackwardWeights) {
    return cudnnConvolutionBackwardFilter(handle_, &one, input_.get(), tensors.input, output_.get(), tensors.output,
                                          convolution_.get(),
                                          static_cast<cudnnConvolutionBwdFilterAlgo_t>(algorithm.number), workspace,
                                          algorithm.workspace_bytes, &kept_share, filter_.get(), tensors.filter);
  }
  return cudnnConvolutionForward(handle_, &one, input_.get(), tensors.input, filter_.get(), tensors.filter,
                                 convolution_.get(), static_cast<cudnnConvolutionFwdAlgo_t>(algorithm.number),
                                 workspace, algorithm.workspace_bytes, &kept_share, output_.get(), tensors.output);
}

}  // namespace convoy::cuda
