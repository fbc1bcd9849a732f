#include "stand_in/cudnn_descriptors.h"

#include <algorithm>

namespace stand_in {
namespace {

struct TensorDescriptor {
  static constexpr const char* kKind = "tensor descriptor";
  Operand layout;
  int rank = 0;  // The layout is set only for 4.
};

struct FilterDescriptor {
  static constexpr const char* kKind = "filter descriptor";
  TensorDescriptor tensor;
  bool channels_last = false;
};

template <typename Body>
cudnnStatus_t descriptor_call(const char* call, Body body) {
  return answer(call, CUDNN_STATUS_BAD_PARAM, body);
}

template <typename Descriptor>
Descriptor& descriptor(const void* handle) {
  require(handle != nullptr, CUDNN_STATUS_BAD_PARAM_NULL_POINTER, "a descriptor is null");
  return *Handles<Descriptor>::get(handle);
}

template <typename Descriptor, typename Handle>
cudnnStatus_t create_descriptor(const char* call, Handle* out) {
  return descriptor_call(call, [&] { Handles<Descriptor>::add(out, std::make_shared<Descriptor>()); });
}

template <typename Descriptor>
cudnnStatus_t destroy_descriptor(const char* call, const void* handle) {
  return descriptor_call(call, [&] {
    if (handle != nullptr) Handles<Descriptor>::remove(handle);
  });
}

Number dnn_number(cudnnDataType_t type) {
  switch (type) {
    case CUDNN_DATA_HALF: return Number::kF16;
    case CUDNN_DATA_BFLOAT16: return Number::kBf16;
    case CUDNN_DATA_FLOAT: return Number::kF32;
    case CUDNN_DATA_DOUBLE: return Number::kF64;
    default: throw Refusal<cudnnStatus_t>{CUDNN_STATUS_NOT_SUPPORTED, "the stand-in has only floating types"};
  }
}

void require_positive(const int* values, int rank) {
  require(rank >= 3 && values != nullptr, CUDNN_STATUS_BAD_PARAM, "fewer than three dimensions");
  require(rank <= CUDNN_DIM_MAX, CUDNN_STATUS_NOT_SUPPORTED, "too many dimensions");
  require(*std::min_element(values, values + rank) > 0, CUDNN_STATUS_BAD_PARAM, "a size or stride is not positive");
}

TensorDescriptor strided_tensor(cudnnDataType_t type, int rank, const int* dims, const int* strides) {
  require_positive(dims, rank);
  require_positive(strides, rank);
  double span = 1;
  for (int axis = 0; axis < rank; ++axis) span += (dims[axis] - 1.0) * strides[axis];
  require(span <= INT32_MAX, CUDNN_STATUS_NOT_SUPPORTED, "the tensor spans 2^31 elements or more");
  TensorDescriptor tensor{{.type = dnn_number(type)}, rank};
  if (rank == 4) {
    std::copy_n(dims, 4, tensor.layout.dims.begin());
    std::copy_n(strides, 4, tensor.layout.strides.begin());
  }
  return tensor;
}

TensorDescriptor packed_tensor(cudnnDataType_t type, cudnnTensorFormat_t format, int rank, const int* dims) {
  require_positive(dims, rank);
  require(format == CUDNN_TENSOR_NCHW || format == CUDNN_TENSOR_NHWC, CUDNN_STATUS_BAD_PARAM, "no such format");
  std::array<int, CUDNN_DIM_MAX> strides{};
  int64_t step = 1;
  const auto place = [&](int axis) {
    strides[axis] = static_cast<int>(step);
    step *= dims[axis];
    require(step <= INT32_MAX, CUDNN_STATUS_NOT_SUPPORTED, "the tensor has 2^31 elements or more");
  };
  if (format == CUDNN_TENSOR_NHWC) place(1);
  for (int axis = rank - 1; axis >= 2; --axis) place(axis);
  if (format == CUDNN_TENSOR_NCHW) place(1);
  place(0);
  return strided_tensor(type, rank, dims, strides.data());
}

const Operand& layout_of(const TensorDescriptor& tensor) {
  require(tensor.rank == 4, CUDNN_STATUS_BAD_PARAM, "a descriptor is not set, or not to four dimensions");
  return tensor.layout;
}

std::array<int64_t, 4> output_dims(const Operand& x, const Operand& w, const ConvolutionDescriptor& how) {
  require(how.stride[0] > 0, CUDNN_STATUS_BAD_PARAM, "the convolution descriptor is not set");
  require(x.dims[1] == w.dims[1] * how.groups && w.dims[0] % how.groups == 0, CUDNN_STATUS_BAD_PARAM,
          "the channels of the input and the filter do not fit the group count");
  std::array<int64_t, 4> dims{x.dims[0], w.dims[0]};
  for (int axis = 0; axis < 2; ++axis) {
    const int64_t window = (w.dims[axis + 2] - 1) * how.dilation[axis] + 1;
    const int64_t room = x.dims[axis + 2] + int64_t{2} * how.padding[axis] - window;
    require(room >= 0, CUDNN_STATUS_BAD_PARAM, "the filter is larger than the padded input");
    dims[axis + 2] = 1 + room / how.stride[axis];
  }
  return dims;
}

}  // namespace

Convolution describe(Pass pass, cudnnTensorDescriptor_t x, cudnnFilterDescriptor_t w, cudnnConvolutionDescriptor_t how,
                     cudnnTensorDescriptor_t y) {
  const auto& filter = descriptor<FilterDescriptor>(w);
  const Convolution conv{pass,
                         layout_of(descriptor<TensorDescriptor>(x)),
                         layout_of(filter.tensor),
                         layout_of(descriptor<TensorDescriptor>(y)),
                         filter.channels_last,
                         descriptor<ConvolutionDescriptor>(how)};
  require(conv.x.type == conv.w.type && conv.x.type == conv.y.type, CUDNN_STATUS_BAD_PARAM, "the data types differ");
  require(conv.y.dims == output_dims(conv.x, conv.w, conv.how), CUDNN_STATUS_BAD_PARAM,
          "the output's dimensions are not those of this convolution");
  return conv;
}

}  // namespace stand_in

