#include "graph/op.h"

#include <algorithm>

namespace convoy {
namespace {

template <typename Rules>
constexpr bool kIsJoin = std::is_base_of_v<Join, Rules>;

template <typename Result, typename AnyOp>
Result* window_within(AnyOp& op) {
  if (auto* conv = std::get_if<Conv>(&op)) return &conv->window;
  if (auto* conv = std::get_if<ConvTranspose>(&op)) return &conv->window;
  if (auto* pool = std::get_if<MaxPool>(&op)) return &pool->window;
  if (auto* pool = std::get_if<AvgPool>(&op)) return &pool->window;
  return nullptr;
}

template <typename Result, typename AnyOp>
Result* width_within(AnyOp& op) {
  if (auto* dense = std::get_if<Dense>(&op)) return &dense->outputs;
  if (auto* conv = std::get_if<Conv>(&op)) return &conv->channels;
  if (auto* conv = std::get_if<Conv3d>(&op)) return &conv->channels;
  if (auto* conv = std::get_if<ConvTranspose>(&op)) return &conv->channels;
  if (auto* conv = std::get_if<ConvTranspose3d>(&op)) return &conv->channels;
  return nullptr;
}

}  // namespace

std::string describe(const Op& op) {
  return std::visit([](const auto& rules) { return rules.describe(); }, op);
}

size_t input_count(const Op& op) {
  if (std::holds_alternative<Constant>(op)) return 0;
  return reads_mask(op) ? 2 : std::visit([]<typename Rules>(const Rules&) { return kIsJoin<Rules> ? 2 : 1; }, op);
}

bool reads_mask(const Op& op) {
  if (const auto* attention = std::get_if<Attention>(&op)) return attention->is_masked;
  if (const auto* pool = std::get_if<TokenPool>(&op)) return pool->is_masked;
  return is_any<MaskedAvgPool, MaskedMaxPool>(op);
}

bool is_tokenwise(const Op& op, const Shape& input, const Shape& other) {
  if (input.size() != 2) return false;
  return is_any<Dense, LayerNorm, Activation, Softmax>(op) || (is_any<Add, Multiply>(op) && input == other);
}

int64_t* width_of(Op& op) { return width_within<int64_t>(op); }
const int64_t* width_of(const Op& op) { return width_within<const int64_t>(op); }

Window* window_of(Op& op) { return window_within<Window>(op); }
const Window* window_of(const Op& op) { return window_within<const Window>(op); }

Shape output_shape(const Op& op, const Shape& input, const Shape& other) {
  return std::visit(
      [&]<typename Rules>(const Rules& rules) {
        if constexpr (requires { rules.output_shape(input, other); }) {
          return rules.output_shape(input, other);
        } else {
          return rules.output_shape(input);
        }
      },
      op);
}

std::vector<ParameterSpec> parameters_of(const Op& op, const Shape& input) {
  return std::visit([&](const auto& rules) { return rules.parameters(input); }, op);
}

int64_t multiply_adds(const Op& op, const Shape& input) {
  return std::visit([&](const auto& rules) { return rules.multiply_adds(input); }, op);
}

std::vector<Pass> training_passes(const Op& op, const Shape& input) {
  using enum Pass;
  if (const auto* norm = std::get_if<BatchNorm>(&op)) {
    if (norm->frozen) return {Forward, BackwardData};
    return {Sums, Forward, BackwardSums, BackwardWeights, BackwardData};
  }
  std::vector<Pass> passes{Forward};
  if (std::ranges::any_of(parameters_of(op, input), &ParameterSpec::trained)) passes.push_back(BackwardWeights);
  if (input_count(op) > 0 && !is_any<Embedding>(op)) passes.push_back(BackwardData);
  if (input_count(op) > 1 && !reads_mask(op)) passes.push_back(BackwardOther);
  return passes;
}

Signature signature_of(const Op& op, Pass pass) {
  return std::visit([&](const auto& rules) { return rules.signature(pass); }, op);
}

int64_t value_count(const Op& op, const Shape& input, Role role, const Shape& other) {
  switch (role) {
    case Role::Input:
    case Role::InputGradient: return element_count(input);
    case Role::Other:
    case Role::OtherGradient: return element_count(other);
    case Role::Statistics:
    case Role::GradientStatistics: return 2 * input[0];
    case Role::NormWeight:
    case Role::NormBias:
    case Role::RunningMean:
    case Role::RunningVariance: return output_shape(op, input)[0];
    case Role::Target: return std::get<Loss>(op).target_values(input);
    case Role::Weight:
    case Role::WeightGradient: return element_count(parameters_of(op, input).at(0).shape);
    case Role::Bias:
    case Role::BiasGradient: return element_count(parameters_of(op, input).at(1).shape);
    default: return element_count(output_shape(op, input, other));
  }
}

}  // namespace convoy
