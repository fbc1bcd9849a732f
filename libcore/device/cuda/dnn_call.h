#pragma once

#include <cudnn.h>

#include <array>
#include <compare>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "device/device.h"

// One interface to cuDNN's three convolution routines, and to the functions that list and time their algorithms.

namespace convoy::cuda {

/// Throws Error, "cuDNN failed to `action`: ...", unless `status` is success.
void check_dnn(cudnnStatus_t status, const char* action);

template <auto Destroy>
struct DnnDeleter {
  void operator()(auto* object) const { Destroy(object); }
};

/// Everything that decides which algorithm is best on one device. Tensors are NHWC, filters are KRSC, and pairs are
/// {height, width}.
struct ConvShape {
  using Pair = std::array<int64_t, 2>;

  Pass pass = Pass::Forward;  ///< Forward, BackwardData or BackwardWeights.
  int64_t samples = 0;
  int64_t inputs = 0;
  int64_t outputs = 0;
  int64_t groups = 1;
  Pair input{};
  Pair output{};
  Pair kernel{};
  Pair stride{};
  Pair padding{};  ///< Applies to both ends of an axis.
  Pair dilation{};

  int64_t input_values() const { return samples * inputs * input[0] * input[1]; }
  int64_t output_values() const { return samples * outputs * output[0] * output[1]; }
  int64_t filter_values() const { return outputs * (inputs / groups) * kernel[0] * kernel[1]; }

  auto operator<=>(const ConvShape&) const = default;  // NOLINT(modernize-use-nullptr): clang-tidy 14 errs
};

/// The operands of a pass. Each pointer is to the tensor or to its gradient, depending on the pass, which writes one.
struct ConvTensors {
  void* input = nullptr;
  void* filter = nullptr;
  void* output = nullptr;
};

struct ConvAlgorithm {
  int number = 0;  ///< A value of cuDNN's algorithm enum for the pass.
  cudnnMathType_t math = CUDNN_DEFAULT_MATH;
  bool is_deterministic = false;
  int64_t workspace_bytes = 0;
};

/// The cuDNN descriptors for one pass of one convolution. The handle must outlive this object.
class DnnCall {
 public:
  DnnCall(cudnnHandle_t handle, const ConvShape& shape, Precision precision);

  const ConvShape& shape() const { return shape_; }

  /// The algorithms that cuDNN's heuristics offer, likely fastest first.
  std::vector<ConvAlgorithm> suggest();

  /// Times the algorithms that fit in `workspace`, and returns them fastest first. Waits for the GPU, and overwrites
  /// the tensor that the pass writes.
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
  std::unique_ptr<cudnnTensorStruct, DnnDeleter<cudnnDestroyTensorDescriptor>> input_;
  std::unique_ptr<cudnnTensorStruct, DnnDeleter<cudnnDestroyTensorDescriptor>> output_;
  std::unique_ptr<cudnnFilterStruct, DnnDeleter<cudnnDestroyFilterDescriptor>> filter_;
  std::unique_ptr<cudnnConvolutionStruct, DnnDeleter<cudnnDestroyConvolutionDescriptor>> convolution_;
};

/// Whether `status` means that cuDNN does not support the case, rather than that something is broken.
constexpr bool is_unsupported(cudnnStatus_t status) {
  return CUDNN_STATUS_CATEGORY(status) == CUDNN_STATUS_NOT_SUPPORTED;
}

}  // namespace convoy::cuda
