#include <algorithm>

#include "plan/passes/passes.h"

namespace convoy {
namespace {

bool can_take_over(const Call& call) {
  if (call.is_sparse_prefix()) return false;
  const bool is_forward = call.pass == Pass::Forward || call.pass == Pass::Inference;
  if (is_any<Dense, Conv, Conv3d>(call.op)) return is_forward || call.pass == Pass::BackwardData;
  return is_forward && std::holds_alternative<BatchNorm>(call.op);
}

bool fold_norm(Call& call, const Call& next) {
  const auto* norm = std::get_if<BatchNorm>(&next.op);
  if (norm == nullptr || next.pass != Pass::Inference || !is_any<Conv, Conv3d>(call.op) || call.fusion.any())
    return false;
  call.fusion.folded_norm = norm->epsilon;
  for (const auto& [role, tensor] : next.reads) {
    if (role == Role::Weight) call.reads.push_back({Role::NormWeight, tensor});
    if (role == Role::Bias) call.reads.push_back({Role::NormBias, tensor});
    if (role == Role::RunningMean || role == Role::RunningVariance) call.reads.push_back({role, tensor});
  }
  return true;
}

bool take_add(Call& call, const Call& next) {
  if (!std::holds_alternative<Add>(next.op) || is_backward_pass(next.pass) || next.input != next.other ||
      call.fusion.adds_other || call.fusion.clamp)
    return false;
  const TensorId other = next.reads[next.reads[0].tensor == call.writes[0].tensor ? 1 : 0].tensor;
  call.fusion.adds_other = true;
  call.other = next.other;
  call.in_place = call.in_place && other != call.reads[0].tensor;
  call.reads.push_back({Role::Other, other});
  return true;
}

bool take_clamp(Call& call, const Call& next) {
  const auto* activation = std::get_if<Activation>(&next.op);
  const bool is_backward = call.pass == Pass::BackwardData;
  if (activation == nullptr || !is_clamp(*activation) || call.fusion.clamp ||
      is_backward != (next.pass == Pass::BackwardData))
    return false;
  call.fusion.clamp = *activation;
  if (is_backward) call.reads.push_back({Role::Input, next.reads.at(1).tensor});
  return true;
}

/// The scores of a vocabulary are a language model's largest tensor, so their gradient takes their place.
bool join_loss_passes(Call& call, const Call& next) {
  const auto* loss = std::get_if<Loss>(&call.op);
  if (loss == nullptr || !is_any<Loss>(next.op) || !loss->is_over_vocabulary(call.input)) return false;
  call.pass = next.pass;
  call.writes.insert(call.writes.begin(), next.writes[0]);
  call.in_place = call.fusion.gives_loss = true;
  return true;
}

}  // namespace

void fuse_calls(Program& program) {
  std::vector<int> readers(program.tensors.size());
  for (const Call& call : program.calls) {
    for (const Operand& read : call.reads) ++readers[read.tensor];
  }
  std::vector<Call> fused;
  for (Call& next : program.calls) {
    if (!fused.empty() && join_loss_passes(fused.back(), next)) {
      program.keeps_outputs = false;
      continue;
    }
    if (!fused.empty() && can_take_over(fused.back())) {
      Call& call = fused.back();
      const TensorId between = call.writes[0].tensor;
      const bool feeds_only_next =
          readers[between] == 1 && std::ranges::count(next.reads, between, &Operand::tensor) == 1;
      if (feeds_only_next && (fold_norm(call, next) || take_add(call, next) || take_clamp(call, next))) {
        call.writes[0].tensor = next.writes[0].tensor;
        continue;
      }
    }
    fused.push_back(std::move(next));
  }
  program.calls = std::move(fused);
}

}  // namespace convoy
