#include "runtime/worker.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/stopwatch.h"
#include "base/text.h"

namespace convoy {
namespace {

/// The sizes of the pieces into which micro-batches of these sizes are cut.
std::vector<int64_t> piece_sizes(const std::vector<int64_t>& sample_counts, int64_t piece) {
  std::set<int64_t> sizes;
  for (const int64_t samples : sample_counts) {
    const int64_t pieces = ceil_div(samples, piece);
    sizes.insert({samples / pieces, ceil_div(samples, pieces)});
  }
  return {sizes.begin(), sizes.end()};
}

std::unique_ptr<Kernel> kernel_for(const Device& device, const Program& program, const Call& call,
                                   const std::vector<int64_t>& sample_counts) {
  try {
    return device.make_kernel({call.op, call.pass, call.input, sample_counts, call.sparse_gradient, call.other,
                               call.fusion, program.allows_winograd, program.may_time_kernels});
  } catch (const Error& error) {
    throw error.at(fmt::format("layer {}", in_quotes(call.layer)));
  }
}

}  // namespace

Worker::Worker(const Device& device, const Program& program, float* weights, const std::vector<int64_t>& sample_counts,
               const WorkSplit& split)
    : device_(device), program_(program), weights_(weights), split_(split) {
  split_.micro_batch = std::ranges::max(sample_counts);
  int64_t scratch_bytes = 0;
  if (program.sparse_prefix)
    sparse_prefix_ = device.sparse()->make_prefix(*program.sparse_prefix, program.gradient_values > 0);
  for (const Call& call : program.calls) {
    if (call.is_sparse_prefix()) {
      steps_.emplace_back();
      continue;
    }
    const CallChain* chain = program.chain_of(std::ssize(steps_));
    const auto counts = chain == nullptr ? sample_counts : piece_sizes(sample_counts, split_.piece_of(*chain));
    steps_.push_back({kernel_for(device, program, call, counts), {.layer_key = RandomKey().with(call.layer).bits(0)}});
    scratch_bytes = std::max(scratch_bytes, steps_.back().kernel->scratch_bytes());
  }
  const int64_t lane_values = split_.lanes * split_.micro_batch * program.arena_values;
  const int64_t tensor_bytes = 4 * (lane_values + split_.piece_values(program));
  arena_ = device.allocate(tensor_bytes + scratch_bytes);
  pieces_ = arena_.floats() + lane_values;
  discarded_ = device.allocate(4 * program.discarded_values);
  for (Step& step : steps_) step.args.scratch = arena_.bytes() + tensor_bytes;
}

float* Worker::address(TensorId tensor, int64_t sample, int64_t piece) const {
  const Range place = program_.tensors[tensor].place;
  switch (program_.tensors[tensor].space) {
    case Space::Arena:
      return arena_.floats() + (lane_ * program_.arena_values + place.begin) * split_.micro_batch +
             sample * place.size();
    case Space::Piece: return pieces_ + place.begin * piece;
    case Space::Weights: return weights_ + place.begin;
    case Space::Gradients: return micro_batch_.gradient + place.begin;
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
  for (const auto& [role, tensor] : program_.calls[call].reads) {
    if (is_parameter(role)) step.args.bind(role, address(tensor));
  }
  step.kernel->pack(step.args, part, step.packed);
}

void Worker::select(int64_t lane, const MicroBatch& micro_batch) {
  lane_ = lane;
  micro_batch_ = micro_batch;
}

void Worker::run(Range calls, const StepContext& step_context, std::span<double> seconds) {
  const Range samples{0, micro_batch_.positions.size()};
  for (int64_t first = calls.begin; first < calls.end;) {
    const CallChain* chain = program_.chain_of(first);
    const int64_t end = chain == nullptr ? first + 1 : chain->calls.end;
    const int64_t piece = chain == nullptr ? split_.micro_batch : split_.piece_of(*chain);
    for (int64_t index = 0, pieces = ceil_div(samples.size(), piece); index < pieces; ++index) {
      for (int64_t call = first; call < end; ++call) {
        const std::optional<Stopwatch> time = seconds.empty() ? std::nullopt : std::optional(Stopwatch());
        run_call(call, samples.part(index, pieces), piece, step_context);
        if (time) seconds[call] += time->seconds();
      }
    }
    first = end;
  }
}

void Worker::run_sparse_prefix(const Call& call) {
  const PrefixArgs args{std::span(entries_, micro_batch_.positions.size()), lane_, weights_, steps_[0].packed};
  if (call.pass != Pass::BackwardWeights) return sparse_prefix_->forward(args, address(call.writes[0].tensor));
  sparse_prefix_->backward(args, address(call.reads[0].tensor), micro_batch_.gradient, micro_batch_.accumulate);
}

void Worker::run_call(int64_t call, Range samples, int64_t piece, const StepContext& step_context) {
  if (!steps_[call].kernel) return run_sparse_prefix(program_.calls[call]);
  KernelArgs& args = steps_[call].args;
  for (const auto* operands : {&program_.calls[call].reads, &program_.calls[call].writes}) {
    for (const auto& [role, tensor] : *operands) args.bind(role, address(tensor, samples.begin, piece));
  }
  args.samples = samples.size();
  args.first_position = micro_batch_.positions.begin + samples.begin;
  args.key = step_context.key.with(args.layer_key);
  args.live = step_context.live;
  args.loss_scale = step_context.loss_scale;
  args.accumulate = micro_batch_.accumulate || samples.begin > 0;
  steps_[call].kernel->run(args);
}

void Worker::write(TensorId tensor, const float* source) {
  const std::span values(source, values_of(tensor));
  if (program_.tensors[tensor].is_narrow) return device_.upload_activations(values, address(tensor));
  device_.upload(values, address(tensor));
}

void Worker::read(TensorId tensor, float* destination) const {
  const std::span values(destination, values_of(tensor));
  if (program_.tensors[tensor].is_narrow) return device_.download_activations(address(tensor), values);
  device_.download(address(tensor), values);
}

}  // namespace convoy
