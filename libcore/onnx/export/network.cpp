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
};

/// Translates one layer, given the outputs that it reads.
class LayerTranslator {
 public:
  LayerTranslator(Builder& out, std::vector<LayerOutput> sources, Shape output, std::map<Role, Value> tensors)
      : out_(out), sources_(std::move(sources)), output_(std::move(output)), tensors_(std::move(tensors)) {}

  LayerOutput operator()(const Constant& /*op*/) { return {tensors_.at(Role::Weight), output_, BatchAxis::Absent}; }
  LayerOutput operator()(const Dropout& /*op*/) { return sources_[0]; }
  LayerOutput operator()(const Dense& /*op*/) { return result(out_.apply("Gemm", operands().all(), {{"transB", 1}})); }
  LayerOutput operator()(const Add& /*op*/) { return join_from_left("Add"); }
  LayerOutput operator()(const Multiply& /*op*/) { return join_from_left("Mul"); }
  LayerOutput operator()(const Loss& /*op*/) { throw std::logic_error("a loss is not a layer"); }

  LayerOutput operator()(const Softmax& /*op*/) {
    return result(out_.apply("Softmax", {operands().input}, {{"axis", 1}}));
  }

  LayerOutput operator()(const Concat& op) {
    Values pieces;
    for (const LayerOutput& source : sources_)
      pieces.push_back(widest_batch() == BatchAxis::Full ? for_every_sample(source) : as_batch(source));
    return result(out_.apply("Concat", pieces, {{"axis", op.axis + 1}}));
  }

  LayerOutput operator()(const MaskedAvgPool& op) { return masked(op); }
  LayerOutput operator()(const MaskedMaxPool& op) { return masked(op); }

  template <typename OpOfOneInput>
  LayerOutput operator()(const OpOfOneInput& op) {
    if constexpr (requires { translate(out_, op, operands()); }) return result(translate(out_, op, operands()));
    throw Error("export-onnx cannot write " + op.describe());
  }

 private:
  BatchAxis widest_batch() const { return std::ranges::max_element(sources_, {}, &LayerOutput::batch)->batch; }

  Operands operands() { return {as_batch(sources_[0]), sources_[0].sample, output_, tensors_}; }

  LayerOutput result(const Value& value) const { return {value, output_, std::max(widest_batch(), BatchAxis::OfOne)}; }

  LayerOutput join_from_left(const char* op) {
    Value joined = sources_[0].value;
    for (size_t i = 1; i < sources_.size(); ++i) joined = out_.apply(op, {joined, sources_[i].value});
    return {joined, output_, widest_batch()};
  }

  template <typename Pool>
  LayerOutput masked(const Pool& op) {
    return result(translate(out_, op, operands(), as_batch(sources_[1])));
  }

  Value as_batch(const LayerOutput& source) {
    if (source.batch != BatchAxis::Absent) return source.value;
    return out_.apply("Unsqueeze", {source.value, out_.integers("axes", {0})});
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

Value add_network(Builder& out, const Graph& graph, const Weights& weights, const Values& inputs) {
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
    outputs.push_back(
        std::visit(LayerTranslator(out, std::move(sources), wirings[i].output, std::move(tensors)), layer.op));
  }
  return outputs.back().value;
}

}  // namespace convoy::onnx_export
