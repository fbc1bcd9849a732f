#include "plan/program.h"

#include <algorithm>

#include "plan/passes/passes.h"

namespace convoy {
namespace {

constexpr int64_t kLeastUsefulThinning = 4;

/// A max-pool passes each of its gradients back to one input, and an element-wise op keeps the zeros between them.
void mark_sparse_gradients(Program& program) {
  std::vector<bool> is_sparse(program.tensors.size());
  for (Call& call : program.calls) {
    if (call.reads[0].role != Role::OutputGradient || call.is_sparse_prefix()) continue;
    call.sparse_gradient = is_sparse[call.reads[0].tensor];
    const auto* pool = std::get_if<MaxPool>(&call.op);
    const bool thins_out = pool != nullptr && pool->window.stride[0] * pool->window.stride[1] >= kLeastUsefulThinning;
    const bool keeps_zeros = std::holds_alternative<Activation>(call.op) || std::holds_alternative<Dropout>(call.op);
    is_sparse[call.writes[0].tensor] = thins_out || (keeps_zeros && call.sparse_gradient);
  }
}

void narrow_activations(Program& program) {
  program.tensors[program.inputs].is_narrow = true;
  for (const Call& call : program.calls) {
    for (const Operand& write : call.writes)
      program.tensors[write.tensor].is_narrow = is_activation(call.op, write.role);
  }
}

void cut_segments(Program& program, int64_t bucket_values) {
  Range calls;
  Range bucket;
  for (const Call& call : program.calls) {
    ++calls.end;
    for (const Operand& write : call.writes) {
      const ProgramTensor& tensor = program.tensors[write.tensor];
      if (tensor.space == Space::Gradients)
        bucket.end = std::max(bucket.end, round_up(tensor.place.end, kParameterAlignment));
    }
    const bool is_last = &call == &program.calls.back();
    const bool closes_bucket = is_last || bucket.size() >= bucket_values;
    const std::optional<BatchNormSync> norm_sync = is_last ? std::nullopt : program.calls[calls.end].awaits;
    if (!closes_bucket && !norm_sync) continue;
    program.segments.push_back({calls, {bucket.begin, closes_bucket ? bucket.end : bucket.begin}, norm_sync});
    calls.begin = calls.end;
    bucket.begin = program.segments.back().bucket.end;
  }
}

}  // namespace

int64_t Program::state_values() const {
  if (!updates_rows()) return gradient_values;
  return gradient_values + sparse_prefix->layers[0].input[0] * sparse_prefix->layers[0].output[0];
}

std::optional<Range> Program::gradient_place(const Parameter& parameter) const {
  if (updates_rows() && parameter.place.begin == sparse_prefix->layers[0].weight.weights)
    return Range{gradient_values, state_values()};
  for (const auto& [gradient, first_weight] : trained) {
    const int64_t first = gradient.begin + parameter.place.begin - first_weight;
    if (first >= gradient.begin && first < gradient.end) return Range{first, first + parameter.place.size()};
  }
  return std::nullopt;
}

const CallChain* Program::chain_of(int64_t call) const {
  const auto chain = std::ranges::upper_bound(chains, call, {}, [](const CallChain& one) { return one.calls.end; });
  return chain != chains.end() && chain->calls.begin <= call ? &*chain : nullptr;
}

int64_t Program::widest_statistics() const {
  return norms.empty() ? 0 : 2 * std::ranges::max(norms, {}, &NormLayer::channels).channels;
}

int64_t Program::flops() const {
  int64_t flops = 0;
  for (const Call& call : calls) flops += call.flops();
  return flops;
}

bool PlanOptions::allows(Optimization optimization) const { return std::ranges::count(disabled, optimization) == 0; }

Program make_program(const Graph& graph, const Loss& loss, const PlanOptions& options) {
  Program program = lower(graph, loss, options);
  if (options.allows(Optimization::SkipZeros)) mark_sparse_gradients(program);
  program.allows_winograd = options.allows(Optimization::Winograd);
  program.may_time_kernels = options.may_time_kernels && options.allows(Optimization::Tuning);
  if (options.fuses && options.allows(Optimization::Fusion)) fuse_calls(program);
  if (options.fuses && options.allows(Optimization::Recompute)) recompute_outputs(program);
  if (options.narrow_activations) narrow_activations(program);
  cut_segments(program, options.bucket_values);
  if (options.fuses && options.allows(Optimization::Chaining)) find_chains(program, options.cache_bytes);
  place_tensors(program, options.allows(Optimization::MemoryReuse));
  verify(program);
  return program;
}

}  // namespace convoy
