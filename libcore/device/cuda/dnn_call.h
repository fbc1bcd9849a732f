#pragma once

#include <cudnn.h>

#include <array>
#include <compare>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "device/device.h"

// cuDNN's three convolution routines, and their three ways each to ask about algorithms, behind one interface.

namespace convoy::cuda {

/// Throws Error, "cuDNN failed to `action`: ...", unless `status` is success.
void check_dnn(cudnnStatus_t status, const char* action);

template <auto Destroy>
struct DnnEnd {
  void operator()(auto* object) const { Destroy(object); }
};

/// All that decides which algorithm is best, on one device. Tensors are NHWC, filters KRSC, and pairs {height, width}.
struct ConvShape {
  using Pair = std::array<int64_t, 2>;

  Pass pass = Pass::Forward;  ///< or BackwardData, or BackwardWeights
  int64_t samples = 0;
  int64_t inputs = 0;
  int64_t outputs = 0;
  int64_t groups = 1;
  Pair input{};
  Pair output{};
  Pair kernel{};
  Pair stride{};
  Pair padding{};  ///< on both sides
  Pair dilation{};

  int64_t input_values() const { return samples * inputs * input[0] * input[1]; }
  int64_t output_values() const { return samples * outputs * output[0] * output[1]; }
  int64_t filter_values() const { return outputs * (inputs / groups) * kernel[0] * kernel[1]; }

  auto operator<=>(const ConvShape&) const = default;  // NOLINT(modernize-use-nullptr): clang-tidy 14 errs
};

/// Each is the tensor or its gradient, as the pass has it. The pass writes one of them.
struct ConvTensors {
  void* input = nullptr;
  void* filter = nullptr;
  void* output = nullptr;
};

struct ConvAlgorithm {
  int number = 0;  ///< in the pass's own enumeration
  cudnnMathType_t math = CUDNN_DEFAULT_MATH;
  bool is_deterministic = false;
  int64_t workspace_bytes = 0;
};

/// One pass of one shape. The handle must outlive it.
class DnnCall {
 public:
  DnnCall(cudnnHandle_t handle, const ConvShape& shape, Precision precision);

  const ConvShape& shape() const { return shape_; }

  /// The algorithms that cuDNN has for it, with the likely fastest first.
  std::vector<ConvAlgorithm> suggest();

  /// Those that ran within `workspace`, with the fastest first. It waits, and overwrites the pass's result.
  std::vector<ConvAlgorithm> race(const ConvTensors& tensors, std::span<std::byte> workspace);

  /// Only queues the work.
  cudnnStatus_t run(const ConvAlgorithm& algorithm, const ConvTensors& tensors, std::byte* workspace, bool accumulate);

 private:
  template <typename Result, typename Ask>
  std::vector<ConvAlgorithm> list(Ask ask);
  std::optional<int64_t> workspace_bytes(const ConvAlgorithm& algorithm);
  void use_math(cudnnMathType_t math);

  cudnnHandle_t handle_;
  ConvShape shape_;
  cudnnMathType_t wanted_math_;
  std::unique_ptr<cudnnTensorStruct, DnnEnd<cudnnDestroyTensorDescriptor>> input_;
  std::unique_ptr<cudnnTensorStruct, DnnEnd<cudnnDestroyTensorDescriptor>> output_;
  std::unique_ptr<cudnnFilterStruct, DnnEnd<cudnnDestroyFilterDescriptor>> filter_;
  std::unique_ptr<cudnnConvolutionStruct, DnnEnd<cudnnDestroyConvolutionDescriptor>> convolution_;
};

/// Whether it says that cuDNN cannot do this case, and not that something is broken.
constexpr bool is_unsupported(cudnnStatus_t status) {
  return CUDNN_STATUS_CATEGORY(status) == CUDNN_STATUS_NOT_SUPPORTED;
}

}  // namespace convoy::cuda
