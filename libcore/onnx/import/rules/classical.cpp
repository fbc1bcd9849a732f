// The ops of the domain ai.onnx.ml that are layers too: those of scikit-learn's scalers and linear models.

#include <fmt/format.h>

#include "base/text.h"
#include "onnx/import/rules/rules.h"

namespace convoy::onnx_import {
namespace {

void convert_scaler(const NodeContext& step) {
  const Array offset = mapped(step, step.array("offset"), [](double x) { return -x; });
  step.give(joined(step, Multiply{}, joined(step, Add{}, step.flow(0), offset), step.array("scale")));
}

/// `coefficients` has a row for each output.
void give_linear_scores(const NodeContext& step, size_t output) {
  const std::string transform = step.text("post_transform", "NONE");
  if (transform != "NONE" && transform != "LOGISTIC" && transform != "SOFTMAX")
    throw Error("post_transform = " + in_quotes(transform));
  const Array& coefficients = step.array("coefficients");
  const TensorView& input = step.flow(0);
  if (input.rank() == 0 || input.size() != input.shape.back()) throw Error("its input is not a row");
  const int64_t outputs = coefficients.size() / input.size();
  if (outputs == 0 || outputs * input.size() != coefficients.size()) {
    throw Error(fmt::format("it has {}, for rows of {}", count_text(coefficients.size(), "coefficient"),
                            count_text(input.size(), "value")));
  }
  const Dense dense{.outputs = outputs, .bias = step.has("intercepts")};
  std::map<Role, Array> tensors{{Role::Weight, coefficients}};
  if (dense.bias) tensors.emplace(Role::Bias, step.array("intercepts"));
  DraftGraph& draft = step.draft();
  ValueId scores = draft.add(dense, {draft.reshape(input.value, {input.size()})}, std::move(tensors));
  if (transform == "LOGISTIC") scores = draft.add(Activation{.kind = ActivationKind::Sigmoid}, {scores});
  if (transform == "SOFTMAX") scores = draft.add(Softmax{}, {scores});
  step.give(TensorView::plain(scores, {1, outputs}), output);
}

void convert_linear_classifier(const NodeContext& step) {
  give_linear_scores(step, 1);
  step.give(Unusable{"it reads a classifier's label"});
}

}  // namespace

std::vector<Rule> classical_rules() {
  return {
      {"ai.onnx.ml.Scaler", "offset scale", convert_scaler},
      {"ai.onnx.ml.LinearClassifier",
       "classlabels_ints classlabels_strings coefficients intercepts multi_class post_transform",
       convert_linear_classifier},
      {"ai.onnx.ml.LinearRegressor", "coefficients intercepts post_transform targets",
       [](const NodeContext& step) { give_linear_scores(step, 0); }},
  };
}

}  // namespace convoy::onnx_import
