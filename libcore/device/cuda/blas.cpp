#include "device/cuda/blas.h"

#include <cublas_v2.h>
#include <fmt/format.h>

#include "base/error.h"
#include "device/cuda/check.h"
#include "device/cuda/extent.h"

namespace convoy::cuda {

struct Blas {
  struct HandleEnd {
    void operator()(cublasHandle_t ended) const { cublasDestroy(ended); }
  };

  DeviceBuffer workspace;
  std::unique_ptr<cublasContext, HandleEnd> handle;
};

namespace {

void check_blas(cublasStatus_t status, const char* action) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  // A handle for which there is no memory is reported as not initialised.
  const bool lacks_memory = status == CUBLAS_STATUS_ALLOC_FAILED || status == CUBLAS_STATUS_NOT_INITIALIZED;
  throw Error(fmt::format("cuBLAS failed to {}: {}", action, cublasGetStatusString(status)),
              lacks_memory ? kMemoryHint : kFaultHint);
}

/// The workspace size that NVIDIA recommends, which is larger from Hopper on.
int64_t blas_workspace_bytes(int compute_capability) { return int64_t{compute_capability >= 90 ? 32 : 4} << 20; }

cudaDataType blas_type(Precision precision) {
  if (precision == Precision::Bf16) return CUDA_R_16BF;
  return precision == Precision::F16 ? CUDA_R_16F : CUDA_R_32F;
}

int blas_count(int64_t count) { return static_cast<int>(narrow_count(count)); }

cublasOperation_t operation_of(const Factor& factor) { return factor.is_transposed ? CUBLAS_OP_T : CUBLAS_OP_N; }

/// cuBLAS stores column by column, so it sees each of our matrices transposed, and is asked for right' times left'.
struct GemmSizes {
  explicit GemmSizes(const Product& product)
      : rows(blas_count(product.rows)),
        columns(blas_count(product.columns)),
        depth(blas_count(product.depth)),
        left_pitch(product.left.is_transposed ? rows : depth),
        right_pitch(product.right.is_transposed ? depth : columns) {}

  int rows, columns, depth, left_pitch, right_pitch;
};

void gemm(const Context& context, const Product& product, void* result, Precision result_precision, float kept_share) {
  const GemmSizes size(product);
  const cudaDataType type = blas_type(context.precision);
  const float one = 1;
  check_blas(cublasGemmEx(context.blas->handle.get(), operation_of(product.right), operation_of(product.left),
                          size.columns, size.rows, size.depth, &one, product.right.values, type, size.right_pitch,
                          product.left.values, type, size.left_pitch, &kept_share, result, blas_type(result_precision),
                          size.columns, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT),
             "multiply matrices");
}

}  // namespace

void open_blas(const Context& context) {
  if (context.blas) return;
  auto blas = std::make_shared<Blas>();
  cublasHandle_t handle = nullptr;
  check_blas(cublasCreate(&handle), "start");
  blas->handle.reset(handle);

  // The default mode has no TF32. The flag keeps the parts of a split sum in float.
  check_blas(cublasSetMathMode(handle, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION), "start");
  check_blas(cublasSetStream(handle, context.stream), "start");

  // Without a workspace of its own, a recorded step would allocate. Setting the stream resets the workspace, so the
  // stream is set first.
  const int64_t bytes = blas_workspace_bytes(context.compute_capability);
  blas->workspace = allocate(context, bytes);
  check_blas(cublasSetWorkspace(handle, blas->workspace.bytes(), bytes), "start");
  context.blas = std::move(blas);
}

void multiply(const Context& context, const Product& product, void* result) {
  gemm(context, product, result, context.precision, 0);
}

void multiply_to_floats(const Context& context, const Product& product, float* result, bool accumulate) {
  gemm(context, product, result, Precision::F32, accumulate ? 1 : 0);
}

void multiply_stacks(const Context& context, const Product& product, const FloatStack& results, bool accumulate) {
  const GemmSizes size(product);
  const cudaDataType type = blas_type(context.precision);
  const float one = 1;
  const float kept_share = accumulate ? 1 : 0;
  check_blas(
      cublasGemmStridedBatchedEx(context.blas->handle.get(), operation_of(product.right), operation_of(product.left),
                                 size.columns, size.rows, size.depth, &one, product.right.values, type,
                                 size.right_pitch, product.right.stride, product.left.values, type, size.left_pitch,
                                 product.left.stride, &kept_share, results.values, CUDA_R_32F, size.columns,
                                 results.stride, blas_count(results.count), CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT),
      "multiply matrices");
}

}  // namespace convoy::cuda
