#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "plan/passes/network.h"
#include "plan/passes/passes.h"

namespace convoy {
namespace {

class Lowering {
 public:
  Lowering(const Network& network, const ParameterLayout& layout, const PlanOptions& options)
      : network_(network), nodes_(network.nodes), options_(options), gradients_(network.value_of(nodes_.size())) {
    for (const Parameter& parameter : layout.parameters) parameters_[parameter.name()] = &parameter;
  }

  Program lower() && {
    const size_t loss = nodes_.size() - 1;
    const size_t prefix = options_.sparse_prefix.nodes;
    for (const auto& [name, shape] : network_.inputs)
      program_.inputs.push_back(add_tensor({name, Space::Arena, {0, prefix > 0 ? 0 : element_count(shape)}}));
    program_.targets = tensor(loss, Role::Target);
    if (prefix > 0) add_sparse_prefix(prefix);
    for (size_t node = prefix; node <= loss; ++node) add_forward_calls(node);
    program_.outputs = tensor(loss, Role::Input);
    program_.losses = tensor(loss, Role::Output);
    if (options_.training) {
      mark_needed_gradients();
      for (size_t node = nodes_.size(); node-- > prefix;) add_backward_calls(node);
      if (prefix > 0 && needs_gradient_[prefix]) add_prefix_backward(prefix);
    }
    return std::move(program_);
  }

 private:
  const Parameter& parameter(size_t node, Role role) const {
    return *parameters_.at(nodes_[node].tensor_names.at(role));
  }

  bool is_trained(size_t node, Role role) const {
    return parameter(node, role).spec.trained && !options_.frozen.contains(parameter(node, role).name());
  }

  bool is_trained(size_t node) const {
    return std::ranges::any_of(parameters_of(nodes_[node].op, nodes_[node].input),
                               [&](const ParameterSpec& spec) { return is_trained(node, spec.role); });
  }

  void add_sparse_prefix(size_t nodes) {
    SparsePrefix& prefix = program_.sparse_prefix.emplace(options_.sparse_prefix.settings);
    for (size_t node = 0; node < nodes; ++node) {
      const Node& from = nodes_[node];
      PrefixLayer& layer =
          prefix.layers.emplace_back(PrefixLayer{from.op, from.input, output_shape(from.op, from.input)});
      for (const ParameterSpec& spec : parameters_of(from.op, from.input))
        (spec.role == Role::Weight ? layer.weight : layer.bias.emplace()).weights =
            parameter(node, spec.role).place.begin;
    }
    Call call = prefix_call(options_.training ? Pass::Forward : Pass::Inference, prefix.flops);
    call.reads = {{Role::Input, program_.inputs[0]}};
    call.writes = {{Role::Output, tensor(nodes - 1, Role::Output)}};
    program_.calls.push_back(call);
  }

  void add_prefix_backward(size_t nodes) {
    SparsePrefix& prefix = program_.sparse_prefix.value();
    Call call = prefix_call(Pass::BackwardWeights, prefix.flops * (prefix.is_of_rows() ? 1 : 2));
    call.reads = {{Role::OutputGradient, tensor(nodes - 1, Role::OutputGradient)}};
    for (size_t node = nodes; node-- > 0;) {
      PrefixLayer& layer = prefix.layers[node];
      const std::vector<ParameterSpec> specs = parameters_of(layer.op, layer.input);
      for (size_t i = specs.size(); i-- > 0;) {
        const bool is_weight = specs[i].role == Role::Weight;
        if (!is_trained(node, specs[i].role) || (is_weight && prefix.updates_rows)) continue;
        (is_weight ? layer.weight : layer.bias.value()).gradient = program_.gradient_values;
        const Role role = is_weight ? Role::WeightGradient : Role::BiasGradient;
        call.writes.push_back({role, place_parameter_gradient(node, role)});
      }
    }
    program_.calls.push_back(call);
  }

  Call prefix_call(Pass pass, int64_t flops) const {
    const Node& first = nodes_[0];
    const size_t last = options_.sparse_prefix.nodes - 1;
    // Pooling first may have swapped the last two.
    const size_t named = last > 0 && std::holds_alternative<Activation>(nodes_[last].op) &&
                                 std::holds_alternative<MaxPool>(nodes_[last - 1].op)
                             ? last - 1
                             : last;
    return {.layer = last == 0 ? first.layer : fmt::format("{} to {}", first.layer, nodes_[named].layer),
            .op = first.op,
            .pass = pass,
            .input = first.input,
            .prefix_flops = flops};
  }

