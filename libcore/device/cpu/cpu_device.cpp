#include "device/cpu/cpu_device.h"

#include <fmt/format.h>
#include <hwy/targets.h>

#include <atomic>

#include "base/error.h"
#include "base/os/machine.h"
#include "base/vector_clones.h"
#include "device/cpu/conv/algorithms.h"
#include "device/cpu/embedding.h"
#include "device/cpu/fused.h"
#include "device/cpu/in_floats.h"
#include "device/cpu/kernels.h"
#include "device/cpu/primitives.h"
#include "device/cpu/simd/loops.h"
#include "device/cpu/sparse/prefixes.h"
#include "device/cpu/threads.h"
#include "device/host_device.h"
#include "graph/parameters.h"

namespace convoy {
namespace {

std::atomic<bool> may_emulate_bf16 = false;

bool has_bf16() { return may_emulate_bf16 || cpu::has_bf16_instructions(); }

/// The ops whose kernels take only floats.
template <typename Op>
constexpr bool kTakesOnlyFloats =
    std::disjunction_v<std::is_same<Op, Flatten>, std::is_same<Op, Reshape>, std::is_same<Op, Transpose>,
                       std::is_same<Op, Pad>, std::is_same<Op, Constant>, std::is_same<Op, Softmax>>;

CONVOY_VECTOR_CLONES void add_rows(std::span<const RowAddition> additions, int64_t width, float* rows) {
  for (size_t at = 0; at < additions.size(); ++at) {
    const float* ahead = rows + additions[std::min(at + kRowsAhead, additions.size() - 1)].column * width;
    for (int64_t i = 0; i < width; i += kParameterAlignment) __builtin_prefetch(ahead + i, 1);
    float* __restrict row = rows + additions[at].column * width;
    const float* __restrict gradient = additions[at].gradient;
    const float factor = additions[at].factor;
    for (int64_t i = 0; i < width; ++i) row[i] += factor * gradient[i];
  }
}

class CpuDevice final : public HostDevice, SparseOps {
 public:
  explicit CpuDevice(bool is_bf16) : is_bf16_(is_bf16) {}

  std::string describe() const override {
    return fmt::format("cpu ({}{})", cpu_instruction_sets().front(), is_bf16_ ? ", bf16" : "");
  }

  void enter_worker(int threads) const override { cpu::prepare_threads(threads); }

  void run_on_threads(Range items, FunctionRef<void(int)> task) const override {
    cpu::parallel_for(items, kMaxElements, [&](Range own) { Device::run_on_threads(own, task); });
  }

  bool fuses() const override { return true; }

  bool has_narrow_activations() const override { return is_bf16_; }
  bool mixes_types() const override { return true; }
  void upload_activations(std::span<const float> source, void* destination) const override {
    cpu::convert(source.data(), std::ssize(source), {destination, is_bf16_});
  }
  void download_activations(const void* source, std::span<float> destination) const override {
    cpu::convert({source, is_bf16_}, std::ssize(destination), destination.data());
  }

  bool gains_by_bf16(const KernelSpec& spec) const override {
    if (is_bf16_ || !has_bf16()) return false;
    return is_any<Attention>(spec.op) || (width_of(spec.op) != nullptr && cpu::multiplies_in_bf16(spec));
  }

  std::unique_ptr<Kernel> make_kernel(const KernelSpec& spec) const override {
    if (spec.fusion.folded_norm) return cpu::with_folded_norm(make_kernel(cpu::without_folded_norm(spec)), spec);
    return std::visit(
        [&]<typename Op>(const Op& op) {
          const auto make = [&](const KernelSpec& own) { return cpu::make_kernel(op, own); };
          return kTakesOnlyFloats<Op> ? cpu::in_floats(typed(spec), make) : make(typed(spec));
        },
        spec.op);
  }

  KernelCut cut_of(const KernelSpec& spec) const override {
    if (std::holds_alternative<Embedding>(spec.op)) return cpu::cut_of_embedding(spec);
    return width_of(spec.op) != nullptr ? cpu::algorithm_for(typed(spec)).cut : KernelCut();
  }

  const SparseOps* sparse() const override { return this; }

  std::unique_ptr<SparsePrefixKernel> make_prefix(const SparsePrefix& prefix, bool trains) const override {
    return prefix.is_of_rows() ? cpu::make_row_prefix(prefix) : cpu::make_image_prefix(prefix, trains);
  }

  std::unique_ptr<Kernel> make_row_gradient(const SparsePrefix& prefix) const override {
    return cpu::make_row_gradient(prefix);
  }

  void add_to_rows(std::span<const RowAddition> additions, int64_t width, float* rows) const override {
    add_rows(additions, width, rows);
  }

  void update_row(const UpdateRule& rule, const UpdateArrays& row, const UpdateArrays& ahead,
                  int64_t width) const override {
    for (float* array : {ahead.weights, ahead.exp_avg, ahead.exp_avg_sq}) {
      for (int64_t i = 0; array != nullptr && i < width; i += kParameterAlignment) __builtin_prefetch(array + i, 1);
    }
    update(rule, row, {0, width});
  }

  double reduce(float* total, std::span<const float* const> others, Range slice) const override {
    return cpu::reduce_gradients(total, others, slice);
  }

  void add(const float* one, const float* other, int64_t count, float* sum) const override {
    if (other != nullptr) return cpu::combine(false, one, 1, other, 1, sum, count);
    if (sum != one) std::copy_n(one, count, sum);
  }

  void update(const UpdateRule& rule, const UpdateArrays& arrays, Range slice) const override {
    cpu::update_weights(rule, arrays, slice);
  }

  bool checked_update(const UpdateRule& rule, const UpdateArrays& arrays, Range slice) const override {
    return cpu::update_and_check(rule, arrays, slice);
  }

 private:
  KernelSpec typed(KernelSpec spec) const {
    spec.is_bf16 = is_bf16_;
    return spec;
  }

  bool is_bf16_;
};

}  // namespace

std::unique_ptr<Device> make_cpu_device(Precision precision) {
  if (precision == Precision::F16) {
    throw Error("the cpu device has no --precision f16",
                fmt::format("use --precision {}, or --device cuda", has_bf16() ? "bf16 or f32" : "f32"));
  }
  if (precision == Precision::Bf16 && !has_bf16()) {
    throw Error(fmt::format("the processor of {} has no bf16, which needs AVX512-BF16 or AMX", host_name()),
                "use --precision f32, or --device cuda");
  }
  return std::make_unique<CpuDevice>(precision == Precision::Bf16);
}

std::vector<std::string> cpu_instruction_sets() {
  std::vector<std::string> names;
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) names.emplace_back(hwy::TargetName(target));
  return names;
}

void use_cpu_instruction_set(const std::string& name) {
  hwy::SetSupportedTargetsForTest(0);
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    if (name == hwy::TargetName(target)) hwy::SetSupportedTargetsForTest(target);
  }
}

bool allow_emulated_cpu_bf16(bool allowed) {
  may_emulate_bf16 = false;
  use_cpu_instruction_set("");
  if (!allowed || has_bf16()) return has_bf16();
  use_cpu_instruction_set("AVX2");
  return may_emulate_bf16 = cpu_instruction_sets().front() == "AVX2";
}

}  // namespace convoy
