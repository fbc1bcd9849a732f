#include "runtime/worker.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "runtime/tasks.h"

namespace convoy {
namespace {

std::unique_ptr<Kernel> kernel_for(const Device& device, const Program& program, const WorkSplit& split,
                                   int64_t index) {
  const Call& call = program.calls[index];
  if (call.is_sparse_prefix()) {
    const bool is_kernel = call.pass == Pass::BackwardWeights && !call.is_of_sparse_images();
    return is_kernel ? device.sparse()->make_row_gradient(program.sparse_prefix.value()) : nullptr;
  }
  try {
    return device.make_kernel(spec_of(program, split, device, index));
  } catch (const Error& error) {
    throw error.at(fmt::format("layer {}", in_quotes(call.layer)));
  }
}

}  // namespace

Worker::Worker(const Device& device, const Program& program, float* weights, const WorkSplit& split)
    : device_(device), program_(program), weights_(weights), lane_samples_(split.lane_samples) {
  int64_t scratch_bytes = 0;
  if (program.sparse_prefix)
    sparse_prefix_ = device.sparse()->make_prefix(*program.sparse_prefix, program.gradient_values > 0);
  for (int64_t call = 0; call < std::ssize(program.calls); ++call) {
    steps_.push_back({kernel_for(device, program, split, call),
                      {.layer_key = RandomKey().with(program.calls[call].layer).bits(0)},
                      nullptr,
                      split.piece_of(program, *program.group_of(call))});
    if (steps_.back().kernel) scratch_bytes = std::max(scratch_bytes, steps_.back().kernel->scratch_bytes());
  }
  const int64_t piece_bytes = 4 * split.piece_values(program);
  memory_ = device.allocate(piece_bytes + scratch_bytes);
  discarded_ = device.allocate(4 * program.discarded_values);
  for (Step& step : steps_) step.args.scratch = memory_.bytes() + piece_bytes;
}

void* Worker::address(const Operand& operand, const Task& task, int64_t piece) const {
  const ProgramTensor& tensor = program_.tensors[operand.tensor];
  const Range place = tensor.place;
  const auto sample_of = [&](float* first, int64_t first_sample) {
    return reinterpret_cast<std::byte*>(first) + (bytes_before(tensor, task.samples.begin, task.token_starts) -
                                                  bytes_before(tensor, first_sample, task.token_starts));
  };
  switch (tensor.space) {
    case Space::Arena: return sample_of(task.lane + place.begin * lane_samples_, 0);
    case Space::Piece: return sample_of(memory_.floats() + place.begin * piece, task.piece.begin);
    case Space::Weights: return weights_ + place.begin;
    case Space::Gradients: return task.gradients[gradient_index(operand.role)];
    default: return discarded_.floats();
  }
}

int64_t Worker::packed_bytes(size_t call) const {
  if (steps_[call].kernel) return steps_[call].kernel->packed_bytes();
  return call == 0 ? sparse_prefix_->packed_bytes() : 0;
}

int64_t Worker::packed_parts(size_t call) const {
  return steps_[call].kernel ? steps_[call].kernel->packed_parts() : sparse_prefix_->packed_parts();
}

void Worker::pack(size_t call, int64_t part) {
  Step& step = steps_[call];
  if (!step.kernel) return sparse_prefix_->pack(weights_, part, step.packed);
  for (const Operand& read : program_.calls[call].reads) {
    if (is_parameter(read.role)) step.args.bind(read.role, address(read, {}, 0));
  }
  step.kernel->pack(step.args, part, step.packed);
}

void Worker::run_sparse_prefix(int64_t call, const Task& task) {
  const Call& own = program_.calls[call];
  const PrefixArgs args{std::span(task.entries + task.samples.begin, task.samples.size()), task.kept_slot, weights_,
                        steps_[0].packed};
  const bool is_forward = own.pass != Pass::BackwardWeights;
  const Operand& joint = is_forward ? own.writes[0] : own.reads[0];
  const ProgramTensor& tensor = program_.tensors[joint.tensor];
  void* place = address(joint, task, steps_[call].piece);
  if (tensor.is_narrow) prefix_floats_.resize(task.samples.size() * tensor.place.size());
  float* floats = tensor.is_narrow ? prefix_floats_.data() : static_cast<float*>(place);
  if (is_forward) {
    sparse_prefix_->forward(args, floats);
    if (tensor.is_narrow) device_.upload_activations(prefix_floats_, place);
    return;
  }
  if (tensor.is_narrow) device_.download_activations(place, prefix_floats_);
  sparse_prefix_->backward(args, floats, task.gradients[0], program_.tensors[own.writes[0].tensor].place.begin);
}

void Worker::run(int64_t call, const Task& task) {
  if (!steps_[call].kernel) return run_sparse_prefix(call, task);
  KernelArgs& args = steps_[call].args;
  const Call& own = program_.calls[call];
  for (const auto* operands : {&own.reads, &own.writes}) {
    for (const Operand& operand : *operands) {
      const ProgramTensor& tensor = program_.tensors[operand.tensor];
      args.bind(operand.role, address(operand, task, steps_[call].piece), tensor.is_narrow);
      if (task.tokens.begin > 0 && tensor.space == Space::Arena)
        args.skip(operand.role, task.tokens.begin * (tensor.place.size() / own.tokens));
    }
  }
  args.samples = task.tokens.empty() ? task.first_row(own, task.samples.end) - task.first_row(own, task.samples.begin)
                                     : task.tokens.size();
  if (own.packed_share && own.tokens == 0)
    args.token_starts = task.token_starts.subspan(task.samples.begin, task.samples.size() + 1);
  args.first_position = task.first_position + task.samples.begin;
  args.key = task.step->key.with(args.layer_key);
  args.live = task.step->live;
  args.loss_scale = task.step->loss_scale;
  args.channels = task.channels;
  args.leaves = task.leaves;
  args.entries = task.entries == nullptr ? nullptr : task.entries + task.samples.begin;
  args.accumulate = task.accumulate;
  steps_[call].kernel->run(args);
}

}  // namespace convoy
