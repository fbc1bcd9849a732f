#include <cublas_v2.h>

#include <algorithm>
#include <cstring>

#include "stand_in/calls.h"
#include "stand_in/operand.h"
#include "stand_in/settings.h"
#include "stand_in/streams.h"

namespace stand_in {
namespace {

struct Blas {
  static constexpr const char* kKind = "cuBLAS handle";
  int device;
  cudaStream_t stream = nullptr;
  void* workspace = nullptr;
  size_t workspace_bytes = 0;
  int math = CUBLAS_DEFAULT_MATH;
};

template <typename Body>
cublasStatus_t blas_call(const char* call, cublasHandle_t handle, Body body) {
  return answer_on_device(call, CUBLAS_STATUS_EXECUTION_FAILED, [&] {
    require(handle != nullptr, CUBLAS_STATUS_NOT_INITIALIZED, "the handle is null");
    const std::shared_ptr<Blas> blas = Handles<Blas>::get(handle);
    body(*blas);
  });
}

Number blas_number(cudaDataType type) {
  switch (type) {
    case CUDA_R_16F: return Number::kF16;
    case CUDA_R_16BF: return Number::kBf16;
    case CUDA_R_32F: return Number::kF32;
    case CUDA_R_64F: return Number::kF64;
    default: throw Refusal<cublasStatus_t>{CUBLAS_STATUS_NOT_SUPPORTED, "the stand-in has only real floating types"};
  }
}

/// The type of alpha and beta, if the documentation's table has this combination.
Number scale_type(cublasComputeType_t compute, Number in, Number out) {
  const auto only = [&](Number type) {
    require(in == type && out == type, CUBLAS_STATUS_NOT_SUPPORTED, "the types do not fit the compute type");
    return type;
  };
  switch (compute) {
    case CUBLAS_COMPUTE_16F:
    case CUBLAS_COMPUTE_16F_PEDANTIC: return only(Number::kF16);
    case CUBLAS_COMPUTE_64F:
    case CUBLAS_COMPUTE_64F_PEDANTIC: return only(Number::kF64);
    case CUBLAS_COMPUTE_32F_FAST_16F:
    case CUBLAS_COMPUTE_32F_FAST_16BF:
    case CUBLAS_COMPUTE_32F_FAST_TF32:
    case CUBLAS_COMPUTE_32F_EMULATED_16BFX9: return only(Number::kF32);
    case CUBLAS_COMPUTE_32F:
    case CUBLAS_COMPUTE_32F_PEDANTIC:
      require(in != Number::kF64 && (out == in || out == Number::kF32), CUBLAS_STATUS_NOT_SUPPORTED,
              "the types do not fit the compute type");
      return Number::kF32;
    default: throw Refusal<cublasStatus_t>{CUBLAS_STATUS_NOT_SUPPORTED, "the stand-in lacks this compute type"};
  }
}

Rounding blas_rounding(const Blas& blas, cublasComputeType_t compute, Number in) {
  const int math = blas.math & ~CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION;
  if (in != Number::kF32) return Rounding::kNone;
  if (compute == CUBLAS_COMPUTE_32F_FAST_16F) return Rounding::kF16;
  if (compute == CUBLAS_COMPUTE_32F_FAST_16BF) return Rounding::kBf16;
  if (compute == CUBLAS_COMPUTE_32F && math == CUBLAS_TENSOR_OP_MATH) return Rounding::kF16;
  const bool tf32 =
      compute == CUBLAS_COMPUTE_32F_FAST_TF32 || (compute == CUBLAS_COMPUTE_32F && math == CUBLAS_TF32_TENSOR_OP_MATH);
  return tf32 && settings().tf32 ? Rounding::kTf32 : Rounding::kNone;
}

/// op(X) of `rows` by `columns`, for a column-major X. It gathers column by column.
Operand matrix(const void* data, cudaDataType type, cublasOperation_t op, int rows, int columns, int leading) {
  require(op == CUBLAS_OP_N || op == CUBLAS_OP_T || op == CUBLAS_OP_C, CUBLAS_STATUS_INVALID_VALUE,
          "no such operation");
  const bool plain = op == CUBLAS_OP_N;
  require(rows >= 0 && columns >= 0, CUBLAS_STATUS_INVALID_VALUE, "a negative size");
  require(leading >= std::max(1, plain ? rows : columns), CUBLAS_STATUS_INVALID_VALUE, "a leading dimension is short");
  return Operand{nullptr, blas_number(type), {1, 1, columns, rows}, {0, 0, plain ? leading : 1, plain ? 1 : leading}}
      .at(data);
}

/// `count` matrices, each of which starts `stride` elements after the one before.
Operand stacked(Operand operand, int count, int64_t stride) {
  require(count >= 0, CUBLAS_STATUS_INVALID_VALUE, "a negative batch count");
  require(stride >= 0, CUBLAS_STATUS_NOT_SUPPORTED, "the stand-in lacks negative strides");
  operand.dims[1] = count;
  operand.strides[1] = stride;
  return operand;
}

struct Product {
  Operand a, b, c;
  double alpha, beta;
  Rounding rounding;

