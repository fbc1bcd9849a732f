#include "onnx/import/conversion.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/text.h"
#include "onnx/import/rules/rules.h"
#include "onnx/import/simplify.h"

namespace convoy::onnx_import {
namespace {

constexpr size_t kMostRefusalsListed = 200;

/// Ops without a rule whose output has their input's shape, so that the nodes after them can still be checked.
constexpr std::string_view kShapeKeepers =
    "Abs Celu Cos Exp Hardmax LRN Log LpNormalization MeanVarianceNormalization Mish Round Shrink Sign Sin Softplus "
    "Softsign ThresholdedRelu";

/// The ops that give on floats what they give on integers. The first kind also give integers.
constexpr std::string_view kIntegerKeepers =
    "Add Clip Concat Expand Flatten Gather Identity Max Min Mul ReduceMax ReduceSum Reshape Slice Split Squeeze Sub "
    "Transpose Unsqueeze";
constexpr std::string_view kIntegerReaders =
    "And Attention Cast CastLike Equal Greater GreaterOrEqual Less LessOrEqual Not Shape Size Where";

bool is_among(std::string_view word, std::string_view words) { return std::ranges::count(split(words, ' '), word) > 0; }

const std::map<std::string_view, Rule>& rules_by_op() {
  static const std::map<std::string_view, Rule> rules = [] {
    std::map<std::string_view, Rule> all;
    for (const auto family :
         {activation_rules, arithmetic_rules, attention_rules, classical_rules, constant_rules, linear_rules,
          mask_rules, norm_rules, reshaping_rules, resizing_rules, slicing_rules, window_rules}) {
      for (const Rule& rule : family()) all.emplace(rule.op, rule);
    }
    return all;
  }();
  return rules;
}

const char* stub_reason(const Stub& stub) {
  switch (stub.kind) {
    case Stub::Kind::Erf: return "other than in a GELU";
    case Stub::Kind::Power: return "a root, a power or a quotient of the data, other than in a layer norm";
    case Stub::Kind::LogSoftmax: return "other than at the end of a classifier";
    case Stub::Kind::Truncation: return "integer types, other than for an embedding or a mask";
    default: return "";
  }
}

}  // namespace

std::vector<std::string> known_ops() {
  std::vector<std::string> ops;
  for (const auto& [op, rule] : rules_by_op()) ops.emplace_back(op);
  return ops;
}

Conversion::Conversion(const Document& document, DraftGraph draft, const std::vector<TensorView>& inputs)
    : scope_{document.opset, document.batch, std::move(draft), document.budget} {
  for (const auto& [name, tensor] : document.initializers) {
    const auto* array = std::get_if<Array>(&tensor);
    scope_.values[name] =
        array != nullptr ? Value(*array) : Value(Unusable{"a tensor of a type that is not supported"});
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    scope_.values[document.inputs[i].name] = inputs[i];
    const DType dtype = document.inputs[i].dtype;
    if (is_floating(dtype)) continue;
    scope_.integers.insert(document.inputs[i].name);
    has_narrow_integers_ |= !is_one_of(dtype, DType::Bool, DType::I32, DType::I64);
  }
  for (const Node& node : document.nodes) {
    for (const std::string& name : node.outputs) {
      if (!name.empty() && scope_.values.contains(name))
        throw Error(fmt::format("it has two values named {}", in_quotes(name)));
    }
    convert(node);
    for (const std::string& name : node.outputs) {
      scope_.values.emplace(name, Unusable{"it reads an output that is not supported"});
      scope_.makers[name] = &node;
    }
  }
  find_output(document.output);
  if (output_) loose_ends_.push_back(output_->value);
  merge_activations(scope_.draft, loose_ends_);
  if (output_) loose_ends_.pop_back();
}

void Conversion::convert(const Node& node) try {
  const auto rule = rules_by_op().find(node.op);
  if (rule == rules_by_op().end()) throw Error("");
  for (const auto& [name, value] : node.attributes) {
    if (name != "consumed_inputs" && !is_among(name, rule->second.attributes))
      throw Error("the attribute " + in_quotes(name));
  }
  check_integers(node);
  rule->second.convert(NodeContext(scope_, node));
  const size_t typed =
      std::min(node.op == "Gather" ? 1 : SIZE_MAX, node.inputs.size());  // A Gather's indices do not set its type.
  const auto is_integer = [&](const std::string& name) { return scope_.integers.contains(name); };
  if (is_among(node.op, kIntegerKeepers) && std::ranges::any_of(std::span(node.inputs).first(typed), is_integer))
    scope_.integers.insert(node.outputs.begin(), node.outputs.end());
} catch (const OverLimit&) {
  throw;
} catch (const Error& error) {
  refuse(node, error.what());
  pass_over(node);
} catch (const Missing&) {
  pass_over(node);
}

void Conversion::check_integers(const Node& node) const {
  if (std::ranges::none_of(node.inputs, [&](const std::string& name) { return scope_.integers.contains(name); }))
    return;
  const bool may_wrap = has_narrow_integers_ && is_among(node.op, "Add Mul Sub");
  if (may_wrap || !(is_among(node.op, kIntegerKeepers) || is_among(node.op, kIntegerReaders)))
    throw Error("integer types");
}

void Conversion::pass_over(const Node& node) {
  Missing output;
  std::optional<TensorView> stand_in;
  for (const std::string& name : node.inputs) {
    const auto value = scope_.values.find(name);
    if (value == scope_.values.end()) continue;
    if (const auto* missing = std::get_if<Missing>(&value->second)) output.is_from_data |= missing->is_from_data;
    const TensorView* flow = std::get_if<TensorView>(&value->second);
    if (flow == nullptr) continue;
    output.is_from_data = true;
    loose_ends_.push_back(flow->value);
    if (is_among(node.op, kShapeKeepers)) stand_in = flow->of(scope_.draft.add_stub({.node = &node}, flow->value));
  }
  output.is_from_data &= !is_among(node.op, "Shape Size CastLike");  // These ops may read only a shape or a type.
  for (const std::string& name : node.outputs) scope_.values[name] = output;
  if (stand_in) scope_.values[node.outputs[0]] = *stand_in;
}

void Conversion::refuse(const Node& node, const std::string& reason) {
  Refusal& refusal = refusals_[{node.op, reason}];
  if (++refusal.count == 1) refusal.first_node = node.name;
}

void Conversion::find_output(const std::string& name) {
  const auto value = scope_.values.find(name);
  if (value != scope_.values.end()) {
    if (const auto* flow = std::get_if<TensorView>(&value->second)) {
      output_ = *flow;
      return;
    }
  }
  if (!refusals_.empty()) return;
  const auto* unusable = value == scope_.values.end() ? nullptr : std::get_if<Unusable>(&value->second);
  throw Error(fmt::format("its output, {}, cannot be used: {}", in_quotes(name),
                          unusable != nullptr ? unusable->reason : "it is not computed from the input's values"));
}

void Conversion::report(std::optional<ValueId> result) {
  if (result) loose_ends_.push_back(*result);
  const std::vector<int> readers = scope_.draft.reader_counts(loose_ends_);
  for (ValueId value = 0; value < readers.size(); ++value) {
    const std::optional<Stub>& stub = scope_.draft[value].stub;
    if (readers[value] > 0 && stub && stub->kind != Stub::Kind::Unknown) refuse(*stub->node, stub_reason(*stub));
  }
  if (refusals_.empty()) return;

  std::vector<std::string> items;
  for (const auto& [cause, refusal] : refusals_) {
    if (items.size() == kMostRefusalsListed) {
      items.push_back(fmt::format("and {} more", count_text(static_cast<int64_t>(refusals_.size() - items.size()))));
      break;
    }
    const auto& [op, reason] = cause;
    items.push_back(fmt::format("{}{}{} ({}{} {})", op.substr(0, 80), reason.empty() ? "" : ": ", reason,
                                count_text(refusal.count, "node"), refusal.count == 1 ? "," : ", such as",
                                in_quotes(refusal.first_node)));
  }
  const bool has_attention = std::ranges::any_of(refusals_, [](const auto& refusal) {
    const std::string& op = refusal.first.first;
    return op == "MatMul" || op == "RotaryEmbedding" || op.ends_with("Attention");
  });
  throw Error(fmt::format("convoy does not support {}", fmt::join(items, "; ")),
              has_attention ? "give a Hugging Face model's folder as --model DIR; export other attention with "
                              "opset_version=23, within the limits in convoy-onnx(7)"
                            : "convoy-onnx(7) lists the ops that it takes; replace these in the network, and export it "
                              "again");
}

}  // namespace convoy::onnx_import
