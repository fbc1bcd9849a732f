#include "run/worker.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/stopwatch.h"
#include "base/text.h"

namespace convoy {
namespace {

std::unique_ptr<Kernel> kernel_for(const Device& device, const Call& call, const std::vector<int64_t>& sample_counts) {
  try {
    return device.make_kernel(
        {call.op, call.pass, call.input, sample_counts, call.sparse_gradient, call.other, call.allows_winograd});
  } catch (const Error& error) {
    throw error.at(fmt::format("layer {}", in_quotes(call.layer)));
  }
}

}  // namespace

Worker::Worker(const Device& device, const Plan& plan, float* weights, const std::vector<int64_t>& sample_counts,
               int64_t lanes)
    : device_(device), plan_(plan), weights_(weights), capacity_(*std::ranges::max_element(sample_counts)) {
  int64_t scratch_bytes = 0;
  for (const Call& call : plan.calls) {
    steps_.push_back({kernel_for(device, call, sample_counts), {.layer_key = RandomKey().with(call.layer).bits(0)}});
    scratch_bytes = std::max(scratch_bytes, steps_.back().kernel->scratch_bytes());
  }
  const int64_t tensor_bytes = 4 * lanes * capacity_ * plan.arena_values;
  arena_ = device.allocate(tensor_bytes + scratch_bytes);
  discarded_ = device.allocate(4 * plan.discarded_values);
  for (Step& step : steps_) step.args.scratch = arena_.bytes() + tensor_bytes;
}

float* Worker::address(TensorId tensor) const {
  const PlanTensor& placed = plan_.tensors[tensor];
  switch (placed.space) {
    case Space::Arena: return arena_.floats() + (lane_ * plan_.arena_values + placed.place.begin) * capacity_;
    case Space::Weights: return weights_ + placed.place.begin;
    case Space::Gradients: return micro_batch_.gradient + placed.place.begin;
    default: return discarded_.floats();
  }
}

void Worker::pack(size_t call) {
  const auto weight = std::ranges::find(plan_.calls[call].reads, Role::Weight, &Operand::role);
  steps_[call].kernel->pack(address(weight->tensor), steps_[call].packed);
}

void Worker::select(int64_t lane, const MicroBatch& micro_batch) {
  lane_ = lane;
  micro_batch_ = micro_batch;
}

void Worker::run(Range calls, const StepContext& context) {
  for (int64_t i = calls.begin; i < calls.end; ++i) {
    Step& step = steps_[i];
    for (const auto* operands : {&plan_.calls[i].reads, &plan_.calls[i].writes}) {
      for (const Operand& operand : *operands)
        step.args.operands[static_cast<size_t>(operand.role)] = address(operand.tensor);
    }
    step.args.samples = micro_batch_.positions.size();
    step.args.first_position = micro_batch_.positions.begin;
    step.args.key = context.key.with(step.args.layer_key);
    step.args.live = context.live;
    step.args.loss_scale = context.loss_scale;
    step.args.accumulate = micro_batch_.accumulate;
    step.kernel->run(step.args);
  }
}

void Worker::run_timed(Range calls, const StepContext& context, std::span<double> seconds) {
  for (int64_t i = calls.begin; i < calls.end; ++i) {
    const Stopwatch time;
    run({i, i + 1}, context);
    seconds[i] += time.seconds();
  }
}

void Worker::write(TensorId tensor, const float* source) {
  const std::span values(source, values_of(tensor));
  if (plan_.tensors[tensor].is_narrow) return device_.upload_activations(values, address(tensor));
  device_.upload(values, address(tensor));
}

void Worker::read(TensorId tensor, float* destination) const {
  const std::span values(destination, values_of(tensor));
  if (plan_.tensors[tensor].is_narrow) return device_.download_activations(address(tensor), values);
  device_.download(address(tensor), values);
}

}  // namespace convoy
