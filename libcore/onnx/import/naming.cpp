#include "onnx/import/naming.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/text.h"

namespace convoy::onnx_import {
namespace {

/// Whether an exporter made the name up, for a tensor that it computed from the network's own.
bool is_made_up(std::string_view name) {
  return name.starts_with("onnx::") || name.starts_with("val_") || name.starts_with("const_fold_opt") ||
         parse_integer(name).has_value();
}

/// "fc" for PyTorch's "fc.weight", and "dense" for Keras's "dense/kernel:0" or "dense/MatMul/ReadVariableOp:0".
std::string_view prefix_of(std::string_view name) {
  const auto parent = [](std::string_view path, char separator) {
    const size_t end = path.rfind(separator);
    return end == std::string_view::npos ? std::string_view() : path.substr(0, end);
  };
  if (name.find('/') == std::string_view::npos) return parent(name, '.');
  const std::string_view folder = parent(name, '/');
  constexpr std::array kOpFolders{"/BiasAdd",   "/Cast",        "/Conv2D",    "/MatMul", "/Tensordot",
                                  "/batchnorm", "/convolution", "/depthwise", "/mul"};
  const bool ends_in_op = std::ranges::any_of(kOpFolders, [&](const char* op) { return folder.ends_with(op); });
  return ends_in_op ? parent(folder, '/') : folder;
}

class Namer {
 public:
  Namer(const DraftGraph& draft, const std::vector<ValueId>& values) : draft_(draft) {
    for (const NamedShape& input : draft.inputs()) {
      layers_.emplace(layers_.size(), input.name);
      taken_layers_.insert(input.name);
    }
    for (const ValueId value : values) {
      for (const auto& [role, tensor] : draft[value].tensors) ++uses_[tensor.name];
    }
    for (const ValueId value : values) name_after_tensors(value);
    for (const ValueId value : values) name_after_op(value);
    // A name that several layers read goes to the one that it fits, or else to the first.
    for (const bool only_fitting : {true, false}) {
      for (const ValueId value : values) keep_tensor_names(value, only_fitting);
    }
  }

  const std::string& layer_name(ValueId value) const { return layers_.at(value); }

  /// Chooses a unique name for a layer's tensor. Call it once for each tensor.
  std::string tensor_name(ValueId value, Role role) {
    const auto kept = tensors_.find({value, role});
    if (kept != tensors_.end()) return kept->second;
    const std::string usual = usual_name(value, role);
    std::string name = usual;
    for (int copy = 2; !taken_tensors_.insert(name).second; ++copy) name = fmt::format("{}_{}", usual, copy);
    return name;
  }

 private:
  std::string usual_name(ValueId value, Role role) const { return Layer{layers_.at(value)}.tensor_name(role); }

  void name_after_tensors(ValueId value) {
    const DraftLayer& layer = draft_[value];
    // A constant is one tensor of a module, whose name may belong to another layer.
    if (std::holds_alternative<Constant>(layer.op)) return;
    for (const bool may_be_shared : {false, true}) {
      for (const auto& [role, tensor] : layer.tensors) {
        const std::string prefix = printable(prefix_of(tensor.name));
        if (prefix.empty() || (uses_[tensor.name] > 1 && !may_be_shared) || !taken_layers_.insert(prefix).second)
          continue;
        layers_[value] = prefix;
        named_by_file_.insert(value);
        return;
      }
    }
  }

  void name_after_op(ValueId value) {
    const std::string description = describe(draft_[value].op);
    const std::string kind = description.substr(0, description.find_first_of(" ,"));
    while (!layers_.contains(value)) {
      const std::string name = fmt::format("{}_{}", kind, ++kinds_[kind]);
      if (taken_layers_.insert(name).second) layers_[value] = name;
    }
  }

  void keep_tensor_names(ValueId value, bool only_fitting) {
    for (const auto& [role, tensor] : draft_[value].tensors) {
      const std::string name = printable(tensor.name);
      if (name.empty() || (is_made_up(name) && named_by_file_.contains(value))) continue;
      if (only_fitting && name != usual_name(value, role)) continue;
      if (taken_tensors_.insert(name).second) tensors_[{value, role}] = name;
    }
  }

  const DraftGraph& draft_;
  std::map<std::string_view, int> uses_;
  std::map<std::string, int> kinds_;
  std::map<ValueId, std::string> layers_;
  std::set<ValueId> named_by_file_;
  std::map<std::pair<ValueId, Role>, std::string> tensors_;
  std::set<std::string> taken_layers_{kInputName};
  std::set<std::string> taken_tensors_{"__metadata__"};
};

/// The names of the weights that several layers share. Uniform tensors do not count, because exporters also merge
/// tensors that merely start out equal, which are all ones or all zeros.
std::vector<std::string> tied_tensors(const DraftGraph& draft, const std::vector<ValueId>& values) {
  std::map<std::string_view, int> uses;
  std::vector<std::string> tied;
  for (const ValueId value : values) {
    const auto* constant = std::get_if<Constant>(&draft[value].op);
    if (constant != nullptr && !constant->trained) continue;
    for (const auto& [role, tensor] : draft[value].tensors) {
      if (!tensor.origin.empty() && ++uses[tensor.origin] == 2 && !tensor.is_uniform())
        tied.push_back(in_quotes(tensor.origin));
    }
  }
  return tied;
}

}  // namespace

void name_and_copy(const DraftGraph& draft, ValueId result, Budget& budget, OnnxNetwork& network) {
  const std::vector<int> readers = draft.reader_counts({result});
  std::vector<ValueId> values;
  for (ValueId value = draft.inputs().size(); value < draft.size(); ++value) {
    if (readers[value] == 0) continue;
    values.push_back(value);
    for (const auto& [role, tensor] : draft[value].tensors) budget.spend(4 * tensor.size());
  }
  if (std::ssize(values) > kMaxLayers) {
    throw Error(fmt::format("it has {}, and a model may have {}", count_text(std::ssize(values), "layer"),
                            count_text(kMaxLayers)));
  }

  Namer namer(draft, values);
  network.graph = {.inputs = draft.inputs()};
  ValueId previous = 0;
  for (const ValueId value : values) {
    Layer layer{namer.layer_name(value), draft[value].op};
    if (draft[value].sources != std::vector{previous}) {
      for (const ValueId source : draft[value].sources) layer.inputs.push_back(namer.layer_name(source));
    }
    for (const auto& [role, tensor] : draft[value].tensors) {
      const std::string name = namer.tensor_name(value, role);
      if (name != layer.tensor_name(role)) layer.tensor_names[role] = name;
      network.tensors[name] = tensor.floats();
    }
    network.graph.layers.push_back(std::move(layer));
    previous = value;
  }
  if (const std::vector<std::string> tied = tied_tensors(draft, values); !tied.empty()) {
    network.notices.push_back(fmt::format(
        "several layers share {}; each gets its own copy, and training lets the copies differ", list_text(tied)));
  }
}

}  // namespace convoy::onnx_import
