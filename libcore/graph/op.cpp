#include "graph/op.h"

namespace convoy {

std::string describe(const Op& op) {
  return std::visit([](const auto& rules) { return rules.describe(); }, op);
}

Shape output_shape(const Op& op, const Shape& input) {
  return std::visit([&](const auto& rules) { return rules.output_shape(input); }, op);
}

std::vector<ParameterSpec> parameters_of(const Op& op, const Shape& input) {
  return std::visit([&](const auto& rules) { return rules.parameters(input); }, op);
}

int64_t multiply_adds(const Op& op, const Shape& input) {
  return std::visit([&](const auto& rules) { return rules.multiply_adds(input); }, op);
}

Signature signature_of(const Op& op, Pass pass) {
  return std::visit([&](const auto& rules) { return rules.signature(pass); }, op);
}

int64_t value_count(const Op& op, const Shape& input, Role role) {
  switch (role) {
    case Role::Input:
    case Role::InputGradient: return element_count(input);
    case Role::Target: return std::get<Loss>(op).target_values(input);
    case Role::Weight:
    case Role::WeightGradient: return element_count(parameters_of(op, input).at(0).shape);
    case Role::Bias:
    case Role::BiasGradient: return element_count(parameters_of(op, input).at(1).shape);
    default: return element_count(output_shape(op, input));
  }
}

}  // namespace convoy
