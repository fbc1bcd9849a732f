#include <cudnn.h>

#include <array>
#include <cmath>

#include "support.h"

namespace stand_in {
namespace {

using Four = std::array<int, 4>;
using Two = std::array<int, 2>;

constexpr float kOne = 1;
constexpr float kZero = 0;
constexpr size_t kWorkspaceBytes = 1 << 15;

struct Shape {
  Four x, w;
  Two padding{0, 0}, stride{1, 1}, dilation{1, 1};
  int groups = 1;
  bool flipped = false;
  bool channels_last = false;
  int gap = 0;  // Unused elements after each run of the innermost axis.
};

struct Layout {
  Layout() = default;
  Layout(const Four& d, bool channels_last, int gap) : dims(d) {
    const int run = (channels_last ? d[1] : d[3]) + gap;
    strides = channels_last ? Four{d[2] * d[3] * run, 1, d[3] * run, run} : Four{d[1] * d[2] * run, d[2] * run, run, 1};
  }
  int size() const { return dims[0] * strides[0]; }
  int at(int a, int b, int c, int d) const { return a * strides[0] + b * strides[1] + c * strides[2] + d * strides[3]; }

  template <typename Visit>
  void each(Visit visit) const {
    for (int i = 0; i < dims[0] * dims[1] * dims[2] * dims[3]; ++i) {
      visit(i / dims[3] / dims[2] / dims[1], i / dims[3] / dims[2] % dims[1], i / dims[3] % dims[2], i % dims[3]);
    }
  }

  Four dims{}, strides{};
};

cudnnTensorDescriptor_t tensor_of(const Layout& layout) {
  cudnnTensorDescriptor_t tensor = nullptr;
  EXPECT_OK(cudnnCreateTensorDescriptor(&tensor));
  EXPECT_OK(cudnnSetTensorNdDescriptor(tensor, CUDNN_DATA_FLOAT, 4, layout.dims.data(), layout.strides.data()));
  return tensor;
}

struct Problem {
  explicit Problem(const Shape& s) : x(s.x, s.channels_last, s.gap), w(s.w, s.channels_last, 0), x_desc(tensor_of(x)) {
    EXPECT_OK(cudnnCreate(&handle));
    EXPECT_OK(cudnnCreateFilterDescriptor(&w_desc));
    EXPECT_OK(cudnnSetFilter4dDescriptor(w_desc, CUDNN_DATA_FLOAT,
                                         s.channels_last ? CUDNN_TENSOR_NHWC : CUDNN_TENSOR_NCHW, s.w[0], s.w[1],
                                         s.w[2], s.w[3]));
    EXPECT_OK(cudnnCreateConvolutionDescriptor(&conv));
    EXPECT_OK(cudnnSetConvolution2dDescriptor(conv, s.padding[0], s.padding[1], s.stride[0], s.stride[1], s.dilation[0],
                                              s.dilation[1], s.flipped ? CUDNN_CONVOLUTION : CUDNN_CROSS_CORRELATION,
                                              CUDNN_DATA_FLOAT));
    EXPECT_OK(cudnnSetConvolutionGroupCount(conv, s.groups));
    Four dims{};
    EXPECT_OK(cudnnGetConvolution2dForwardOutputDim(conv, x_desc, w_desc, &dims[0], &dims[1], &dims[2], &dims[3]));
    y = Layout(dims, s.channels_last, s.gap);
    y_desc = tensor_of(y);
  }

  cudnnStatus_t forward(const float* in, const float* filter, float* out, int algorithm = 0,
                        size_t bytes = kWorkspaceBytes) const {
    return cudnnConvolutionForward(handle, &kOne, x_desc, in, w_desc, filter, conv,
                                   cudnnConvolutionFwdAlgo_t(algorithm), workspace, bytes, &kZero, y_desc, out);
  }

