#include "device/cuda/dnn.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/text.h"
#include "device/cuda/check.h"
#include "device/cuda/linear_parts.h"

namespace convoy::cuda {

struct Dnn {
  std::unique_ptr<cudnnContext, DnnDeleter<cudnnDestroy>> handle;
  std::map<ConvShape, ConvAlgorithm> chosen;
};

namespace {

constexpr int64_t kLargestWorkspace = int64_t{1} << 30;

/// Limits a workspace to a small share of memory, since the activations have yet to be allocated. A deterministic
/// choice goes by total memory, so that it does not depend on what else is using the GPU.
int64_t workspace_limit(const Context& context) {
  size_t free = 0;
  size_t total = 0;
  check(cudaMemGetInfo(&free, &total), "count its memory");
  return std::min(kLargestWorkspace, static_cast<int64_t>(context.is_deterministic ? total / 16 : free / 8));
}

/// Zeros to try algorithms on.
class TrialTensors {
 public:
  TrialTensors(const Context& context, const ConvShape& shape)
      : input_(allocate(context, shape.input_values() * value_bytes(context.precision))),
        filter_(allocate(context, shape.filter_values() * value_bytes(context.precision))),
        output_(allocate(context, shape.output_values() * value_bytes(context.precision))) {}

  ConvTensors pointers() const { return {input_.bytes(), filter_.bytes(), output_.bytes()}; }

 private:
  DeviceBuffer input_;
  DeviceBuffer filter_;
  DeviceBuffer output_;
};

/// The best of `candidates` that really runs; `candidates` must not be empty. The run also makes cuDNN load the
/// algorithm's code, which must not happen while a step is being recorded.
std::optional<ConvAlgorithm> try_algorithms(const Context& context, DnnCall& call,
                                            std::vector<ConvAlgorithm> candidates) {
  const int64_t room = std::ranges::max(candidates, {}, &ConvAlgorithm::workspace_bytes).workspace_bytes;
  const TrialTensors tensors(context, call.shape());
  const DeviceBuffer workspace = allocate(context, room);
  if (!context.is_deterministic) {
    const auto timed = call.race(tensors.pointers(), {workspace.bytes(), static_cast<size_t>(room)});
    candidates.insert(candidates.begin(), timed.begin(), timed.end());
  }
  for (const ConvAlgorithm& algorithm : candidates) {
    if (algorithm.workspace_bytes > room) continue;
    const cudnnStatus_t status = call.run(algorithm, tensors.pointers(), workspace.bytes(), false);
    if (is_unsupported(status)) continue;
    check_dnn(status, "try a convolution");
    check(cudaStreamSynchronize(context.stream), "try a convolution");
    return algorithm;
  }
  return std::nullopt;
}

Error no_algorithm(const Context& context, const std::string& subject) {
  return Error(fmt::format("cuDNN has no algorithm for {}", subject),
               context.precision == Precision::F32 ? "use --device cpu" : "use --precision f32, or --device cpu");
}

}  // namespace

cudnnHandle_t open_dnn(const Context& context) {
  if (!context.dnn) {
    auto dnn = std::make_shared<Dnn>();
    cudnnHandle_t handle = nullptr;
    check_dnn(cudnnCreate(&handle), "start");
    dnn->handle.reset(handle);
    check_dnn(cudnnSetStream(handle, context.stream), "start");
    context.dnn = std::move(dnn);
  }
  return context.dnn->handle.get();
}

ConvAlgorithm choose_algorithm(const Context& context, DnnCall& call, const std::string& subject) {
  auto& chosen = context.dnn->chosen;
  if (const auto known = chosen.find(call.shape()); known != chosen.end()) return known->second;

  std::vector<ConvAlgorithm> candidates = call.suggest();
  if (candidates.empty()) throw no_algorithm(context, subject);

  if (context.is_deterministic) std::erase_if(candidates, [](const ConvAlgorithm& a) { return !a.is_deterministic; });
  if (candidates.empty()) {
    throw Error(fmt::format("cuDNN has no algorithm that repeats its results for {}", subject),
                "leave out --reproducible, or use --device cpu");
  }

  const int64_t limit = workspace_limit(context);
  const int64_t least = std::ranges::min(candidates, {}, &ConvAlgorithm::workspace_bytes).workspace_bytes;
  if (least > limit) {
    throw Error(fmt::format("cuDNN needs a workspace of {} for {}, and {} can be spared", bytes_text(least), subject,
                            bytes_text(limit)),
                kMemoryHint);
  }
  std::erase_if(candidates, [&](const ConvAlgorithm& a) { return a.workspace_bytes > limit; });

  const std::optional<ConvAlgorithm> best = try_algorithms(context, call, std::move(candidates));
  if (!best) throw no_algorithm(context, subject);
  return chosen[call.shape()] = *best;
}

}  // namespace convoy::cuda
