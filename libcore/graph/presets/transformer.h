#pragma once

#include <optional>

#include "graph/graph.h"

// The networks of --model transformer. Each has pre-norm blocks, then the layers "norm" and "head".

namespace convoy {

/// The two ways to read an input [features, length].
enum class SequenceKind : uint8_t { Signal, Set };
constexpr EnumNames<SequenceKind, 2> kSequenceKindNames{{"signal", "set"}};

struct TransformerPreset {
  int64_t layers = 2;
  int64_t width = 64;
  int64_t heads = 4;
  std::optional<SequenceKind> kind;  ///< Unset if it is to follow from the data.
};

/// Reads "transformer[:LAYERS,WIDTH,HEADS][:set|:signal]". Returns nothing if `text` names something else, and throws a
/// usage Error if the settings are invalid.
std::optional<TransformerPreset> parse_transformer(const std::string& text);

/// A classifier on a text's first token, or a causal language model with a tied head.
Graph text_transformer(const TransformerPreset& preset, bool has_pairs, bool predicts_tokens);

/// For a signal or an image, whose patches are the tokens.
Graph patch_transformer(const TransformerPreset& preset, const Shape& input, bool per_pixel);

/// What a network's inputs say about a set.
struct SetInputs {
  std::vector<NamedShape> features;  ///< [features, items] or [items]; the first is the former
  std::vector<std::string> kinds;    ///< an index for each item
  /// 0 or 1 for each item. If there is no such input, an item is padding where all of the first input's features are 0.
  std::optional<std::string> mask;
  std::vector<NamedShape> rest;  ///< about the set as a whole
};

/// For a set without a mask: the untrained tensor [features, 1] that is added to the first input. The input must reach
/// the network uncentred, or its padding would no longer be 0.
constexpr const char* kItemShiftName = "items.shift.weight";

/// The outputs do not depend on the order of the items, nor on the padding. The caller declares the graph's inputs.
Graph set_transformer(const TransformerPreset& preset, const SetInputs& inputs, bool per_item);

}  // namespace convoy
