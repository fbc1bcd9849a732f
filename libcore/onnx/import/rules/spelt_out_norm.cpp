// Finds the layer norms that exporters write as arithmetic, by looking back from their last node:
//
//   PyTorch, before opset 17:  (x - mean) / sqrt(variance + epsilon)
//   Keras:                     (x - mean) * gain, where gain = weight / sqrt(variance + epsilon)
//   earlier Keras:             x * gain + (bias - mean * gain)

#include "onnx/import/rules/rules.h"

namespace convoy::onnx_import {
namespace {

/// One input of a node.
struct Term {
  NodeContext step;
  size_t input;

  const std::string& name() const { return step.node().inputs.at(input); }
  std::optional<NodeContext> made_by(std::string_view op) const { return step.maker(input, op); }
};

/// The tensor that is normalised, and how.
struct Moments {
  Term data;
  Axes axes;
  double epsilon = 0;
  std::optional<Term> weight;
};

std::optional<Moments> as_mean(Term term) {
  // Where tf2onnx has moved a transpose away, it may leave a Reshape that does nothing.
  if (const std::optional<NodeContext> idle = term.made_by("Reshape");
      idle && idle->shape(0) == term.step.shape(term.input))
    term = {*idle, 0};
  std::optional<NodeContext> mean = term.made_by("ReduceMean");
  if (!mean) mean = term.made_by("GlobalAveragePool");
  if (!mean || mean->integer("keepdims", 1) == 0) return std::nullopt;
  return Moments{{*mean, 0}, reduced_axes(*mean)};
}

bool agree(const std::optional<Moments>& one, const std::optional<Moments>& other) {
  return one && other && one->data.name() == other->data.name() && one->axes == other->axes;
}

/// x - mean
std::optional<Moments> as_centred(const Term& term) {
  const std::optional<NodeContext> difference = term.made_by("Sub");
  if (!difference) return std::nullopt;
  std::optional<Moments> mean = as_mean({*difference, 1});
  return mean && mean->data.name() == Term{*difference, 0}.name() ? mean : std::nullopt;
}

/// What `term` is the square of.
std::optional<Term> root_of(const Term& term) {
  if (const std::optional<NodeContext> power = term.made_by("Pow"); power && power->scalar(1) == 2.0)
    return Term{*power, 0};
  const std::optional<NodeContext> product = term.made_by("Mul");
  if (product && Term{*product, 0}.name() == Term{*product, 1}.name()) return Term{*product, 0};
  return std::nullopt;
}

/// The mean of x - mean, or of its square.
std::optional<Moments> as_central_moment(const Term& term, bool of_square) {
  const std::optional<Moments> mean = as_mean(term);
  if (!mean) return std::nullopt;
  const std::optional<Term> base = of_square ? root_of(mean->data) : mean->data;
  std::optional<Moments> centred = base ? as_centred(*base) : std::nullopt;
  return centred && centred->axes == mean->axes ? centred : std::nullopt;
}

/// Against rounding, Keras also subtracts the square of the mean of x - mean, which is 0, and clips at 0.
std::optional<Moments> as_variance(Term term) {
  if (const std::optional<NodeContext> clip = term.made_by("Max"); clip && clip->scalar(1) == 0.0) term = {*clip, 0};
  const std::optional<NodeContext> difference = term.made_by("Sub");
  if (!difference) return as_central_moment(term, true);
  std::optional<Moments> variance = as_central_moment({*difference, 0}, true);
  const std::optional<Term> residue = root_of({*difference, 1});
  return residue && agree(as_central_moment(*residue, false), variance) ? variance : std::nullopt;
}

/// sqrt(variance + epsilon)
std::optional<Moments> as_deviation(const Term& term) {
  const std::optional<NodeContext> root = term.made_by("Sqrt");
  const std::optional<NodeContext> sum = root ? root->maker(0, "Add") : std::nullopt;
  if (!sum) return std::nullopt;
  const size_t data = sum->is_constant(0) ? 1 : 0;
  const std::optional<double> epsilon = sum->scalar(1 - data);
  std::optional<Moments> moments = epsilon ? as_variance({*sum, data}) : std::nullopt;
  if (moments) moments->epsilon = as_written(*epsilon);
  return moments;
}

std::optional<Moments> as_inverse_deviation(const Term& term) {
  if (const std::optional<NodeContext> inverse = term.made_by("Reciprocal")) return as_deviation({*inverse, 0});
  const std::optional<NodeContext> quotient = term.made_by("Div");
  return quotient && quotient->scalar(0) == 1.0 ? as_deviation({*quotient, 1}) : std::nullopt;
}

std::optional<Moments> as_gain(const Term& term) {
  const std::optional<NodeContext> product = term.made_by("Mul");
  if (!product) return as_inverse_deviation(term);
  const size_t weight = product->is_constant(0) ? 0 : 1;
  std::optional<Moments> moments =
      product->is_constant(weight) ? as_inverse_deviation({*product, 1 - weight}) : std::nullopt;
  if (moments) moments->weight = Term{*product, weight};
  return moments;
}

/// The constant in `bias - mean * gain`, or in `-mean * gain + bias`.
std::optional<Term> bias_in(const Term& shift, const Term& gain, const Moments& moments) {
  const std::optional<NodeContext> sum = shift.made_by("Sub") ? shift.made_by("Sub") : shift.made_by("Add");
  if (!sum) return std::nullopt;
  const bool subtracts = sum->node().op == "Sub";
  const size_t bias = subtracts || sum->is_constant(0) ? 0 : 1;
  const std::optional<NodeContext> product = sum->maker(1 - bias, "Mul");
  if (!product || !sum->is_constant(bias) || Term{*product, 1}.name() != gain.name()) return std::nullopt;
  const std::optional<NodeContext> holder = subtracts ? product : product->maker(0, "Neg");
  if (!holder || !agree(as_mean({*holder, 0}), moments)) return std::nullopt;
  return Term{*sum, bias};
}

TensorView normed(const NodeContext& step, const Moments& moments) {
  const TensorView norm = layer_normed(step, moments.data.step.flow(moments.data.input), moments.axes, moments.epsilon);
  return moments.weight ? joined(step, Multiply{}, norm, moments.weight->step.weights(moments.weight->input)) : norm;
}

std::optional<TensorView> keras_layer_norm(const NodeContext& step) {
  const std::optional<NodeContext> product = step.maker(0, "Mul");
  const std::optional<Moments> moments = product ? as_gain({*product, 1}) : std::nullopt;
  if (!moments || moments->data.name() != Term{*product, 0}.name()) return std::nullopt;
  const std::optional<Term> bias = bias_in({step, 1}, {*product, 1}, *moments);
  if (!bias) return std::nullopt;
  return joined(step, Add{}, normed(step, *moments), bias->step.weights(bias->input));
}

}  // namespace

std::optional<TensorView> spelt_out_layer_norm(const NodeContext& step) {
  const std::string& op = step.node().op;
  if (op == "Add") return keras_layer_norm(step);
  if (op != "Div" && op != "Mul") return std::nullopt;
  const std::optional<Moments> moments = op == "Div" ? as_deviation({step, 1}) : as_gain({step, 1});
  if (!moments || !agree(as_centred({step, 0}), moments)) return std::nullopt;
  return normed(step, *moments);
}

}  // namespace convoy::onnx_import