using namespace stand_in;

cudnnStatus_t cudnnCreateTensorDescriptor(cudnnTensorDescriptor_t* tensorDesc) {
  return create_descriptor<TensorDescriptor>(__func__, tensorDesc);
}

cudnnStatus_t cudnnCreateFilterDescriptor(cudnnFilterDescriptor_t* filterDesc) {
  return create_descriptor<FilterDescriptor>(__func__, filterDesc);
}

cudnnStatus_t cudnnCreateConvolutionDescriptor(cudnnConvolutionDescriptor_t* convDesc) {
  return create_descriptor<ConvolutionDescriptor>(__func__, convDesc);
}

cudnnStatus_t cudnnDestroyTensorDescriptor(cudnnTensorDescriptor_t tensorDesc) {
  return destroy_descriptor<TensorDescriptor>(__func__, tensorDesc);
}

cudnnStatus_t cudnnDestroyFilterDescriptor(cudnnFilterDescriptor_t filterDesc) {
  return destroy_descriptor<FilterDescriptor>(__func__, filterDesc);
}

cudnnStatus_t cudnnDestroyConvolutionDescriptor(cudnnConvolutionDescriptor_t convDesc) {
  return destroy_descriptor<ConvolutionDescriptor>(__func__, convDesc);
}

cudnnStatus_t cudnnSetTensor4dDescriptor(cudnnTensorDescriptor_t tensorDesc, cudnnTensorFormat_t format,
                                         cudnnDataType_t dataType, int n, int c, int h, int w) {
  return descriptor_call(__func__, [&] {
    descriptor<TensorDescriptor>(tensorDesc) = packed_tensor(dataType, format, 4, std::array{n, c, h, w}.data());
  });
}

cudnnStatus_t cudnnSetTensor4dDescriptorEx(cudnnTensorDescriptor_t tensorDesc, cudnnDataType_t dataType, int n, int c,
                                           int h, int w, int nStride, int cStride, int hStride, int wStride) {
  return descriptor_call(__func__, [&] {
    const std::array strides{nStride, cStride, hStride, wStride};
    descriptor<TensorDescriptor>(tensorDesc) =
        strided_tensor(dataType, 4, std::array{n, c, h, w}.data(), strides.data());
  });
}

