#include "plan/recomputing.h"

#include <algorithm>
#include <map>

namespace convoy {

void recompute_norm_outputs(Plan& plan) {
  const auto backward = std::ranges::find_if(plan.calls, [](const Call& call) { return call.pass > Pass::Forward; });
  std::vector<bool> is_kept(plan.tensors.size());
  for (auto call = backward; call != plan.calls.end(); ++call) {
    for (const Operand& read : call->reads) is_kept[read.tensor] = true;
  }

  std::vector<Call> calls(plan.calls.begin(), backward);
  std::map<TensorId, Call> makers;
  for (const Call& call : calls) {
    const TensorId output = call.writes[0].tensor;
    const bool applies_norm = std::holds_alternative<BatchNorm>(call.op) && call.pass == Pass::Forward;
    if (!applies_norm || call.fusion.adds_other || !is_kept[call.reads[0].tensor] || output == plan.outputs) continue;
    is_kept[output] = false;
    makers.emplace(output, call);
  }

  std::map<TensorId, TensorId> remade;
  for (auto call = backward; call != plan.calls.end(); ++call) {
    for (Operand& read : call->reads) {
      const auto maker = makers.find(read.tensor);
      if (maker == makers.end()) continue;
      const auto [copy, is_new] = remade.try_emplace(read.tensor, plan.tensors.size());
      if (is_new) {
        plan.tensors.push_back(plan.tensors[read.tensor]);
        plan.tensors.back().name += ", again";
        calls.push_back(maker->second);
        calls.back().writes[0].tensor = copy->second;
        calls.back().awaits.reset();
      }
      read.tensor = copy->second;
    }
    calls.push_back(*call);
  }
  plan.calls = std::move(calls);
}

}  // namespace convoy