  bool reads_inputs() const { return alpha != 0 && a.count() != 0; }

  void operator()() const {
    const int64_t m = c.dims[3], n = c.dims[2], k = b.dims[3];
    std::vector<double> sums(c.count());
    if (reads_inputs()) {
      const std::vector<double> left = a.gather(rounding), right = b.gather(rounding);
      for (int64_t j = 0; j < c.dims[1] * n; ++j) {
        for (int64_t l = 0; l < k; ++l) add_scaled(&sums[j * m], &left[(j / n * k + l) * m], right[j * k + l], m);
      }
    }
    c.blend(sums, alpha, beta);
  }
};

/// Spoils the start, the end and places all through it, since the whole would take longer than most products.
void spoil_workspace(void* workspace, size_t bytes) {
  if (bytes == 0) return;
  auto* start = static_cast<std::byte*>(workspace);
  const size_t piece = std::min<size_t>(bytes, 1024);
  for (size_t i = 0; i <= 16; ++i) std::memset(start + (bytes - piece) * i / 16, kGarbage, piece);
}

void enqueue_product(const char* call, const Blas& blas, const Product& product) {
  if (blas.device != current_device()) throw Misuse{"the handle was created on another device"};
  const std::shared_ptr<Stream> stream = find_stream_on(blas.device, blas.stream);
  Allocations uses;
  const auto use = [&](const Operand& operand, const char* name) {
    uses.push_back(locate_on_device(operand.data, operand.bytes(), blas.device, name));
    if (reinterpret_cast<uintptr_t>(operand.data) % size_of(operand.type) != 0) {
      throw Misuse{fmt::format("{} is not aligned to its type", name)};
    }
    if (overlap(operand.data, operand.bytes(), blas.workspace, blas.workspace_bytes)) {
      throw Misuse{fmt::format("{} overlaps the workspace", name)};
    }
  };
  use(product.c, "C");
  if (product.reads_inputs()) {
    use(product.a, "A");
    use(product.b, "B");
    if (collide(product.c, product.a) || collide(product.c, product.b)) throw Misuse{"C overlaps A or B"};
  }
  if (blas.workspace_bytes != 0) {
    uses.push_back(locate_on_device(blas.workspace, blas.workspace_bytes, blas.device, "the workspace"));
  } else {
    tally("products_without_workspace");
  }
  enqueue_kernel(*stream, plain_work(call, uses, [blas, product] {
    spoil_workspace(blas.workspace, blas.workspace_bytes);
    product();
  }));
}

void multiply(const char* call, const Blas& blas, const Operand& a, const Operand& b, const Operand& c,
              const void* alpha, const void* beta, cublasComputeType_t compute) {
  require(a.type == b.type, CUBLAS_STATUS_NOT_SUPPORTED, "A and B differ in type");
  require(a.type != Number::kBf16 || settings().major >= 8, CUBLAS_STATUS_NOT_SUPPORTED, "bf16 needs capability 8.0");
  const Number scale = scale_type(compute, a.type, c.type);
  require(alpha != nullptr && beta != nullptr, CUBLAS_STATUS_INVALID_VALUE, "alpha or beta is null");
  if (c.count() == 0) return;
  if (c.bytes() < c.count() * size_of(c.type)) throw Misuse{"the matrices of C overlap"};
  enqueue_product(call, blas,
                  {a, b, c, read_scalar(scale, alpha, "alpha"), read_scalar(scale, beta, "beta"),
                   blas_rounding(blas, compute, a.type)});
}

}  // namespace
}  // namespace stand_in