  void add_forward_calls(size_t node) {
    const auto* norm = std::get_if<BatchNorm>(&nodes_[node].op);
    if (norm == nullptr || norm->frozen || !(options_.training || options_.measures_norms))
      return add_call(node, options_.training ? Pass::Forward : Pass::Inference);

    const Shape& input = nodes_[node].input;
    program_.norms.push_back({nodes_[node].layer, input[0], pixel_count(input), norm->momentum,
                              parameter(node, Role::RunningMean).place.begin,
                              parameter(node, Role::RunningVariance).place.begin});
    norm_of_[node] = program_.norms.size() - 1;
    add_call(node, Pass::Sums);
    add_call(node, Pass::Forward);
    program_.calls.back().awaits = {norm_of_[node], tensor(node, Role::Statistics), false};
  }

  /// Only what follows a trained tensor has a backward pass.
  void mark_needed_gradients() {
    needs_gradient_.assign(network_.inputs.size(), false);
    for (size_t node = 0; node < nodes_.size(); ++node) {
      const auto needs = [&](ValueId source) -> bool { return needs_gradient_[source]; };
      needs_gradient_.push_back(is_trained(node) || std::ranges::any_of(nodes_[node].sources, needs));
    }
  }

  void add_backward_calls(size_t node) {
    for (const Pass pass : training_passes(nodes_[node].op, nodes_[node].input)) {
      if (pass == Pass::BackwardWeights && is_trained(node)) add_weight_gradient(node);
      if (!has_gradient(node)) continue;
      if (pass == Pass::BackwardSums) add_call(node, pass);
      if (pass == Pass::BackwardData || pass == Pass::BackwardOther) pass_gradient_back(node, pass);
    }
  }

  /// A mask or an index passes no gradient back to the layers that made it.
  bool has_gradient(size_t node) const {
    return needs_gradient_[network_.value_of(node)] &&
           (node + 1 == nodes_.size() || gradients_[network_.value_of(node)]);
  }

  /// All the uses of a tied weight wait for the first layer's, and add to one gradient, the last layer's first.
  void add_weight_gradient(size_t node) {
    std::vector<size_t> sharers = network_.sharers_of(node);
    if (sharers[0] != node) return;
    std::erase_if(sharers, [&](size_t sharer) { return !has_gradient(sharer); });
    if (sharers.empty()) return;
    place_parameter_gradients(sharers.back());
    for (auto sharer = sharers.rbegin(); sharer != sharers.rend(); ++sharer) {
      for (const Role role : signature_of(nodes_[node].op, Pass::BackwardWeights).writes)
        ids_[{*sharer, role}] = ids_.at({sharers.back(), role});
      add_call(*sharer, Pass::BackwardWeights);
      program_.calls.back().adds_to_previous = sharer != sharers.rbegin();
    }
  }

  void pass_gradient_back(size_t node, Pass pass) {
    const Node& from = nodes_[node];
    const bool is_other = pass == Pass::BackwardOther;
    const ValueId source = from.sources[is_other ? 1 : 0];
    if (!needs_gradient_[source]) return;
    const Shape& shape = is_other ? from.other : from.input;
    if (std::holds_alternative<Add>(from.op) && shape == output_shape(from.op, from.input, from.other))
      return add_to_gradient(source, shape, tensor(node, Role::OutputGradient));

    add_call(node, pass);
    if (const auto norm = norm_of_.find(node); norm != norm_of_.end())
      program_.calls.back().awaits = {norm->second, tensor(node, Role::GradientStatistics), true};
    add_to_gradient(source, shape, program_.calls.back().writes[0].tensor);
  }

  /// The gradient of a value with several readers is the sum of what each passes back.
  void add_to_gradient(ValueId value, const Shape& shape, TensorId part) {
    std::optional<TensorId>& gradient = gradients_[value];
    if (!gradient) {
      gradient = part;
      return;
    }
    const TensorId sum = add_tensor({gradient_name(value), Space::Arena, {0, element_count(shape)}});
    append({.layer = nodes_[network_.node_of(value)].layer,
            .op = Add{},
            .pass = Pass::Forward,
            .input = shape,
            .other = shape,
            .reads = {{Role::Input, part}, {Role::Other, *gradient}},
            .writes = {{Role::Output, sum}}});
    gradient = sum;
  }

