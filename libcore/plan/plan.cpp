#include "plan/plan.h"

#include <algorithm>

#include "plan/lowering.h"
#include "plan/memory.h"
#include "plan/verify.h"

namespace convoy {
namespace {

constexpr int64_t kLeastUsefulThinning = 4;

/// max(f(x)) is f(max(x)) when f never falls.
void pool_before_activations(Graph& graph) {
  for (size_t i = 0; i + 1 < graph.layers.size(); ++i) {
    const auto* activation = std::get_if<Activation>(&graph.layers[i].op);
    if (activation != nullptr && activation->is_monotonic() &&
        std::holds_alternative<MaxPool>(graph.layers[i + 1].op)) {
      std::swap(graph.layers[i], graph.layers[i + 1]);
    }
  }
}

/// A max-pool passes each of its gradients back to one input, and an element-wise op keeps the zeros between them.
void mark_sparse_gradients(Plan& plan) {
  std::vector<bool> is_sparse(plan.tensors.size());
  for (Call& call : plan.calls) {
    if (call.reads[0].role != Role::OutputGradient) continue;
    call.sparse_gradient = is_sparse[call.reads[0].tensor];
    const auto* pool = std::get_if<MaxPool>(&call.op);
    const bool thins_out = pool != nullptr && pool->window.stride[0] * pool->window.stride[1] >= kLeastUsefulThinning;
    is_sparse[call.writes[0].tensor] = thins_out || (call.in_place && call.sparse_gradient);
  }
}

void cut_segments(Plan& plan, int64_t bucket_values) {
  Segment segment;
  for (const Call& call : plan.calls) {
    ++segment.calls.end;
    for (const Operand& write : call.writes) {
      if (!is_parameter_gradient(write.role)) continue;
      segment.bucket.end =
          std::max(segment.bucket.end, round_up(plan.tensors[write.tensor].place.end, kParameterAlignment));
    }
    if (segment.bucket.size() < bucket_values && &call != &plan.calls.back()) continue;
    plan.segments.push_back(segment);
    segment = {{segment.calls.end, segment.calls.end}, {segment.bucket.end, segment.bucket.end}};
  }
}

}  // namespace

Plan make_plan(const Graph& graph, const Loss& loss, const PlanOptions& options) {
  const auto enabled = [&](Optimization optimization) {
    return std::ranges::count(options.disabled, optimization) == 0;
  };
  Graph rewritten = graph;
  if (!options.training)
    std::erase_if(rewritten.layers, [](const Layer& layer) { return std::holds_alternative<Dropout>(layer.op); });
  if (enabled(Optimization::PoolFirst)) pool_before_activations(rewritten);

  Plan plan = lower(rewritten, loss, options.training);
  if (enabled(Optimization::SkipZeros)) mark_sparse_gradients(plan);
  cut_segments(plan, options.bucket_values);
  place_tensors(plan, enabled(Optimization::MemoryReuse));
  verify(plan);
  return plan;
}

}  // namespace convoy
