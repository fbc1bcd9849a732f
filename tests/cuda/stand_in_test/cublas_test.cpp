#include <cublas_v2.h>

#include <cmath>

#include "support.h"

namespace stand_in {
namespace {

class Cublas : public testing::Test {
 protected:
  void SetUp() override { EXPECT_OK(cublasCreate(&handle)); }
  void TearDown() override { EXPECT_OK(cublasDestroy(handle)); }

  /// The product of two matrices of one element.
  cublasStatus_t multiply(const void* a, const void* b, void* c, cudaDataType in = CUDA_R_32F,
                          cudaDataType out = CUDA_R_32F, cublasComputeType_t compute = CUBLAS_COMPUTE_32F) {
    const float one = 1, zero = 0;
    return cublasGemmEx(handle, CUBLAS_OP_N, CUBLAS_OP_N, 1, 1, 1, &one, a, in, 1, b, in, 1, &zero, c, out, 1, compute,
                        CUBLAS_GEMM_DEFAULT);
  }

  cublasHandle_t handle = nullptr;
};

TEST_F(Cublas, MatchesTheDefinitionForAnyTransposeAndLeadingDimension) {
  std::mt19937 random(2);
  for (int trial = 0; trial < 100; ++trial) {
    const int m = pick(random, 1, 6), n = pick(random, 1, 6), k = pick(random, 0, 6);
    const bool turn_a = trial % 2 != 0, turn_b = trial / 2 % 2 != 0;
    const int lda = std::max(1, (turn_a ? k : m) + pick(random, 0, 2));
    const int ldb = std::max(1, (turn_b ? n : k) + pick(random, 0, 2));
    const int ldc = m + pick(random, 0, 2);
    const auto alpha = static_cast<float>(pick(random, -2, 2)), beta = static_cast<float>(pick(random, -1, 1));
    const Floats a = whole_numbers(random, 48), b = whole_numbers(random, 48);
    Floats c = whole_numbers(random, 48);
    float* result = upload(c);
    EXPECT_OK(cublasGemmEx(handle, turn_a ? CUBLAS_OP_T : CUBLAS_OP_N, turn_b ? CUBLAS_OP_T : CUBLAS_OP_N, m, n, k,
                           &alpha, upload(a), CUDA_R_32F, lda, upload(b), CUDA_R_32F, ldb, &beta, result, CUDA_R_32F,
                           ldc, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT));
    for (int i = 0; i < m; ++i) {
      for (int j = 0; j < n; ++j) {
        float sum = 0;
        for (int l = 0; l < k; ++l)
          sum += a[turn_a ? l + i * lda : i + l * lda] * b[turn_b ? j + l * ldb : l + j * ldb];
        c[i + j * ldc] = alpha * sum + beta * c[i + j * ldc];
      }
    }
    EXPECT_EQ(download(result, 48), c) << "trial " << trial;
  }
}

TEST_F(Cublas, MultipliesEachMatrixOfAStridedBatch) {
  const float one = 1;
  const auto rows_times_columns = [&](float* c, int64_t stride) {
    return cublasGemmStridedBatchedEx(handle, CUBLAS_OP_N, CUBLAS_OP_N, 1, 1, 2, &one, upload({1, 2, 9, 3, 4}),
                                      CUDA_R_32F, 1, 3, upload({5, 6, 7, 8}), CUDA_R_32F, 2, 2, &one, c, CUDA_R_32F, 1,
                                      stride, 2, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
  };
  float* result = upload({100, 200, 300});
  EXPECT_OK(rows_times_columns(result, 2));
  EXPECT_EQ(download(result, 3), (Floats{117, 200, 353}));
  EXPECT_IN_CHILD([&] { EXPECT_EQ(rows_times_columns(upload({0}), 0), CUBLAS_STATUS_EXECUTION_FAILED); },
                  "the matrices of C overlap");
}

TEST_F(Cublas, RefusesAShortLeadingDimension) {
  const float one = 1;
  EXPECT_EQ(
      cublasGemmEx(handle, CUBLAS_OP_T, CUBLAS_OP_N, 2, 2, 3, &one, device_array(9), CUDA_R_32F, 2, device_array(9),
                   CUDA_R_32F, 3, &one, device_array(9), CUDA_R_32F, 2, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT),
      CUBLAS_STATUS_INVALID_VALUE);
}

TEST_F(Cublas, TakesOnlyTheDocumentedTypes) {
  auto* bits = upload<uint16_t>({0x4040});  // 3 as bf16, and 2.125 as f16.
  auto* narrow = device_array<uint16_t>(1);
  float* wide = device_array(1);
  EXPECT_OK(multiply(bits, bits, narrow, CUDA_R_16BF, CUDA_R_16BF));
  EXPECT_EQ(download(narrow, 1)[0], 0x4110);
  EXPECT_OK(multiply(bits, bits, wide, CUDA_R_16F, CUDA_R_32F));
  EXPECT_EQ(download(wide, 1), Floats{2.125F * 2.125F});
  EXPECT_EQ(multiply(wide, wide, narrow, CUDA_R_32F, CUDA_R_16F), CUBLAS_STATUS_NOT_SUPPORTED);
  EXPECT_EQ(multiply(bits, bits, narrow, CUDA_R_16BF, CUDA_R_16F), CUBLAS_STATUS_NOT_SUPPORTED);
  EXPECT_EQ(multiply(bits, bits, wide, CUDA_R_16BF, CUDA_R_32F, CUBLAS_COMPUTE_32F_FAST_TF32),
            CUBLAS_STATUS_NOT_SUPPORTED);
}

TEST_F(Cublas, RoundsToTf32OnlyWhenAsked) {
  const float *fine = upload({1.0001F}), *one = upload({1});
  float* product = device_array(1);
  EXPECT_OK(multiply(fine, one, product));
  EXPECT_EQ(download(product, 1), Floats{1.0001F});
  EXPECT_OK(cublasSetMathMode(handle, CUBLAS_TF32_TENSOR_OP_MATH));
  EXPECT_OK(multiply(fine, one, product));
  EXPECT_EQ(download(product, 1), Floats{1});
}

TEST_F(Cublas, UsesTheWorkspaceUntilAStreamIsSet) {
  const float* one = upload({1});
  for (const bool reset : {false, true}) {
    float* workspace = upload(Floats(128));
    EXPECT_EQ(cublasSetWorkspace(handle, workspace + 4, 256), CUBLAS_STATUS_INVALID_VALUE);
    EXPECT_OK(cublasSetWorkspace(handle, workspace, 512));
    if (reset) cublasSetStream(handle, nullptr);
    EXPECT_OK(multiply(one, one, device_array(1)));
    EXPECT_EQ(std::isnan(download(workspace, 1)[0]), !reset);
  }
}

TEST_F(Cublas, RefusesHostMatrices) {
  EXPECT_IN_CHILD(
      [&] { EXPECT_EQ(multiply(upload({1}), Floats(1).data(), upload({1})), CUBLAS_STATUS_EXECUTION_FAILED); },
      "cublasGemmEx: B is in host memory");
}

}  // namespace
}  // namespace stand_in