cudnnStatus_t cudnnSetTensorNdDescriptor(cudnnTensorDescriptor_t tensorDesc, cudnnDataType_t dataType, int nbDims,
                                         const int dimA[], const int strideA[]) {
  return descriptor_call(
      __func__, [&] { descriptor<TensorDescriptor>(tensorDesc) = strided_tensor(dataType, nbDims, dimA, strideA); });
}

cudnnStatus_t cudnnSetFilter4dDescriptor(cudnnFilterDescriptor_t filterDesc, cudnnDataType_t dataType,
                                         cudnnTensorFormat_t format, int k, int c, int h, int w) {
  return descriptor_call(__func__, [&] {
    descriptor<FilterDescriptor>(filterDesc) = {packed_tensor(dataType, format, 4, std::array{k, c, h, w}.data()),
                                                format == CUDNN_TENSOR_NHWC};
  });
}

cudnnStatus_t cudnnSetFilterNdDescriptor(cudnnFilterDescriptor_t filterDesc, cudnnDataType_t dataType,
                                         cudnnTensorFormat_t format, int nbDims, const int filterDimA[]) {
  return descriptor_call(__func__, [&] {
    descriptor<FilterDescriptor>(filterDesc) = {packed_tensor(dataType, format, nbDims, filterDimA),
                                                format == CUDNN_TENSOR_NHWC};
  });
}

cudnnStatus_t cudnnSetConvolution2dDescriptor(cudnnConvolutionDescriptor_t convDesc, int pad_h, int pad_w, int u, int v,
                                              int dilation_h, int dilation_w, cudnnConvolutionMode_t mode,
                                              cudnnDataType_t computeType) {
  return descriptor_call(__func__, [&] {
    require(std::min(pad_h, pad_w) >= 0 && std::min({u, v, dilation_h, dilation_w}) > 0, CUDNN_STATUS_BAD_PARAM,
            "a padding is negative, or a stride or dilation is not positive");
    auto& how = descriptor<ConvolutionDescriptor>(convDesc);
    how = {{pad_h, pad_w}, {u, v},  {dilation_h, dilation_w}, mode == CUDNN_CONVOLUTION, dnn_number(computeType),
           how.groups,     how.math};
  });
}

cudnnStatus_t cudnnSetConvolutionGroupCount(cudnnConvolutionDescriptor_t convDesc, int groupCount) {
  return descriptor_call(__func__, [&] {
    require(groupCount > 0, CUDNN_STATUS_BAD_PARAM, "the group count is not positive");
    descriptor<ConvolutionDescriptor>(convDesc).groups = groupCount;
  });
}

cudnnStatus_t cudnnSetConvolutionMathType(cudnnConvolutionDescriptor_t convDesc, cudnnMathType_t mathType) {
  return descriptor_call(__func__, [&] { descriptor<ConvolutionDescriptor>(convDesc).math = mathType; });
}

cudnnStatus_t cudnnGetConvolution2dForwardOutputDim(cudnnConvolutionDescriptor_t convDesc,
                                                    cudnnTensorDescriptor_t inputTensorDesc,
                                                    cudnnFilterDescriptor_t filterDesc, int* n, int* c, int* h,
                                                    int* w) {
  return descriptor_call(__func__, [&] {
    const auto dims = output_dims(layout_of(descriptor<TensorDescriptor>(inputTensorDesc)),
                                  layout_of(descriptor<FilterDescriptor>(filterDesc).tensor),
                                  descriptor<ConvolutionDescriptor>(convDesc));
    const std::array results{n, c, h, w};
    for (int axis = 0; axis < 4; ++axis) {
      require(results[axis] != nullptr, CUDNN_STATUS_BAD_PARAM_NULL_POINTER, "the place for a result is null");
      *results[axis] = static_cast<int>(dims[axis]);
    }
  });
}
