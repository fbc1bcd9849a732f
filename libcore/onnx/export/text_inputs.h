#pragma once

#include "graph/graph.h"
#include "onnx/export/builder.h"

// The inputs of a model of text, which are those that a Hugging Face tokenizer gives. Each function takes a graph whose
// inputs are the ids, the mask and the token types, in that order.

namespace convoy::onnx_export {

/// kAnyLength if every layer on the tokens is one that transformers have. Otherwise the graph's own length, since such
/// a layer as a convolution may depend on how much padding there is.
int64_t port_length(const Graph& graph);

/// input_ids and attention_mask, and token_type_ids if a layer reads it.
std::vector<Port> text_ports(const Graph& graph);

/// Adds the nodes that turn text_ports() into the graph's inputs. An input without a port gets an empty Value.
Values encode_text(Builder& out, const Graph& graph);

}  // namespace convoy::onnx_export
