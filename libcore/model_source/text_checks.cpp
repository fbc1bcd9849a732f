#include "model_source/text_checks.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "graph/presets/presets.h"

namespace convoy {

void check_preset_takes_text(const std::string& network, const Schema& schema) {
  const std::string_view name = split(network, ':')[0];
  if (!schema.input().is_text() || name == "transformer" || std::ranges::count(preset_names(), name) == 0) return;
  throw usage_error(
      fmt::format("the preset {} does not take text", name),
      "use --model transformer:LAYERS,WIDTH,HEADS to train from scratch, or --model DIR for a Hugging Face folder");
}

void check_text_recipe(const ModelRecipe& recipe, const Ingredients& found, const Dataset& data) {
  const InputForm& form = data.schema().input();
  if (!form.is_text()) return;
  // The other two choices of --normalize say whether to scale the numbers to predict.
  const bool scales =
      recipe.scaling.normalize && !is_one_of(*recipe.scaling.normalize, Normalize::Auto, Normalize::None);
  for (const auto& [what, is_given] : {std::pair("--target input", static_cast<bool>(recipe.target)),
                                       {"--mean", recipe.scaling.has_numbers()},
                                       {"this --normalize", scales},
                                       {"an ONNX model", found.onnx.has_value()}}) {
    if (is_given)
      throw usage_error(fmt::format("{} does not go with text, which {} has", what, data.name()), "leave it out");
  }
  if (found.earlier && found.earlier->preprocessing.input().form.is_text())
    require_same_tokenizer(form.text, data.name(), found.earlier->preprocessing.input().form.text,
                           found.weights->name());
}

}  // namespace convoy
