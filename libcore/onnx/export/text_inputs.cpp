#include "onnx/export/text_inputs.h"

#include <algorithm>

#include "onnx/export/ops.h"

namespace convoy::onnx_export {
namespace {

constexpr ValueId kTokenTypesInput = 2;

bool reads_token_types(const Graph& graph) {
  return std::ranges::any_of(wire(graph),
                             [](const Wiring& one) { return std::ranges::count(one.sources, kTokenTypesInput) > 0; });
}

bool pools_tokens(const Op& op) { return is_any<TokenPool, MaskedAvgPool, MaskedMaxPool>(op); }

bool takes_any_length(const Op& op, const Wiring& wiring) {
  if (wiring.input.size() != 2) return is_any<Embedding>(op);
  if (const auto* positions = std::get_if<Positions>(&op)) return positions->grid.empty();
  if (const auto* concat = std::get_if<Concat>(&op)) return concat->axis == 0;
  return puts_channels_last(op) || pools_tokens(op) ||
         is_any<Activation, Add, Dropout, Embedding, Multiply, Softmax>(op);
}

}  // namespace

int64_t port_length(const Graph& graph) {
  const std::vector<Wiring> wirings = wire(graph);
  const std::vector<Shape> shapes = infer_shapes(graph);
  std::vector<bool> has_tokens(graph.inputs.size(), true);
  for (size_t i = 0; i < wirings.size(); ++i) {
    const Op& op = graph.layers[i].op;
    const std::vector<ValueId>& sources = wirings[i].sources;
    const auto is_tokens = [&](ValueId source) { return static_cast<bool>(has_tokens[source]); };
    const auto suits_any_length = [&](ValueId source) {
      return is_tokens(source) || (is_any<Add, Multiply>(op) && shapes[source].back() == 1);
    };
    const bool reads_tokens = std::ranges::any_of(sources, is_tokens);
    if (reads_tokens && !(takes_any_length(op, wirings[i]) && std::ranges::all_of(sources, suits_any_length)))
      return graph.input_shape()[0];
    has_tokens.push_back(reads_tokens && !pools_tokens(op));
  }
  return kAnyLength;
}

std::vector<Port> text_ports(const Graph& graph) {
  const Shape sample{port_length(graph)};
  std::vector<Port> ports{{kTokenIdsName, sample, "The tokens' ids, and then any id as padding.", DType::I64},
                          {kTokenMaskName, sample, "1 for a token, and 0 for padding.", DType::I64}};
  if (reads_token_types(graph))
    ports.push_back({kTokenTypesName, sample, "1 in the second text of a pair, and otherwise 0.", DType::I64});
  return ports;
}

Values encode_text(Builder& out, const Graph& graph) {
  const Value mask = out.cast(out.input(1), DType::F32);
  const Value counts = counted_items(out, mask);
  const auto padded_with = [&](size_t input, float padding) {
    return out.apply("Where", {counts, out.cast(out.input(input), DType::F32), out.scalar("padding", padding)});
  };
  const Value ids = padded_with(0, -1);
  const Value types = reads_token_types(graph) ? padded_with(kTokenTypesInput, 0) : Value();
  return {ids, out.apply("Unsqueeze", {mask, out.integers("axes", {1})}), types};
}

}  // namespace convoy::onnx_export
