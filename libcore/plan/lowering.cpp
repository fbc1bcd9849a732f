#include "plan/lowering.h"

#include <algorithm>
#include <map>

namespace convoy {
namespace {

class Lowering {
 public:
  Lowering(const Graph& graph, const Loss& loss) : layers_(graph.layers), shapes_(infer_shapes(graph)), layout_(graph) {
    layers_.push_back({"loss", loss});
  }

  Plan lower(bool training) && {
    const size_t loss = layers_.size() - 1;
    plan_.inputs = tensor(0, Role::Input);
    plan_.targets = tensor(loss, Role::Target);
    for (size_t layer = 0; layer <= loss; ++layer) add_call(layer, training ? Pass::Forward : Pass::Inference);
    plan_.outputs = tensor(loss, Role::Input);
    plan_.losses = tensor(loss, Role::Output);
    if (training) add_backward_calls();
    return std::move(plan_);
  }

 private:
  bool has_parameters(size_t layer) const { return !parameters_of(layers_[layer].op, shapes_[layer]).empty(); }

  void add_backward_calls() {
    plan_.gradient_values = layout_.size;
    size_t first_trained = 0;
    while (first_trained < layers_.size() && !has_parameters(first_trained)) ++first_trained;
    for (size_t layer = layers_.size(); layer-- > first_trained;) {
      if (has_parameters(layer)) add_call(layer, Pass::BackwardWeights);
      if (layer > first_trained) add_call(layer, Pass::BackwardData);
    }
  }

  void add_call(size_t layer, Pass pass) {
    const Signature signature = signature_of(layers_[layer].op, pass);
    Call call{.layer = layers_[layer].name,
              .op = layers_[layer].op,
              .pass = pass,
              .input = shapes_[layer],
              .in_place = signature.in_place};
    for (const Role role : signature.reads) call.reads.push_back({role, tensor(layer, role)});
    for (const Role role : signature.writes) call.writes.push_back({role, tensor(layer, role)});
    plan_.calls.push_back(std::move(call));
  }

  /// The tensor that has this role for this layer, made on first use.
  TensorId tensor(size_t layer, Role role) {
    // The edges of the graph: a layer's input is the output of the one before it.
    if (layer > 0 && role == Role::Input) return tensor(layer - 1, Role::Output);
    if (layer > 0 && role == Role::InputGradient) return tensor(layer - 1, Role::OutputGradient);

    const auto [known, is_new] = ids_.try_emplace({layer, role}, plan_.tensors.size());
    if (is_new) plan_.tensors.push_back(new_tensor(layer, role));
    return known->second;
  }

  PlanTensor new_tensor(size_t layer, Role role) const {
    const std::string name = layers_[layer].name + " " + kRoleNames.name(role);
    if (!is_parameter(role) && !is_parameter_gradient(role)) {
      return {name, Space::Arena, {0, value_count(layers_[layer].op, shapes_[layer], role)}};
    }
    const Role kind = role == Role::Weight || role == Role::WeightGradient ? Role::Weight : Role::Bias;
    const auto parameter = std::ranges::find_if(layout_.parameters, [&](const Parameter& each) {
      return each.layer == layers_[layer].name && each.spec.role == kind;
    });
    return {name, is_parameter(role) ? Space::Weights : Space::Gradients, parameter->place};
  }

  std::vector<Layer> layers_;
  std::vector<Shape> shapes_;
  ParameterLayout layout_;
  std::map<std::pair<size_t, Role>, TensorId> ids_;
  Plan plan_;
};

}  // namespace

Plan lower(const Graph& graph, const Loss& loss, bool training) { return Lowering(graph, loss).lower(training); }

}  // namespace convoy
