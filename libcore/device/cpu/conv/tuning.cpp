#include "device/cpu/conv/tuning.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <oneapi/dnnl/dnnl.h>

#include <algorithm>
#include <fstream>
#include <mutex>

#include "base/io/choice_cache.h"
#include "base/stopwatch.h"
#include "base/version.h"
#include "device/cpu/cpu_device.h"
#include "device/cpu/threads.h"

namespace convoy::cpu {
namespace {

constexpr int64_t kLeastTimedProducts = 1'000'000;
constexpr int64_t kMostTimedValues = int64_t{1} << 26;
constexpr int kMostTimings = 8;
constexpr double kEnoughSeconds = 0.01;
constexpr double kClearGain = 1.05;
// One gradient in this many is not zero: one in four passes a 2x2 max-pool, and a ReLU stops some of those.
constexpr uint32_t kSparseShare = 6;

/// Dummy tensors on which to time any kernel of a spec.
class Rehearsal {
 public:
  explicit Rehearsal(const KernelSpec& spec) : device_(make_cpu_device(Precision::F32)) {
    args_.samples = most_samples(spec);
    const Signature signature = signature_of(spec.op, spec.pass, spec.fusion);
    for (const auto* roles : {&signature.reads, &signature.writes}) {
      for (const Role role : *roles) {
        const bool is_shared = is_parameter(role) || is_parameter_gradient(role);
        const int64_t size = value_count(spec.op, spec.input, role, spec.other) * (is_shared ? 1 : args_.samples);
        float* values = tensors_.emplace_back(device_->allocate(4 * size)).floats();
        std::fill_n(values, size, 0.5F);
        for (int64_t i = 0; i < size && role == Role::OutputGradient && spec.sparse_gradient; ++i)
          values[i] = RandomKey().bits32(static_cast<uint32_t>(i)) % kSparseShare == 0 ? 0.5F : 0.0F;
        args_.bind(role, values);
      }
    }
  }

  /// The shortest time of a few calls, after one call that only warms the memory.
  double seconds_of(Kernel& kernel) {
    const DeviceBuffer scratch = device_->allocate(kernel.scratch_bytes());
    const DeviceBuffer packed = device_->allocate(kernel.packed_bytes());
    args_.scratch = scratch.bytes();
    args_.packed = packed.bytes();
    for (int64_t part = 0; kernel.packed_bytes() > 0 && part < kernel.packed_parts(); ++part)
      kernel.pack(args_, part, packed.bytes());
    kernel.run(args_);
    double best = INFINITY;
    const Stopwatch all;
    for (int timing = 0; timing < kMostTimings && (timing < 2 || all.seconds() < kEnoughSeconds); ++timing) {
      const Stopwatch one;
      kernel.run(args_);
      best = std::min(best, one.seconds());
    }
    return best;
  }

 private:
  std::unique_ptr<Device> device_;
  std::vector<DeviceBuffer> tensors_;
  KernelArgs args_;
};

bool is_worth_timing(const KernelSpec& spec) {
  const int64_t samples = most_samples(spec);
  const int64_t values = samples * (element_count(spec.input) + element_count(spec.output()));
  return values + value_count(spec.op, spec.input, Role::Weight) <= kMostTimedValues &&
         samples * multiply_adds(spec.op, spec.input) >= kLeastTimedProducts;
}

std::string_view time_each(std::span<const Algorithm> algorithms, const KernelSpec& spec) {
  Rehearsal rehearsal(spec);
  std::string_view fastest;
  double best = INFINITY;
  for (const Algorithm& algorithm : algorithms) {
    const double seconds = rehearsal.seconds_of(*algorithm.make(spec));
    if (seconds * kClearGain >= best) continue;
    best = seconds;
    fastest = algorithm.name;
  }
  return fastest;
}

/// Identifies the processor. A virtual machine's model name may be as vague as "AMD EPYC", so the family and model
/// numbers are included.
std::string processor_type() {
  std::ifstream info("/proc/cpuinfo");
  std::string type;
  for (std::string line; std::getline(info, line) && !line.empty();) {
    if (line.starts_with("model") || line.starts_with("cpu family") || line.starts_with("CPU part")) type += line;
  }
  return type;
}

ChoiceCache open_cache() {
  const dnnl_version_t& onednn = *dnnl_version();
  return ChoiceCache("kernels", fmt::format("convoy {}, oneDNN {}.{}.{}, {}, {}", version(), onednn.major, onednn.minor,
                                            onednn.patch, processor_type(), cpu_instruction_sets().front()));
}

}  // namespace

const Algorithm& fastest_of(std::span<const Algorithm> algorithms, const KernelSpec& spec) {
  if (algorithms.size() == 1 || !is_worth_timing(spec)) return algorithms[0];
  std::vector<std::string_view> names(algorithms.size());
  std::ranges::transform(algorithms, names.begin(), &Algorithm::name);
  const std::string question =
      fmt::format("{} of {}{}, {} to {}, {} samples, {} threads: {}", kPassNames.name(spec.pass), describe(spec.op),
                  spec.fusion.describe(), shape_text(spec.input), shape_text(spec.output()), most_samples(spec),
                  thread_count(), fmt::join(names, " or "));

  // The other workers wait for the answer, so they neither disturb the timing nor choose otherwise.
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  static ChoiceCache cache = open_cache();
  const std::string answer = cache.answer(question, [&] { return std::string(time_each(algorithms, spec)); });
  const auto chosen = std::ranges::find(algorithms, answer, &Algorithm::name);
  return chosen == algorithms.end() ? algorithms[0] : *chosen;
}

}  // namespace convoy::cpu
