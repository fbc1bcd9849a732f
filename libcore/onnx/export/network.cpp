#include "onnx/export/network.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/io/console.h"
#include "base/text.h"
#include "graph/parameters.h"
#include "onnx/export/ops.h"

namespace convoy::onnx_export {
namespace {

/// The batch axis of a value. A value that does not depend on the input is computed once, and ONNX's broadcasting
/// repeats it for each sample.
enum class BatchAxis : uint8_t { Absent, OfOne, Full };

struct LayerOutput {
  Value value;
  Shape sample;
  BatchAxis batch = BatchAxis::Full;
  bool has_channels_last = false;
};

Value as_batch(Builder& out, const LayerOutput& source) {
  if (source.batch != BatchAxis::Absent) return source.value;
  return out.apply("Unsqueeze", {source.value, out.integers("axes", {0})});
}

LayerOutput in_layout(Builder& out, const LayerOutput& source, bool channels_last) {
  const size_t axes = source.sample.size();
  if (axes == 1 || source.has_channels_last == channels_last) return source;
  const Value batch = as_batch(out, source);
  return {channels_last ? to_channels_last(out, batch, axes) : to_channels_first(out, batch, axes), source.sample,
          std::max(source.batch, BatchAxis::OfOne), channels_last};
}

/// Whether a layer takes and gives its channels last. An elementwise layer on sequences follows its sources.
bool works_channels_last(const Op& op, const std::vector<LayerOutput>& sources) {
  if (!is_any<Activation, Dropout, Add, Multiply>(op)) return puts_channels_last(op);
  return sources[0].sample.size() == 2 && std::ranges::any_of(sources, &LayerOutput::has_channels_last);
}

/// Translates one layer, given the outputs that it reads. The caller sees to their layouts.
class LayerTranslator {
 public:
  LayerTranslator(Builder& out, std::vector<LayerOutput> sources, Shape output, std::map<Role, Value> tensors)
      : out_(out), sources_(std::move(sources)), output_(std::move(output)), tensors_(std::move(tensors)) {}

  LayerOutput operator()(const Constant& /*op*/) { return {tensors_.at(Role::Weight), output_, BatchAxis::Absent}; }
  LayerOutput operator()(const Dropout& /*op*/) { return sources_[0]; }
  LayerOutput operator()(const Add& /*op*/) { return join_from_left("Add"); }
  LayerOutput operator()(const Multiply& /*op*/) { return join_from_left("Mul"); }
  LayerOutput operator()(const Loss& /*op*/) { throw std::logic_error("a loss is not a layer"); }

  LayerOutput operator()(const Softmax& /*op*/) {
    return result(out_.apply("Softmax", {operands().input}, {{"axis", 1}}));
  }

  LayerOutput operator()(const Concat& op) {
    Values pieces;
    for (const LayerOutput& source : sources_)
      pieces.push_back(widest_batch() == BatchAxis::Full ? for_every_sample(source) : as_batch(out_, source));
    return result(out_.apply("Concat", pieces, {{"axis", op.axis + 1}}));
  }

  LayerOutput operator()(const MaskedAvgPool& op) { return masked(op); }
  LayerOutput operator()(const MaskedMaxPool& op) { return masked(op); }
  LayerOutput operator()(const Attention& op) { return masked(op); }
  LayerOutput operator()(const TokenPool& op) { return masked(op); }

  template <typename OpOfOneInput>
  LayerOutput operator()(const OpOfOneInput& op) {
    return result(translate(out_, op, operands()));
  }

 private:
  BatchAxis widest_batch() const { return std::ranges::max_element(sources_, {}, &LayerOutput::batch)->batch; }

  Operands operands() { return {as_batch(out_, sources_[0]), sources_[0].sample, output_, tensors_}; }

  LayerOutput result(const Value& value) const { return {value, output_, std::max(widest_batch(), BatchAxis::OfOne)}; }

  LayerOutput join_from_left(const char* op) {
    Value joined = sources_[0].value;
    for (size_t i = 1; i < sources_.size(); ++i) joined = out_.apply(op, {joined, sources_[i].value});
    return {joined, output_, widest_batch()};
  }

  template <typename OpWithMask>
  LayerOutput masked(const OpWithMask& op) {
    const Value mask = sources_.size() > 1 ? as_batch(out_, sources_[1]) : Value();
    return result(translate(out_, op, operands(), mask));
  }

  Value for_every_sample(const LayerOutput& source) {
    if (source.batch == BatchAxis::Full) return source.value;
    const Value samples = out_.apply("Gather", {out_.apply("Shape", {out_.input(0)}), out_.integers("axes", {0})});
    const Value shape = out_.apply("Concat", {samples, out_.integers("shape", source.sample)}, {{"axis", 0}});
    return out_.apply("Expand", {source.value, shape});
  }

  Builder& out_;
  std::vector<LayerOutput> sources_;
  Shape output_;
  std::map<Role, Value> tensors_;
};

}  // namespace

Weights add_weights(Builder& out, const Model& model) {
  std::vector<Parameter> parameters = ParameterLayout(model.info.graph).parameters;
  // Tensors whose names are taken go last, so that their new names displace no others.
  std::stable_partition(parameters.begin(), parameters.end(),
                        [&](const Parameter& one) { return !out.is_taken(one.name()); });
  Weights weights;
  for (const Parameter& parameter : parameters) {
    const std::string& name = parameter.name();
    const Value value = out.weight(name, parameter.spec.shape, parameter.in(std::span(model.weights)));
    if (value != name) {
      warn(fmt::format("tensor {} is called {} in the ONNX file, where an input or output has its name",
                       in_quotes(name), in_quotes(value)));
    }
    weights[name] = value;
  }
  return weights;
}

Value add_network(Builder& out, const Graph& graph, const Weights& weights, const Values& inputs, bool channels_last) {
  const std::vector<Wiring> wirings = wire(graph);
  ensure(inputs.size() == graph.inputs.size(), "a model's preprocessing gives its graph's inputs");
  std::vector<LayerOutput> outputs;
  for (size_t i = 0; i < inputs.size(); ++i) outputs.push_back({inputs[i], graph.inputs[i].shape});
  for (size_t i = 0; i < wirings.size(); ++i) {
    const Layer& layer = graph.layers[i];
    std::vector<LayerOutput> sources;
    for (const ValueId source : wirings[i].sources) sources.push_back(outputs[source]);
    std::map<Role, Value> tensors;
    for (const ParameterSpec& spec : parameters_of(layer.op, wirings[i].input))
      tensors[spec.role] = weights.at(layer.tensor_name(spec.role));
    out.set_scope(layer.name);
    const bool is_last = works_channels_last(layer.op, sources);
    for (size_t k = 0; k < sources.size(); ++k)
      sources[k] = in_layout(out, sources[k], is_last && !(k == 1 && reads_mask(layer.op)));
    LayerOutput output =
        std::visit(LayerTranslator(out, std::move(sources), wirings[i].output, std::move(tensors)), layer.op);
    output.has_channels_last = is_last || is_any<Embedding>(layer.op);
    outputs.push_back(std::move(output));
  }
  return in_layout(out, outputs.back(), channels_last).value;
}

}  // namespace convoy::onnx_export