using namespace stand_in;

cublasStatus_t cublasCreate(cublasHandle_t* handle) {
  return answer_on_device("cublasCreate", CUBLAS_STATUS_NOT_INITIALIZED, [&] {
    forbid_during_capture();
    Handles<Blas>::add(handle, std::make_shared<Blas>(Blas{current_device()}));
  });
}

cublasStatus_t cublasDestroy(cublasHandle_t handle) {
  return blas_call("cublasDestroy", handle, [&](const Blas& blas) {
    synchronize_device(blas.device);
    Handles<Blas>::remove(handle);
  });
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t streamId) {
  return blas_call("cublasSetStream", handle, [&](Blas& blas) {
    find_stream(streamId);
    blas = {.device = blas.device, .stream = streamId, .math = blas.math};
  });
}

cublasStatus_t cublasSetWorkspace(cublasHandle_t handle, void* workspace, size_t workspaceSizeInBytes) {
  return blas_call("cublasSetWorkspace", handle, [&](Blas& blas) {
    require(reinterpret_cast<uintptr_t>(workspace) % 256 == 0, CUBLAS_STATUS_INVALID_VALUE,
            "the workspace is not aligned to 256 bytes");
    if (workspaceSizeInBytes != 0) locate_on_device(workspace, workspaceSizeInBytes, blas.device, "the workspace");
    blas.workspace = workspace;
    blas.workspace_bytes = workspaceSizeInBytes;
  });
}

cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t mode) {
  return blas_call(__func__, handle, [&](Blas& blas) {
    const int kind = mode & ~CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION;
    require(kind >= 0 && kind <= CUBLAS_FP32_EMULATED_BF16X9_MATH, CUBLAS_STATUS_INVALID_VALUE, "no such mode");
    blas.math = mode;
  });
}

cublasStatus_t cublasGemmEx(cublasHandle_t handle, cublasOperation_t transa, cublasOperation_t transb, int m, int n,
                            int k, const void* alpha, const void* A, cudaDataType Atype, int lda, const void* B,
                            cudaDataType Btype, int ldb, const void* beta, void* C, cudaDataType Ctype, int ldc,
                            cublasComputeType_t computeType, cublasGemmAlgo_t /*algo*/) {
  return blas_call(__func__, handle, [&](const Blas& blas) {
    multiply("cublasGemmEx", blas, matrix(A, Atype, transa, m, k, lda), matrix(B, Btype, transb, k, n, ldb),
             matrix(C, Ctype, CUBLAS_OP_N, m, n, ldc), alpha, beta, computeType);
  });
}

cublasStatus_t cublasGemmStridedBatchedEx(cublasHandle_t handle, cublasOperation_t transa, cublasOperation_t transb,
                                          int m, int n, int k, const void* alpha, const void* A, cudaDataType Atype,
                                          int lda, long long strideA, const void* B, cudaDataType Btype, int ldb,
                                          long long strideB, const void* beta, void* C, cudaDataType Ctype, int ldc,
                                          long long strideC, int batchCount, cublasComputeType_t computeType,
                                          cublasGemmAlgo_t /*algo*/) {
  return blas_call(__func__, handle, [&](const Blas& blas) {
    multiply("cublasGemmStridedBatchedEx", blas, stacked(matrix(A, Atype, transa, m, k, lda), batchCount, strideA),
             stacked(matrix(B, Btype, transb, k, n, ldb), batchCount, strideB),
             stacked(matrix(C, Ctype, CUBLAS_OP_N, m, n, ldc), batchCount, strideC), alpha, beta, computeType);
  });
}

const char* cublasGetStatusString(cublasStatus_t status) {
  switch (status) {
    case CUBLAS_STATUS_SUCCESS: return "success";
    case CUBLAS_STATUS_NOT_INITIALIZED: return "the library was not initialized";
    case CUBLAS_STATUS_INVALID_VALUE: return "an unsupported value or parameter was passed to the function";
    case CUBLAS_STATUS_EXECUTION_FAILED: return "the function failed to launch on the GPU";
    case CUBLAS_STATUS_NOT_SUPPORTED: return "the requested functionality is not supported";
    default: return "<unknown>";
  }
}