  Layout x, w, y;
  cudnnHandle_t handle = nullptr;
  cudnnTensorDescriptor_t x_desc = nullptr, y_desc = nullptr;
  cudnnFilterDescriptor_t w_desc = nullptr;
  cudnnConvolutionDescriptor_t conv = nullptr;
  float* workspace = upload(Floats(kWorkspaceBytes / 4));
};

TEST(Cudnn, MatchesAWorkedExample) {
  for (const bool flipped : {false, true}) {
    const Problem p({.x = {1, 1, 2, 3}, .w = {1, 1, 2, 2}, .flipped = flipped});
    float* y = device_array(2);
    EXPECT_OK(p.forward(upload({1, 2, 3, 4, 5, 6}), upload({1000, 100, 10, 1}), y));
    EXPECT_EQ(download(y, 2), (flipped ? Floats{5421, 6532} : Floats{1245, 2356}));
  }
}

Shape random_shape(std::mt19937& random) {
  const auto two = [&](int least, int most) { return Two{pick(random, least, most), pick(random, least, most)}; };
  const int groups = pick(random, 1, 3), inputs = pick(random, 1, 3);
  return {{pick(random, 1, 2), groups * inputs, pick(random, 5, 7), pick(random, 5, 7)},
          {groups * pick(random, 1, 3), inputs, pick(random, 1, 3), pick(random, 1, 3)},
          two(0, 2),
          two(1, 3),
          two(1, 2),
          groups,
          pick(random, 0, 1) == 1,
          pick(random, 0, 1) == 1,
          pick(random, 0, 2)};
}

TEST(Cudnn, AllPassesMatchTheDefinition) {
  std::mt19937 random(3);
  for (int trial = 0; trial < 80; ++trial) {
    const Shape s = random_shape(random);
    const Problem p(s);
    const Floats x = whole_numbers(random, p.x.size()), w = whole_numbers(random, p.w.size());
    const Floats y = whole_numbers(random, p.y.size());
    const float alpha = 2, beta = 1;
    Floats new_x = x, new_w = w, new_y = y;
    p.y.each([&](int n, int k, int row, int column) {
      p.w.each([&](int filter, int c, int r, int t) {
        const int i = row * s.stride[0] + (s.flipped ? s.w[2] - 1 - r : r) * s.dilation[0] - s.padding[0];
        const int j = column * s.stride[1] + (s.flipped ? s.w[3] - 1 - t : t) * s.dilation[1] - s.padding[1];
        if (filter != k || i < 0 || j < 0 || i >= s.x[2] || j >= s.x[3]) return;
        const int at_x = p.x.at(n, k / (s.w[0] / s.groups) * s.w[1] + c, i, j);
        const int at_w = p.w.at(k, c, r, t), at_y = p.y.at(n, k, row, column);
        new_y[at_y] += alpha * x[at_x] * w[at_w];
        new_x[at_x] += alpha * y[at_y] * w[at_w];
        new_w[at_w] += alpha * y[at_y] * x[at_x];
      });
    });
    float *out_x = upload(x), *out_w = upload(w), *out_y = upload(y);
    EXPECT_OK(cudnnConvolutionForward(p.handle, &alpha, p.x_desc, upload(x), p.w_desc, upload(w), p.conv,
                                      CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM, p.workspace, kWorkspaceBytes,
                                      &beta, p.y_desc, out_y));
    EXPECT_OK(cudnnConvolutionBackwardData(p.handle, &alpha, p.w_desc, upload(w), p.y_desc, upload(y), p.conv,
                                           CUDNN_CONVOLUTION_BWD_DATA_ALGO_1, p.workspace, kWorkspaceBytes, &beta,
                                           p.x_desc, out_x));
    EXPECT_OK(cudnnConvolutionBackwardFilter(p.handle, &alpha, p.x_desc, upload(x), p.y_desc, upload(y), p.conv,
                                             CUDNN_CONVOLUTION_BWD_FILTER_ALGO_1, p.workspace, kWorkspaceBytes, &beta,
                                             p.w_desc, out_w));
    EXPECT_EQ(download(out_y, y.size()), new_y) << "trial " << trial;
    EXPECT_EQ(download(out_x, x.size()), new_x) << "trial " << trial;
    EXPECT_EQ(download(out_w, w.size()), new_w) << "trial " << trial;
  }
}

TEST(Cudnn, RoundsToTf32UnlessTheMathIsFma) {
  const Problem p({.x = {1, 1, 1, 1}, .w = {1, 1, 1, 1}});
  float* y = device_array(1);
  EXPECT_OK(p.forward(upload({1.0001F}), upload({1}), y));
  EXPECT_EQ(download(y, 1), Floats{1});
  EXPECT_OK(cudnnSetConvolutionMathType(p.conv, CUDNN_FMA_MATH));
  EXPECT_OK(p.forward(upload({1.0001F}), upload({1}), y));
  EXPECT_EQ(download(y, 1), Floats{1.0001F});
}

TEST(Cudnn, EachEntryHoldsUnderItsOwnMathType) {
  const Problem p({.x = {1, 2, 4, 4}, .w = {2, 2, 3, 3}, .channels_last = true});
  const float *x = upload(Floats(32)), *w = upload(Floats(36));
  float* y = device_array(8);
  int count = 0, usable = 0;
  EXPECT_OK(cudnnGetConvolutionForwardAlgorithmMaxCount(p.handle, &count));
  std::vector<cudnnConvolutionFwdAlgoPerf_t> entries(count);
  EXPECT_OK(cudnnGetConvolutionForwardAlgorithm_v7(p.handle, p.x_desc, p.w_desc, p.conv, p.y_desc, count, &count,
                                                   entries.data()));
  for (const auto& entry : std::span(entries).first(count)) {
    EXPECT_OK(cudnnSetConvolutionMathType(p.conv, entry.mathType));
    EXPECT_EQ(p.forward(x, w, y, entry.algo, entry.memory), entry.status);
    usable += entry.status == CUDNN_STATUS_SUCCESS ? 1 : 0;
    if (entry.memory == 0) continue;
    EXPECT_EQ(p.forward(x, w, y, entry.algo, entry.memory - 1), CUDNN_STATUS_BAD_PARAM_SIZE_INSUFFICIENT);
  }
  EXPECT_EQ(usable, 3);
  EXPECT_GT(count, usable);
  EXPECT_TRUE(std::isnan(download(p.workspace, 1)[0]));
}

TEST(Cudnn, FindSpoilsItsOutputAndBreaksACapture) {
  const Problem p({.x = {1, 1, 8, 8}, .w = {1, 1, 1, 1}});
  const float *w = upload({1}), *dy = upload(Floats(64, 1));
  float* dx = upload(Floats(64));
  cudnnConvolutionBwdDataAlgoPerf_t best{};
  int count = 0;
  const auto find = [&] {
    return cudnnFindConvolutionBackwardDataAlgorithmEx(p.handle, p.w_desc, w, p.y_desc, dy, p.conv, p.x_desc, dx, 1,
                                                       &count, &best, p.workspace, kWorkspaceBytes);
  };
  EXPECT_OK(find());
  EXPECT_TRUE(std::isnan(download(dx, 1)[0]));

  ASSERT_EQ(best.determinism, CUDNN_NON_DETERMINISTIC);
  const auto run_best = [&] {
    EXPECT_OK(cudnnConvolutionBackwardData(p.handle, &kOne, p.w_desc, w, p.y_desc, dy, p.conv, best.algo, nullptr, 0,
                                           &kZero, p.x_desc, dx));
    return download(dx, 64);
  };
  EXPECT_NE(run_best(), run_best());

  cudaStream_t stream = make_stream();
  cudaGraph_t graph = nullptr;
  EXPECT_OK(cudnnSetStream(p.handle, stream));
  EXPECT_OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed));
  EXPECT_NE(find(), CUDNN_STATUS_SUCCESS);
  EXPECT_EQ(cudaStreamEndCapture(stream, &graph), cudaErrorStreamCaptureInvalidated);
  cudaGetLastError();
}

