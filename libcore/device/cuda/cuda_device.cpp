#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <vector>

#include "base/os/module.h"
#include "base/text.h"
#include "device/accelerator.h"
#include "device/cuda/check.h"
#include "device/cuda/extent.h"
#include "device/cuda/flat_arrays.h"
#include "device/cuda/gpu_choice.h"
#include "device/cuda/queues.h"

namespace convoy::cuda {
namespace {

// Floats pass through a buffer of this size on their way to and from 16-bit activations.
constexpr int64_t kConvertedAtOnce = int64_t{1} << 22;

class CudaDevice final : public Accelerator {
 public:
  explicit CudaDevice(const DeviceRequest& request)
      : gpu_(take_gpu(request)),
        context_{queues_[Queue::Compute], request.precision, request.is_deterministic, gpu_.compute_capability},
        step_kernels_(make_step_kernels(context_)),
        partials_(allocate(StepKernels::kMostPartials * int64_t{sizeof(double)})),
        converted_(allocate(has_narrow_activations() ? 4 * kConvertedAtOnce : 0)) {
    // Only a launch shows whether this build has code for the GPU, and --device auto must know while it can choose.
    add_array(context_, partials_.floats(), partials_.floats(), 1);
    finish();
  }
  ~CudaDevice() override { drain(); }
  CudaDevice(const CudaDevice&) = delete;
  CudaDevice& operator=(const CudaDevice&) = delete;

  std::string describe() const override {
    return fmt::format("cuda ({}{})", gpu_.name,
                       has_narrow_activations() ? fmt::format(", {}", kPrecisionNames.name(context_.precision)) : "");
  }

  void enter_worker(int /*threads*/) const override { check(cudaSetDevice(gpu_.index), "open a GPU"); }

  DeviceBuffer allocate(int64_t bytes) const override {
    DeviceBuffer buffer = cuda::allocate(context_, bytes);
    finish();  // any queue may use it next
    return buffer;
  }

  void clear(std::span<float> values) const override {
    if (!values.empty()) check(cudaMemsetAsync(values.data(), 0, values.size_bytes(), context_.stream), "clear memory");
  }

  void upload(std::span<const float> source, float* destination) const override {
    copy_in(Queue::Compute, source.data(), destination, static_cast<int64_t>(source.size_bytes()));
    finish();
  }

  void download(const float* source, std::span<float> destination) const override {
    copy_out(Queue::Compute, source, destination.data(), static_cast<int64_t>(destination.size_bytes()));
    finish();
  }

  bool has_narrow_activations() const override { return context_.precision != Precision::F32; }

  void upload_activations(std::span<const float> source, void* activations) const override {
    auto* destination = static_cast<float*>(activations);
    if (!has_narrow_activations()) return upload(source, destination);
    for (int64_t first = 0; first < std::ssize(source); first += kConvertedAtOnce) {
      const int64_t count = std::min(kConvertedAtOnce, std::ssize(source) - first);
      upload(source.subspan(first, count), converted_.floats());
      narrow_array(context_, converted_.floats(), destination + first / 2, count);
    }
  }

  void download_activations(const void* activations, std::span<float> destination) const override {
    const auto* source = static_cast<const float*>(activations);
    if (!has_narrow_activations()) return download(source, destination);
    for (int64_t first = 0; first < std::ssize(destination); first += kConvertedAtOnce) {
      const int64_t count = std::min(kConvertedAtOnce, std::ssize(destination) - first);
      widen_array(context_, source + first / 2, converted_.floats(), count);
      download(converted_.floats(), destination.subspan(first, count));
    }
  }

  std::unique_ptr<Kernel> make_kernel(const KernelSpec& spec) const override {
    const int64_t sample_values = std::max(element_count(spec.input), element_count(spec.output()));
    narrow_count(most_samples(spec) * sample_values);
    return std::visit([&](const auto& op) { return cuda::make_kernel(op, spec, context_); }, spec.op);
  }

