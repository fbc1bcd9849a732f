#include "model_source/transformer_choice.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "graph/presets/several_inputs.h"
#include "model_source/set_choice.h"

namespace convoy {
namespace {

/// The index of the input that gives the tokens. Throws a usage Error if the preset cannot take that input.
size_t input_of_tokens(const TransformerPreset& preset, const Preprocessing& fitted, const Dataset& data) {
  const auto is_row = [](const InputEncoding& input) { return input.form.is_row(); };
  const size_t main = (std::ranges::find_if_not(fitted.inputs, is_row) - fitted.inputs.begin()) % fitted.inputs.size();
  const InputForm& form = fitted.inputs[main].form;
  const std::string has = fmt::format("{} has {}", data.input(main).name(), data.input(main).form().describe());
  if (!form.is_text() && (form.is_row() || form.shape.size() > 3)) {
    throw usage_error("the preset transformer takes text, signals, sets and images, but " + has,
                      form.is_row() ? "use mlp for rows; if each row is a signal, shard with --layout nl"
                                    : "use unet or a network file for volumes");
  }
  if (!preset.kind || form.shape.size() == 2) return main;
  throw usage_error(
      fmt::format("a {} has the shape [features, length], but {}", kSequenceKindNames.name(*preset.kind), has),
      form.is_text() ? "leave that word out of --model"
                     : "shard an array [samples, items, features] with --layout nlc");
}

}  // namespace

std::vector<float> choose_transformer(const ModelRecipe& recipe, Ingredients& found, Preprocessing& fitted,
                                      const Dataset& data) {
  const std::optional<TransformerPreset> preset = parse_transformer(recipe.network);
  if (!preset) return {};
  found.is_preset = false;
  const size_t main = input_of_tokens(*preset, fitted, data);
  const InputForm& form = fitted.inputs[main].form;
  if (form.is_text()) {
    found.graph = text_transformer(*preset, form.text.columns.size() > 1, fitted.targets.kind == TargetKind::NextToken);
    return {};
  }
  const bool per_pixel = fitted.targets.per_pixel || fitted.reconstructs_input;
  std::optional<FoundSet> set;
  if (form.shape.size() == 2) set = choose_set(preset->kind, main, found.earlier.has_value(), fitted, data);
  const std::vector<NamedShape> inputs = fitted.network_inputs();
  if (!set) {
    found.graph =
        stack_inputs(inputs, [&](const Shape& shape) { return patch_transformer(*preset, shape, per_pixel); });
    return {};
  }
  found.graph = set_transformer(*preset, set->inputs, per_pixel);
  declare_in_order(found.graph, inputs);
  return found.weights ? std::vector<float>() : std::move(set->shift);
}

void fill_item_shift(const std::vector<float>& shift, const ParameterLayout& layout, std::span<float> weights) {
  for (const Parameter& parameter : layout.parameters) {
    if (parameter.name() == kItemShiftName) std::ranges::copy(shift, parameter.in(weights).begin());
  }
}

}  // namespace convoy
