#include "model_source/attention_checks.h"

#include <fmt/format.h>

#include "base/io/console.h"
#include "base/text.h"

namespace convoy {

void warn_of_open_attention(const ModelInfo& model) {
  if (!model.preprocessing.input().form.is_text()) return;
  const bool predicts_tokens = model.preprocessing.targets.kind == TargetKind::NextToken;
  for (const Layer& layer : model.graph.layers) {
    const auto* attention = std::get_if<Attention>(&layer.op);
    if (attention == nullptr || attention->is_causal || (attention->is_masked && !predicts_tokens)) continue;
    warn(fmt::format("the attention {} sees {}", in_quotes(layer.name),
                     predicts_tokens ? "the tokens that it is to predict; give it `causal: true`"
                                     : "the texts' padding; give it attention_mask as a second input"));
    return;
  }
}

}  // namespace convoy
