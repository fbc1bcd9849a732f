#include "onnx/export/encoding.h"

#include <algorithm>
#include <numbers>

#include "onnx/export/text_inputs.h"

namespace convoy::onnx_export {
namespace {

/// Applies `op` with an operand for each channel of a sample of `axes` axes, unless they are all `neutral`.
Value by_channel(Builder& out, const char* op, const Value& batch, const char* what, const std::vector<float>& operands,
                 float neutral, size_t axes = 1) {
  if (std::ranges::count(operands, neutral) == std::ssize(operands)) return batch;
  Shape shape(axes, 1);
  shape[0] = std::ssize(operands);
  return out.apply(op, {batch, out.floats(what, shape, operands)});
}

Value offsets(Builder& out, const char* what, const Scaling& scaling, size_t axes) {
  Shape shape(axes, 1);
  shape[0] = std::ssize(scaling.mean);
  std::vector<double> values(shape[0]);
  for (size_t i = 0; i < values.size(); ++i) values[i] = scaling.offset_of(i);
  return out.doubles(what, shape, values);
}

/// The input minus its offsets, as float32.
Value input_less_offsets(Builder& out, const Value& input, const Scaling& scaling, size_t axes) {
  if (scaling.offset.empty()) return input;
  return out.cast(out.apply("Sub", {input, offsets(out, "offset", scaling, axes)}), DType::F32);
}

Value standardised(Builder& out, const Value& batch, const Scaling& scaling, size_t axes) {
  const Value centred = by_channel(out, "Sub", batch, "mean", scaling.mean, 0, axes);
  return by_channel(out, "Div", centred, "std", scaling.deviation, 1, axes);
}

/// The values of all cycles, side by side. Each is a sine, and a cosine is a sine that is a quarter of a turn ahead.
struct CycleTerms {
  void add(int64_t column, const Cycle& cycle) {
    for (int64_t term = 0; term < cycle.features(); ++term) {
      const int64_t harmonic = term / 2 + 1;
      columns.push_back(column);
      periods.push_back(cycle.period);
      steps.push_back(cycle.step);
      angles.push_back(static_cast<float>(cycle.step_angle() * static_cast<double>(harmonic)));
      amplitudes.push_back(static_cast<float>(cycle.amplitude(harmonic)));
      leads.push_back(term % 2 == 0 ? 0 : std::numbers::pi_v<float> / 2);
    }
  }

  /// `missing` tells which cells of the input are NaN.
  Value encode(Builder& out, const Value& input, const Value& missing) const {
    const Shape shape{std::ssize(columns)};
    const Value sources = out.integers("cycle_columns", columns);
    const Value seconds = out.cast(out.apply("Gather", {input, sources}, {{"axis", 1}}), DType::I64);
    const Value phase = out.apply("Mod", {seconds, out.integers("periods", periods)});
    const Value counts = out.cast(out.apply("Div", {phase, out.integers("steps", steps)}), DType::F32);
    const Value turned = out.apply("Mul", {counts, out.floats("angles", shape, angles)});
    const Value sines = out.apply("Sin", {out.apply("Add", {turned, out.floats("leads", shape, leads)})});
    const Value terms = out.apply("Mul", {sines, out.floats("amplitudes", shape, amplitudes)});
    return out.apply("Where", {out.apply("Gather", {missing, sources}, {{"axis", 1}}), out.scalar("zero", 0), terms});
  }

  Integers columns, periods, steps;
  std::vector<float> angles, leads, amplitudes;
};

/// A table's columns are all encoded at once, so that there are few nodes however wide it is. That gives four blocks
/// side by side: a number for every column, a flag for every category, the cycles, and a missing-value indicator for
/// every column.
struct TableBlocks {
  explicit TableBlocks(const InputEncoding& encoding) {
    const std::vector<Column>& columns = encoding.form.columns;
    for (int64_t i = 0; i < std::ssize(columns); ++i) {
      if (encoding.is_embedded(i)) continue;
      for (size_t category = 0; category < columns[i].categories.size(); ++category) {
        flag_columns.push_back(i);
        flag_categories.push_back(static_cast<float>(category));
      }
      for (const Cycle& cycle : encoding.cycles[i]) cycles.add(i, cycle);
    }
    int64_t next_flag = std::ssize(columns);
    const int64_t first_term = next_flag + std::ssize(flag_columns);
    const int64_t first_indicator = first_term + std::ssize(cycles.columns);
    for (int64_t i = 0, term = 0; i < std::ssize(columns); ++i) {
      if (encoding.is_embedded(i)) continue;
      if (!columns[i].is_categorical()) features.push_back(i);
      for (size_t category = 0; category < columns[i].categories.size(); ++category) features.push_back(next_flag++);
      while (term < std::ssize(cycles.columns) && cycles.columns[term] == i) features.push_back(first_term + term++);
      if (encoding.has_indicator[i]) features.push_back(first_indicator + i);
    }
  }