  /// In the order of the weights, so that with nothing frozen the slices are few.
  void place_parameter_gradients(size_t node) {
    const std::vector<Role> roles = signature_of(nodes_[node].op, Pass::BackwardWeights).writes;
    for (size_t i = roles.size(); i-- > 0;) place_parameter_gradient(node, roles[i]);
  }

  TensorId place_parameter_gradient(size_t node, Role gradient_role) {
    const Role role = gradient_role == Role::WeightGradient ? Role::Weight : Role::Bias;
    const Range weights = parameter(node, role).place;
    ProgramTensor gradient{tensor_name(node, gradient_role), Space::Discarded, {0, weights.size()}};
    if (is_trained(node, role)) {
      gradient = {
          gradient.name, Space::Gradients, {program_.gradient_values, program_.gradient_values + weights.size()}};
      extend_gradient(weights);
    } else {
      program_.discarded_values = std::max(program_.discarded_values, weights.size());
    }
    return ids_[{node, gradient_role}] = add_tensor(gradient);
  }

  void extend_gradient(Range weights) {
    std::vector<TrainedSlice>& slices = program_.trained;
    if (slices.empty() || slices.back().first_weight + slices.back().gradient.size() != weights.begin)
      slices.push_back({{program_.gradient_values, program_.gradient_values}, weights.begin});
    slices.back().gradient.end = program_.gradient_values += round_up(weights.size(), kParameterAlignment);
  }

  void add_call(size_t node, Pass pass) {
    const Node& from = nodes_[node];
    const Signature signature = signature_of(from.op, pass);
    Call call{.layer = from.layer, .op = from.op, .pass = pass, .input = from.input, .other = from.other};
    if (is_any<Dense>(from.op) && from.input.size() == 2) call.tokens = from.input[1];
    for (const Role role : signature.reads) call.reads.push_back({role, tensor(node, role)});
    for (const Role role : signature.writes) call.writes.push_back({role, tensor(node, role)});
    append(std::move(call));
  }

  void append(Call call) {
    const TensorId source = call.reads[0].tensor;
    call.in_place = signature_of(call.op, call.pass).in_place &&
                    program_.tensors[source].place.size() == program_.tensors[call.writes[0].tensor].place.size() &&
                    std::ranges::count(call.reads, source, &Operand::tensor) == 1;
    program_.calls.push_back(std::move(call));
  }

  /// The tensor that has this role for this node, made on first use.
  TensorId tensor(size_t node, Role role) {
    const Node& from = nodes_[node];
    if (role == Role::Input || role == Role::Other) {
      const ValueId source = from.sources[role == Role::Input ? 0 : 1];
      return network_.is_input(source) ? program_.inputs[source] : ids_.at({network_.node_of(source), Role::Output});
    }
    if (role == Role::OutputGradient) return gradients_[network_.value_of(node)].value();
    if (const auto known = ids_.find({node, role}); known != ids_.end()) return known->second;

    ProgramTensor made{tensor_name(node, role), Space::Arena, {0, value_count(from.op, from.input, role, from.other)}};
    if (is_parameter(role)) made = {made.name, Space::Weights, parameter(node, role).place};
    if (role == Role::InputGradient) made.name = gradient_name(from.sources[0]);
    if (role == Role::OtherGradient) made.name = gradient_name(from.sources[1]);
    return ids_[{node, role}] = add_tensor(made);
  }

  TensorId add_tensor(const ProgramTensor& tensor) {
    program_.tensors.push_back(tensor);
    return program_.tensors.size() - 1;
  }

  std::string tensor_name(size_t node, Role role) const {
    return fmt::format("{} {}", nodes_[node].layer, kRoleNames.name(role));
  }
  std::string gradient_name(ValueId value) const { return tensor_name(network_.node_of(value), Role::OutputGradient); }

  const Network& network_;
  const std::vector<Node>& nodes_;
  const PlanOptions& options_;
  std::map<std::string, const Parameter*> parameters_;
  std::map<std::pair<size_t, Role>, TensorId> ids_;
  std::map<size_t, size_t> norm_of_;                // a node's index in Program::norms
  std::vector<bool> needs_gradient_;                // by value
  std::vector<std::optional<TensorId>> gradients_;  // by value, as far as they have been summed
  Program program_;
};

}  // namespace

Program lower(const Graph& graph, const Loss& loss, const PlanOptions& options) {
  const Network network = rewrite(graph, loss, options);
  const ParameterLayout layout(graph);
  return Lowering(network, layout, options).lower();
}

}  // namespace convoy
