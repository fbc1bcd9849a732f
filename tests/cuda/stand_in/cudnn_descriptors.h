#pragma once

#include <cudnn.h>

#include "stand_in/calls.h"
#include "stand_in/operand.h"

namespace stand_in {

struct Dnn {
  static constexpr const char* kKind = "cuDNN handle";
  int device;
  cudaStream_t stream = nullptr;
};

enum class Pass { kForward, kBackwardData, kBackwardFilter };

struct ConvolutionDescriptor {
  static constexpr const char* kKind = "convolution descriptor";
  std::array<int, 2> padding{}, stride{}, dilation{};
  bool flipped = false;
  Number compute = Number::kF32;
  int groups = 1;
  cudnnMathType_t math = CUDNN_DEFAULT_MATH;
};

/// Descriptors that agree. The axes of x and y are NCHW, and those of w KCRS, whatever their order in memory.
struct Convolution {
  Pass pass;
  Operand x, w, y;
  bool channels_last;  // The filter's format.
  ConvolutionDescriptor how;

  const Operand& output() const { return pass == Pass::kForward ? y : pass == Pass::kBackwardData ? x : w; }
};

Convolution describe(Pass pass, cudnnTensorDescriptor_t x, cudnnFilterDescriptor_t w, cudnnConvolutionDescriptor_t how,
                     cudnnTensorDescriptor_t y);

template <typename Body>
cudnnStatus_t dnn_call(const char* call, cudnnHandle_t handle, Body body) {
  return answer_on_device(call, CUDNN_STATUS_EXECUTION_FAILED_CUDART, [&] {
    require(handle != nullptr, CUDNN_STATUS_BAD_PARAM_NULL_POINTER, "the handle is null");
    const std::shared_ptr<Dnn> dnn = Handles<Dnn>::get(handle);
    body(*dnn);
  });
}

}  // namespace stand_in