  double reduce(float* total, std::span<const float* const> others, Range slice) const override {
    for (const float* other : others) add_array(context_, total + slice.begin, other + slice.begin, slice.size());
    auto* partials = reinterpret_cast<double*>(partials_.bytes());
    std::vector<double> sums(sum_squares(context_, total + slice.begin, slice.size(), partials));
    copy_out(Queue::Compute, partials, sums.data(), std::ssize(sums) * int64_t{sizeof(double)});
    finish();
    return std::accumulate(sums.begin(), sums.end(), 0.0);
  }

  void update(const UpdateRule& rule, const UpdateArrays& arrays, Range slice) const override {
    UpdateArrays moved = arrays.from(slice.begin, slice.begin);
    if (!rule.needs_exp_avg()) moved.exp_avg = nullptr;
    if (!rule.needs_exp_avg_sq()) moved.exp_avg_sq = nullptr;
    update_array(context_, factors_of(rule), moved, slice.size());
  }

  std::string unique_id() const override { return gpu_.unique_id; }

  int64_t free_bytes() const override {
    size_t free = 0;
    size_t total = 0;
    check(cudaMemGetInfo(&free, &total), "count its memory");
    return static_cast<int64_t>(free);
  }

  DeviceBuffer allocate_pinned(int64_t bytes) const override {
    if (bytes == 0) return {};
    void* memory = nullptr;
    check(cudaMallocHost(&memory, bytes), fmt::format("pin {} of the host's memory", bytes_text(bytes)).c_str());
    return {static_cast<std::byte*>(memory), [](std::byte* pinned) { cudaFreeHost(pinned); }};
  }

  void copy_in(Queue queue, const void* pinned, void* destination, int64_t bytes) const override {
    if (bytes > 0)
      check(cudaMemcpyAsync(destination, pinned, bytes, cudaMemcpyHostToDevice, queues_[queue]), "copy in");
  }

  void copy_out(Queue queue, const void* source, void* pinned, int64_t bytes) const override {
    if (bytes > 0) check(cudaMemcpyAsync(pinned, source, bytes, cudaMemcpyDeviceToHost, queues_[queue]), "copy out");
  }

  std::unique_ptr<DeviceEvent> make_event() const override { return queues_.make_event(); }
  std::unique_ptr<CapturedGraph> record(FunctionRef<void()> work) const override { return queues_.record(work); }
  void drain() const noexcept override { queues_.drain(); }
  void* native(Queue queue) const override { return queues_[queue]; }
  const StepKernels& step_kernels() const override { return *step_kernels_; }

 private:
  void finish() const { check(cudaStreamSynchronize(context_.stream), "finish its work"); }

  Gpu gpu_;
  Queues queues_;
  Context context_;
  std::unique_ptr<StepKernels> step_kernels_;
  DeviceBuffer partials_;
  DeviceBuffer converted_;
};

}  // namespace

DeviceBuffer allocate(const Context& context, int64_t bytes) {
  if (bytes == 0) return {};
  void* memory = nullptr;
  const cudaError_t status = cudaMalloc(&memory, bytes);
  if (status != cudaSuccess) check(status, fmt::format("allocate {} of the GPU's memory", bytes_text(bytes)).c_str());
  DeviceBuffer buffer(static_cast<std::byte*>(memory), [](std::byte* allocated) { cudaFree(allocated); });
  check(cudaMemsetAsync(memory, 0, bytes, context.stream), "clear memory");
  return buffer;
}

DeviceBuffer copy_to_device(const Context& context, std::span<const std::byte> values) {
  if (values.empty()) return {};
  DeviceBuffer copy = allocate(context, std::ssize(values));
  check(cudaMemcpyAsync(copy.bytes(), values.data(), values.size(), cudaMemcpyHostToDevice, context.stream), "copy in");
  check(cudaStreamSynchronize(context.stream), "copy in");
  return copy;
}

}  // namespace convoy::cuda

CONVOY_MODULE_ENTRY convoy::Accelerator* convoy_open_cuda(const convoy::DeviceRequest& request) {
  return new convoy::cuda::CudaDevice(request);
}
