#include "model/onnx_export/encoding.h"

#include <algorithm>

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

Value standardised(Builder& out, const Value& batch, const Scaling& scaling, size_t axes) {
  const Value centred = by_channel(out, "Sub", batch, "mean", scaling.mean, 0, axes);
  return by_channel(out, "Div", centred, "std", scaling.deviation, 1, axes);
}

/// A table's columns are worked on all at once, so that the nodes are few however wide it is. That gives three blocks
/// side by side: a number for every column, a flag for every category, and an indicator for every column.
struct TableBlocks {
  explicit TableBlocks(const Preprocessing& preprocessing) {
    const std::vector<Column>& columns = preprocessing.input.columns;
    for (int64_t i = 0; i < std::ssize(columns); ++i) {
      for (size_t category = 0; category < columns[i].categories.size(); ++category) {
        flag_columns.push_back(i);
        flag_categories.push_back(static_cast<float>(category));
      }
    }
    int64_t next_flag = std::ssize(columns);
    const int64_t first_indicator = next_flag + std::ssize(flag_columns);
    for (int64_t i = 0; i < std::ssize(columns); ++i) {
      if (!columns[i].is_categorical()) features.push_back(i);
      for (size_t category = 0; category < columns[i].categories.size(); ++category) features.push_back(next_flag++);
      if (preprocessing.has_indicator[i]) features.push_back(first_indicator + i);
    }
  }

  Integers flag_columns;
  std::vector<float> flag_categories;
  Integers features;  ///< where in the blocks each of the network's inputs is
};

Value encode_table(Builder& out, const Preprocessing& preprocessing) {
  const Value& rows = out.input();
  const TableBlocks layout(preprocessing);
  const auto as_floats = [&](const Value& truths) { return out.apply("Cast", {truths}, {{"to", kFloatType}}); };

  const Value missing = out.apply("IsNaN", {rows});
  const Value fill = out.floats("fill", preprocessing.input.shape, preprocessing.fill);
  Values blocks{standardised(out, out.apply("Where", {missing, fill, rows}), preprocessing.inputs, 1)};
  if (!layout.flag_columns.empty()) {
    // Neither NaN nor the index of an unseen category equals any of these, so both give all zeros.
    const Value categories = out.floats("categories", {std::ssize(layout.flag_categories)}, layout.flag_categories);
    const Value indices = out.apply("Gather", {rows, out.integers("columns", layout.flag_columns)}, {{"axis", 1}});
    blocks.push_back(as_floats(out.apply("Equal", {indices, categories})));
  }
  if (std::ranges::any_of(preprocessing.has_indicator, std::identity())) blocks.push_back(as_floats(missing));
  if (blocks.size() == 1) return blocks[0];
  const Value joined = out.apply("Concat", blocks, {{"axis", 1}});
  return out.apply("Gather", {joined, out.integers("features", layout.features)}, {{"axis", 1}});
}

}  // namespace

Value encode_input(Builder& out, const Preprocessing& preprocessing) {
  const InputForm& form = preprocessing.input;
  if (form.kind == InputKind::Table) return encode_table(out, preprocessing);
  if (form.kind == InputKind::Sparse)
    return by_channel(out, "Div", out.input(), "std", preprocessing.inputs.deviation, 1);
  return standardised(out, out.input(), preprocessing.inputs, form.shape.size());
}

Value decode_numbers(Builder& out, const Scaling& scaling, Value outputs) {
  outputs = by_channel(out, "Mul", outputs, "target_std", scaling.deviation, 1);
  return by_channel(out, "Add", outputs, "target_mean", scaling.mean, 0);
}

}  // namespace convoy::onnx_export
