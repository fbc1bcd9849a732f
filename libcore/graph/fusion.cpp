#include "graph/fusion.h"

namespace convoy {

std::string Fusion::describe() const {
  std::string text = folded_norm ? " + batch_norm" : "";
  if (adds_other) text += " + add";
  if (clamp) text.append(" + ").append(kActivationNames.name(clamp->kind));
  return gives_loss ? text + " + loss" : text;
}

bool is_clamp(const Activation& op) {
  return op.kind == ActivationKind::Relu || (op.is_ramp() && op.slope == 1 && op.offset == 0);
}

Signature signature_of(const Op& op, Pass pass, const Fusion& fusion) {
  using enum Role;
  Signature signature = signature_of(op, pass);
  if (fusion.folded_norm) {
    for (const Role role : {NormWeight, NormBias, RunningMean, RunningVariance}) signature.reads.push_back(role);
  }
  if (fusion.adds_bias) signature.reads.push_back(Bias);
  if (fusion.adds_other) signature.reads.push_back(Other);
  if (fusion.clamp && pass == Pass::BackwardData) signature.reads.push_back(Input);
  if (fusion.gives_loss) signature.writes.push_back(Output);
  return signature;
}

}  // namespace convoy
