#include "device/cuda/launch.h"
#include "device/cuda/packs.h"

namespace convoy::cuda {
namespace {

struct Scoring {
  LossKind kind;
  Index width;
  float smoothing;
  const float* class_weights;  ///< null for none
};

/// What the gradient is multiplied by.
struct GradientScale {
  float fixed;
  const LiveStep* live;

  CONVOY_ANYWHERE float value() const { return live == nullptr ? fixed : fixed * live->loss_scale; }
};

template <typename Value>
void score_classes(cudaStream_t stream, Scoring scoring, bool is_backward, const KernelArgs& args) {
  const Value* inputs = operand<Value>(args, Role::Input);
  const float* labels = args[Role::Target];
  float* losses = args[Role::Output];
  Value* gradients = operand<Value>(args, Role::InputGradient);
  const GradientScale scale{args.loss_scale, args.live};
  const Index classes = scoring.width;
  const float spread = scoring.smoothing / static_cast<float>(classes);
  launch_rows(stream, args.samples, [=] CONVOY_KERNEL(Index sample, const Warp& warp) {
    const auto label = static_cast<Index>(labels[sample]);
    const auto score = [&](Index c) { return widen(inputs[sample * classes + c]); };
    const auto target = [&](Index c) {
      const float share = c == label ? spread + (1 - scoring.smoothing) : spread;
      return scoring.class_weights == nullptr ? share : share * scoring.class_weights[c];
    };
    const float largest = warp.max(classes, score);
    const auto odds = [&](Index c) { return expf(score(c) - largest); };
    const float total = warp.sum(classes, odds);
    if (is_backward) {
      const float mass = warp.sum(classes, target) / total;
      const float factor = scale.value();
      return warp.each(classes, [&](Index c) {
        gradients[sample * classes + c] = stored_as<Value>((mass * odds(c) - target(c)) * factor);
      });
    }
    const float log_total = logf(total);
    // A class that is not wanted may have a score of minus infinity.
    const float loss = warp.sum(
        classes, [&](Index c) { return target(c) > 0 ? target(c) * (log_total + (largest - score(c))) : 0.0F; });
    warp.once([&] { losses[sample] = loss; });
  });
}

CONVOY_ANYWHERE float error_cost(LossKind kind, float error) {
  if (kind == LossKind::Mse) return error * error;
  if (kind == LossKind::Mae) return fabsf(error);
  return fabsf(error) < 1 ? 0.5F * error * error : fabsf(error) - 0.5F;
}

CONVOY_ANYWHERE float error_slope(LossKind kind, float error) {
  if (kind == LossKind::Mse) return 2 * error;
  if (error == 0 || (kind == LossKind::Huber && fabsf(error) < 1)) return error;
  return copysignf(1, error);
}

template <typename Value>
void score_errors(cudaStream_t stream, Scoring scoring, bool is_backward, const KernelArgs& args) {
  const Value* outputs = operand<Value>(args, Role::Input);
  const float* targets = args[Role::Target];
  const auto count = static_cast<float>(scoring.width);
  if (is_backward) {
    Value* gradients = operand<Value>(args, Role::InputGradient);
    const GradientScale scale{args.loss_scale / count, args.live};
    return launch_each(stream, args.samples * scoring.width, [=] CONVOY_KERNEL(Index i) {
      gradients[i] = stored_as<Value>(error_slope(scoring.kind, widen(outputs[i]) - targets[i]) * scale.value());
    });
  }
  float* losses = args[Role::Output];
  launch_rows(stream, args.samples, [=] CONVOY_KERNEL(Index sample, const Warp& warp) {
    const Index first = sample * scoring.width;
    const float total = warp.sum(scoring.width, [&](Index i) {
      return error_cost(scoring.kind, widen(outputs[first + i]) - targets[first + i]);
    });
    warp.once([&] { losses[sample] = total / count; });
  });
}

DeviceBuffer copy_to_device(const Context& context, const std::vector<float>& values) {
  if (values.empty()) return {};
  const size_t bytes = values.size() * sizeof(float);
  DeviceBuffer copy = allocate(context, static_cast<int64_t>(bytes));
  check(cudaMemcpyAsync(copy.bytes(), values.data(), bytes, cudaMemcpyHostToDevice, context.stream), "copy in");
  check(cudaStreamSynchronize(context.stream), "copy in");
  return copy;
}

}  // namespace

std::unique_ptr<Kernel> make_kernel(const Loss& op, const KernelSpec& spec, const Context& context) {
  DeviceBuffer weights = copy_to_device(context, op.class_weights);
  const Scoring scoring{op.kind, narrow_count(spec.input[0]), op.smoothing, weights.floats()};
  const cudaStream_t stream = context.stream;
  const bool is_backward = spec.pass == Pass::BackwardData;
  return kernel_of_values(context, [=, kept = std::move(weights)](auto value, const KernelArgs& args) {
    if (scoring.kind == LossKind::CrossEntropy)
      return score_classes<decltype(value)>(stream, scoring, is_backward, args);
    score_errors<decltype(value)>(stream, scoring, is_backward, args);
  });
}

}  // namespace convoy::cuda
