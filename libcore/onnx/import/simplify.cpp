#include "onnx/import/simplify.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <set>
#include <utility>

namespace convoy::onnx_import {
namespace {

constexpr size_t kLongestFormula = 16;

double activation_at(const Activation& function, double x) {
  using enum ActivationKind;
  switch (function.kind) {
    case Relu: return std::max(x, 0.0);
    case Elu: return x > 0 ? x : function.slope * std::expm1(x);
    case Tanh: return std::tanh(x);
    case Sigmoid: return 1 / (1 + std::exp(-x));
    case Gelu: return x * (1 + std::erf(x / std::numbers::sqrt2)) / 2;
    case GeluTanh: return x * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x))) / 2;
    case Silu: return x / (1 + std::exp(-x));
    case LeakyRelu: return x > 0 ? x : function.slope * x;
    case HardSwish: return x * std::clamp(x / 6 + 0.5, 0.0, 1.0);
    default: return std::clamp<double>(function.slope * x + function.offset, function.low, function.high);
  }
}

bool is_pointwise(const DraftLayer& layer) {
  if (layer.stub) return layer.stub->kind == Stub::Kind::Erf || layer.stub->kind == Stub::Kind::Power;
  return std::holds_alternative<Activation>(layer.op) || std::holds_alternative<Add>(layer.op) ||
         std::holds_alternative<Multiply>(layer.op);
}

/// Pointwise layers that compute a function of one value.
struct Formula {
  ValueId argument = 0;
  std::set<ValueId> layers;

  double at(const DraftGraph& draft, double x) const {
    std::map<ValueId, double> known{{argument, x}};
    for (const ValueId value : layers) {
      const DraftLayer& layer = draft[value];
      const double first = known.at(layer.sources.front());
      const double second = known.at(layer.sources.back());
      if (layer.stub) {
        known[value] = layer.stub->kind == Stub::Kind::Erf ? std::erf(first) : std::pow(first, layer.stub->exponent);
      } else if (const auto* function = std::get_if<Activation>(&layer.op)) {
        known[value] = activation_at(*function, first);
      } else {
        known[value] = std::holds_alternative<Add>(layer.op) ? first + second : first * second;
      }
    }
    return known.rbegin()->second;
  }

  /// Exporters order the same arithmetic in many ways, so this compares values and not structure. The probes run from
  /// 1/64 to the largest floats, and the tolerance is that of constants which were rounded to float32.
  bool computes(const DraftGraph& draft, const Activation& function) const {
    for (double size = 1.0 / 64; size < 1e38; size *= size < 16 ? 1.125 : 16) {
      for (const double x : {size, -size}) {
        const double expected = activation_at(function, x);
        if (!(std::abs(at(draft, x) - expected) <= 1e-6 * std::max(std::min(size, 8.0), std::abs(expected)) + 1e-7))
          return false;
      }
    }
    return true;
  }
};

/// The formulas that end at `last`, the longest first.
std::vector<Formula> formulas_ending_at(const DraftGraph& draft, ValueId last) {
  std::vector<Formula> formulas;
  std::set<ValueId> layers;
  std::set<ValueId> pending{last};
  while (layers.size() < kLongestFormula && is_pointwise(draft[*pending.rbegin()])) {
    const ValueId latest = pending.extract(*pending.rbegin()).value();
    layers.insert(latest);
    pending.insert(draft[latest].sources.begin(), draft[latest].sources.end());
    if (pending.size() == 1 && layers.size() > 1) formulas.insert(formulas.begin(), {*pending.begin(), layers});
  }
  return formulas;
}

void merge_activation(DraftGraph& draft, ValueId last) {
  using enum ActivationKind;
  const std::array functions{Activation::usual(Silu),        Activation::usual(Gelu),
                             Activation::usual(GeluTanh),    Activation::usual(HardSwish),
                             Activation::usual(HardSigmoid), Activation{.kind = Clip, .low = 0, .high = 6}};
  for (const Formula& formula : formulas_ending_at(draft, last)) {
    for (const Activation& function : functions) {
      if (!formula.computes(draft, function)) continue;
      draft[last].op = function;
      draft[last].sources = {formula.argument};
      draft[last].stub.reset();
      return;
    }
  }
}

/// The constant with a value for each channel that `layer` joins its first source with, if it is such a `Join`.
template <typename Join>
const Array* channel_operand(DraftGraph& draft, DraftLayer& layer) {
  if (layer.as<Join>() == nullptr) return nullptr;
  DraftLayer& operand = draft[layer.sources[1]];
  const int64_t channels = layer.output[0];
  const bool fits = operand.as<Constant>() != nullptr && operand.output[0] == channels &&
                    element_count(operand.output) == channels && draft[layer.sources[0]].output == layer.output;
  return fits ? &operand.tensors.at(Role::Weight) : nullptr;
}

/// Null unless the layer is a dense one or a convolution.
bool* bias_switch(DraftLayer& layer) {
  if (auto* dense = layer.as<Dense>()) return &dense->bias;
  if (auto* conv = layer.as<Conv3d>()) return &conv->bias;
  if (auto* conv = layer.as<ConvTranspose>()) return &conv->bias;
  if (auto* conv = layer.as<ConvTranspose3d>()) return &conv->bias;
  auto* conv = layer.as<Conv>();
  return conv != nullptr ? &conv->bias : nullptr;
}

SampleNorm* sample_norm(DraftLayer& layer) {
  if (auto* norm = layer.as<LayerNorm>()) return norm;
  return layer.as<GroupNorm>();
}

}  // namespace

void merge_activations(DraftGraph& draft, const std::vector<ValueId>& results) {
  std::vector<bool> is_needed(draft.size());
  for (const ValueId result : results) is_needed[result] = true;
  for (ValueId value = draft.size(); value-- > 0;) {
    if (!is_needed[value]) continue;
    merge_activation(draft, value);
    for (const ValueId source : draft[value].sources) is_needed[source] = true;
  }
}

void absorb_constants(DraftGraph& draft, ValueId result) {
  const std::vector<int> readers = draft.reader_counts({result});
  for (ValueId value = 0; value < draft.size(); ++value) {
    const Array* shift = channel_operand<Add>(draft, draft[value]);
    if (shift == nullptr || readers[draft[value].sources[0]] != 1) continue;
    DraftLayer merged = draft[draft[value].sources[0]];
    if (const Array* scale = channel_operand<Multiply>(draft, merged)) {
      if (readers[merged.sources[0]] != 1) continue;
      merged = DraftLayer(draft[merged.sources[0]]);
      SampleNorm* norm = sample_norm(merged);
      if (norm == nullptr || !norm->is_centred || std::exchange(norm->affine, true)) continue;
      merged.tensors.emplace(Role::Weight, *scale);
    } else if (bool* has_bias = bias_switch(merged); has_bias == nullptr || std::exchange(*has_bias, true)) {
      continue;
    }
    merged.tensors.emplace(Role::Bias, *shift);
    draft[value] = std::move(merged);
  }
}

}  // namespace convoy::onnx_import
