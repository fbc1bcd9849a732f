#include "plan/program.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "base/error.h"
#include "base/text.h"
#include "plan/passes/passes.h"
#include "plan/split/leaves.h"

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

/// Whether the low 16 bits of a pixel's index tell apart all the pixels under a max-pool's window.
bool has_short_indices(const Call& call) {
  if (!std::holds_alternative<MaxPool>(call.op)) return false;
  const Window& window = std::get<MaxPool>(call.op).window;
  return (window.reach(0) - 1) * call.input[2] + window.reach(1) <= int64_t{1} << 16;
}

/// Whether embeddings read the input, whose indices would not survive 16 bits.
bool holds_indices(const Program& program, TensorId input) {
  std::set<bool> readers;
  for (const Call& call : program.calls) {
    if (std::ranges::count(call.reads, input, &Operand::tensor) > 0) readers.insert(is_any<Embedding>(call.op));
  }
  if (readers.size() < 2) return readers.contains(true);
  throw Error(fmt::format("an embedding and another layer both read the input {}, which needs float32",
                          in_quotes(program.tensors[input].name)),
              "use --precision f32, or give the other layer an input of its own");
}

void narrow_activations(Program& program, bool mixes_types, bool has_vocabulary) {
  for (const TensorId input : program.inputs) program.tensors[input].is_narrow = !holds_indices(program, input);
  for (const Call& call : program.calls) {
    // A regression's output would keep only 8 bits.
    const bool feeds_loss =
        mixes_types && !has_vocabulary && std::holds_alternative<Dense>(call.op) && !call.fusion.any();
    for (const auto& [role, tensor] : call.writes) {
      program.tensors[tensor].is_narrow =
          role == Role::Record ? mixes_types && has_short_indices(call)
                               : is_activation(call.op, role) && !(feeds_loss && tensor == program.outputs);
    }
  }
}

}  // namespace

int64_t Call::work() const {
  if (prefix_flops) return *prefix_flops;
  const int64_t forward = typical(2 * multiply_adds(op, input));
  return is_any<Attention>(op) ? typical(pass == Pass::BackwardData ? 2 * forward : forward) : forward;
}

int64_t Program::typical_tokens() const {
  int64_t token_flops = 0;
  int64_t most = 0;
  for (const Call& call : calls) {
    if (call.tokens == 0 && !is_any<Attention>(call.op)) continue;
    token_flops += call.flops();
    most = std::max(most, call.typical_rows());
  }
  return 2 * token_flops >= flops() ? most : 0;
}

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

const CallGroup* Program::group_of(int64_t call) const {
  const auto group = std::ranges::upper_bound(groups, call, {}, [](const CallGroup& one) { return one.calls.end; });
  return group != groups.end() && group->calls.begin <= call ? &*group : nullptr;
}

std::vector<TensorId> Program::gradients_of(Range some_calls) const {
  std::vector<TensorId> ids;
  for (const Call& call : std::span(calls).subspan(some_calls.begin, some_calls.size())) {
    for (const Operand& write : call.writes) {
      if (tensors[write.tensor].space == Space::Gradients) ids.push_back(write.tensor);
    }
  }
  std::ranges::sort(ids, {}, [&](TensorId id) { return tensors[id].place.begin; });
  return ids;
}

Range Program::trained_range(const Call& call) const {
  Range all{gradient_values, 0};
  const auto add = [&](Range place) { all = {std::min(all.begin, place.begin), std::max(all.end, place.end)}; };
  if (call.is_sparse_prefix() && calls.back().is_sparse_prefix()) {
    for (const TensorId id : gradients_of({std::ssize(calls) - 1, std::ssize(calls)})) add(tensors[id].place);
  }
  for (const Operand& read : call.reads) {
    if (tensors[read.tensor].space != Space::Weights) continue;
    const Range place = tensors[read.tensor].place;
    for (const auto& [gradient, first_weight] : trained) {
      const int64_t shift = gradient.begin - first_weight;
      if (gradient.overlaps({place.begin + shift, place.end + shift})) add({place.begin + shift, place.end + shift});
    }
  }
  return all.empty() ? Range() : all;
}

int64_t Program::moved_values(const Call& call) const {
  int64_t moved = 0;
  for (const auto* operands : {&call.reads, &call.writes}) {
    for (const Operand& operand : *operands) {
      const ProgramTensor& tensor = tensors[operand.tensor];
      moved += tensor.space == Space::Arena || tensor.space == Space::Piece ? tensor.place.size() : 0;
    }
  }
  return call.typical(moved);
}

int64_t Program::cost_of(const Call& call) const {
  constexpr int64_t kFlopsPerMovedValue = 16;
  return call.work() + kFlopsPerMovedValue * moved_values(call);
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
  program.batch_size = options.batch_size;
  program.keeps_outputs = options.keeps_outputs;
  if (options.fuses && options.allows(Optimization::Fusion)) fuse_calls(program);
  if (options.fuses && options.allows(Optimization::Recompute)) recompute_outputs(program);
  if (options.fuses && options.mean_tokens > 0 && options.allows(Optimization::Packing))
    pack_tokens(program, options.mean_tokens);
  if (options.narrow_activations)
    narrow_activations(program, options.mixes_types, loss.is_over_vocabulary(infer_shapes(graph).back()));
  if (options.training)
    program.leaf = options.leaf.value_or(preferred_leaf(program, options.batch_size, options.least_leaves));
  group_calls(program, options);
  place_tensors(program, options.allows(Optimization::MemoryReuse));
  verify(program);
  return program;
}

}  // namespace convoy