  Integers flag_columns;
  std::vector<float> flag_categories;
  CycleTerms cycles;
  Integers features;  ///< The index in the blocks of each of the network's inputs.
};

Value encode_table(Builder& out, const InputEncoding& encoding, const Value& input, const Value& rows) {
  const TableBlocks layout(encoding);

  const Value missing = out.apply("IsNaN", {rows});
  const Value fill = out.floats("fill", encoding.form.shape, encoding.fill);
  Values blocks{standardised(out, out.apply("Where", {missing, fill, rows}), encoding.scaling, 1)};
  if (!layout.flag_columns.empty()) {
    // Neither NaN nor the index of an unseen category equals any of these, so both give all zeros.
    const Value categories = out.floats("categories", {std::ssize(layout.flag_categories)}, layout.flag_categories);
    const Value indices = out.apply("Gather", {rows, out.integers("columns", layout.flag_columns)}, {{"axis", 1}});
    blocks.push_back(out.cast(out.apply("Equal", {indices, categories}), DType::F32));
  }
  if (!layout.cycles.columns.empty()) blocks.push_back(layout.cycles.encode(out, input, missing));
  if (std::ranges::any_of(encoding.has_indicator, std::identity())) blocks.push_back(out.cast(missing, DType::F32));
  if (blocks.size() == 1 && encoding.embedded.empty()) return blocks[0];
  const Value joined = blocks.size() == 1 ? blocks[0] : out.apply("Concat", blocks, {{"axis", 1}});
  return out.apply("Gather", {joined, out.integers("features", layout.features)}, {{"axis", 1}});
}

void encode_input(Builder& out, const InputEncoding& encoding, const Value& input, Values& encoded) {
  const size_t axes = encoding.form.shape.size();
  if (encoding.form.kind == InputKind::Sparse)
    return encoded.push_back(by_channel(out, "Div", input, "std", encoding.scaling.deviation, 1));
  const Value values = input_less_offsets(out, input, encoding.scaling, axes);
  if (encoding.form.kind != InputKind::Table)
    return encoded.push_back(standardised(out, values, encoding.scaling, axes));
  if (encoding.network_shape()[0] > 0) encoded.push_back(encode_table(out, encoding, input, values));
  for (const size_t column : encoding.embedded) {
    const Value place = out.integers("column", {static_cast<int64_t>(column)});
    encoded.push_back(out.apply("Gather", {values, place}, {{"axis", 1}}));
  }
}

Value decode_numbers(Builder& out, const Scaling& scaling, Value outputs, size_t axes) {
  outputs = by_channel(out, "Mul", outputs, "target_std", scaling.deviation, 1, axes);
  outputs = by_channel(out, "Add", outputs, "target_mean", scaling.mean, 0, axes);
  if (scaling.offset.empty()) return outputs;
  return out.apply("Add", {out.cast(outputs, DType::F64), offsets(out, "target_offset", scaling, axes)});
}

/// log(sigmoid(x)). The softmax of these is the sigmoids over their sum, even where all the sigmoids round to 0.
Value log_sigmoid(Builder& out, const Value& logits) {
  return out.apply("Neg", {out.apply("Softplus", {out.apply("Neg", {logits})})});
}

}  // namespace

Values encode_inputs(Builder& out, const ModelInfo& model) {
  const Preprocessing& preprocessing = model.preprocessing;
  if (preprocessing.input().form.is_text()) return encode_text(out, model.graph);
  Values encoded;
  for (size_t i = 0; i < preprocessing.inputs.size(); ++i)
    encode_input(out, preprocessing.inputs[i], out.input(i), encoded);
  return encoded;
}

Values decode_outputs(Builder& out, const ModelInfo& model, const Value& outputs) {
  const Preprocessing& preprocessing = model.preprocessing;
  if (preprocessing.targets.kind == TargetKind::NextToken) return {outputs};
  if (preprocessing.targets.kind == TargetKind::Labels) return {outputs, out.apply("Sigmoid", {outputs})};
  if (preprocessing.targets.kind != TargetKind::Class)
    return {decode_numbers(out, preprocessing.numbers, outputs, preprocessing.output_shape().size())};
  const Value scores = model.loss.is_one_vs_rest ? log_sigmoid(out, outputs) : outputs;
  return {outputs, out.apply("Softmax", {scores}, {{"axis", 1}})};
}

}  // namespace convoy::onnx_export