TEST(Cudnn, RefusesBadArgumentsAndSaysWhy) {
  const Problem p({.x = {1, 1, 2, 2}, .w = {1, 1, 1, 1}});
  EXPECT_EQ(p.forward(device_array(8) + 1, device_array(1), device_array(4)),
            CUDNN_STATUS_BAD_PARAM_MISALIGNED_POINTER);
  EXPECT_OK(cudnnSetTensor4dDescriptor(p.y_desc, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, 1, 1, 2, 1));
  EXPECT_EQ(p.forward(device_array(4), device_array(1), device_array(4)), CUDNN_STATUS_BAD_PARAM);
  std::array<char, 200> message{};
  cudnnGetLastErrorString(message.data(), message.size());
  EXPECT_NE(std::string(message.data()).find("the output's dimensions"), std::string::npos);
}

TEST(Cudnn, ChecksExtentsAndCanSupportNothing) {
  const auto forward = [](size_t inputs) {
    return Problem({.x = {1, 1, 2, 2}, .w = {1, 1, 1, 1}}).forward(device_array(inputs), upload({1}), device_array(4));
  };
  const auto unsupported = [&] {
    setenv("CONVOY_STAND_IN_NO_ALGORITHMS", "1", 1);
    EXPECT_EQ(forward(4), CUDNN_STATUS_NOT_SUPPORTED);
  };
  EXPECT_IN_CHILD([&] { EXPECT_NE(forward(3), CUDNN_STATUS_SUCCESS); }, "x or dx spans 16 bytes");
  EXPECT_IN_CHILD(unsupported, "");
}

}  // namespace
}  // namespace stand_in
