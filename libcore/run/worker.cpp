#include "run/worker.h"

#include <algorithm>

namespace convoy {

Worker::Worker(const Device& device, const Plan& plan, float* weights, const std::vector<int64_t>& sample_counts,
               int64_t spare_gradient_values)
    : device_(device), plan_(plan), weights_(weights), capacity_(*std::ranges::max_element(sample_counts)) {
  int64_t scratch_bytes = 0;
  for (const Call& call : plan.calls) {
    steps_.push_back(
        {.kernel = device.make_kernel({call.op, call.pass, call.input, sample_counts, call.sparse_gradient}),
         .layer_key = RandomKey().with(call.layer).bits(0)});
    scratch_bytes = std::max(scratch_bytes, steps_.back().kernel->scratch_bytes());
  }
  const int64_t tensor_bytes = 4 * capacity_ * plan.arena_values;
  arena_ = device.allocate(tensor_bytes + scratch_bytes);
  gradient_ = device.allocate(4 * (plan.gradient_values + spare_gradient_values));

  for (size_t i = 0; i < steps_.size(); ++i) {
    KernelArgs& args = steps_[i].args;
    args.scratch = arena_.bytes() + tensor_bytes;
    for (const auto* operands : {&plan.calls[i].reads, &plan.calls[i].writes}) {
      for (const Operand& operand : *operands)
        args.operands[static_cast<size_t>(operand.role)] = address(operand.tensor);
    }
  }
}

float* Worker::address(TensorId tensor) const {
  const PlanTensor& placed = plan_.tensors[tensor];
  if (placed.space == Space::Arena) return arena_.floats() + placed.place.begin * capacity_;
  return (placed.space == Space::Weights ? weights_ : gradient()) + placed.place.begin;
}

void Worker::pack(size_t call) { steps_[call].kernel->pack(steps_[call].args[Role::Weight], steps_[call].packed); }

void Worker::load(Range positions, const float* inputs, const float* targets) {
  positions_ = positions;
  device_.upload({inputs, values_of(plan_.inputs)}, address(plan_.inputs));
  device_.upload({targets, values_of(plan_.targets)}, address(plan_.targets));
}

void Worker::run(Range calls, const StepContext& context) {
  for (int64_t i = calls.begin; i < calls.end; ++i) {
    Step& step = steps_[i];
    step.args.samples = positions_.size();
    step.args.first_position = positions_.begin;
    step.args.key = context.key.with(step.layer_key);
    step.args.loss_scale = context.loss_scale;
    step.args.accumulate = context.accumulate;
    step.kernel->run(step.args);
  }
}

void Worker::read(TensorId tensor, float* destination) const {
  device_.download(address(tensor), {destination, values_of(tensor)});
}

}  // namespace convoy
