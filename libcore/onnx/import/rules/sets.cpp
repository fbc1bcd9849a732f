// Embeddings, and the masked pools that people write as arithmetic, which are found by looking back from their last
// node:
//
//   (x * mask).sum(1) / mask.sum(1).clamp(min=1)
//   x.masked_fill(mask == 0, -inf).amax(1)

#include <algorithm>
#include <array>

#include "onnx.pb.h"
#include "onnx/import/rules/rules.h"

namespace convoy::onnx_import {
namespace {

/// The most nodes that a search looks back over, which keeps the import's time linear.
constexpr int kLongestDetour = 8;
/// A count that has at most this added is only being kept from zero.
constexpr double kLargestGuard = 1e-6;

bool casts_to_boolean(const NodeContext& step) { return step.integer("to", 0) == onnx::Tensor::BOOL; }

ValueId mask_origin(const DraftGraph& draft, const TensorView& mask) {
  return draft.before_moves(untested(draft, mask.of(draft.before_moves(mask.value))).value);
}

/// Whether two layers compute the same. An exporter that does not optimise writes a mask anew for each use.
bool are_twins(const DraftGraph& draft, ValueId one, ValueId other, int depth = kLongestDetour) {
  if (one == other) return true;
  const DraftLayer& left = draft[one];
  const DraftLayer& right = draft[other];
  if (depth == 0 || draft.is_input(std::min(one, other)) || left.stub || right.stub) return false;
  if (!is_any<Activation, Flatten, Multiply, Pad, Reshape, Transpose>(left.op)) return false;
  const auto sources_agree = [&](ValueId x, ValueId y) { return are_twins(draft, x, y, depth - 1); };
  return describe(left.op) == describe(right.op) && left.output == right.output &&
         std::ranges::equal(left.sources, right.sources, sources_agree);
}

/// Values, and a mask that has one value for each of the items that the node `reduction` reduces.
struct MaskedItems {
  NodeContext reduction;
  TensorView values;
  TensorView mask;

  bool fits() const {
    const Axes reduced = reduced_axes(reduction);
    if (reduced.empty() || reduced[0] == 0 || values.shape != reduction.shape(0)) return false;
    Shape items(values.rank(), 1);
    for (const int64_t axis : reduced) items[axis] = values.shape[axis];
    return mask.shape == items;
  }

  TensorView pooled(const Op& pool) const {
    DraftGraph& draft = reduction.draft();
    const Axes reduced = reduced_axes(reduction);
    TensorView flow = with_channels(draft, values, without(values.order, reduced));
    Shape stored = draft[flow.value].output;
    if (stored.size() == 1) stored.push_back(1);
    const ValueId items = draft.reshape(flow.value, stored);
    stored[0] = 1;
    flow.value = draft.add(pool, {items, arranged(draft, untested(draft, mask), flow.order, stored).value});
    for (const int64_t axis : reduced) flow.shape[axis] = 1;
    return reduction_result(reduction, flow);
  }
};

/// Finds a Where before `reduction` that puts a number for which `is_fill` holds in place of some items.
std::optional<MaskedItems> filled_items(const NodeContext& reduction, bool (*is_fill)(double)) {
  const std::optional<NodeContext> where = reduction.maker(0, "Where");
  const std::optional<TensorView> condition = where ? plain_mask(*where, 0) : std::nullopt;
  if (!where || !condition) return std::nullopt;
  const size_t data = where->is_constant(1) ? 2 : 1;
  const std::optional<double> fill = where->scalar(3 - data);
  if (!fill || !is_fill(*fill) || where->is_constant(data)) return std::nullopt;
  const MaskedItems items{reduction, where->flow(data), zero_test(*where, *condition, data == 2)};
  return items.fits() ? std::optional(items) : std::nullopt;
}

std::vector<MaskedItems> summed_items(const NodeContext& sum) {
  if (const auto items = filled_items(sum, [](double fill) { return fill == 0; })) return {*items};
  std::vector<MaskedItems> readings;
  const std::optional<NodeContext> product = sum.maker(0, "Mul");
  for (size_t data = 0; product && data < 2; ++data) {
    const std::optional<TensorView> mask = plain_mask(*product, 1 - data);
    if (!mask || product->is_constant(data)) continue;
    if (const MaskedItems items{sum, product->flow(data), *mask}; items.fits()) readings.push_back(items);
  }
  return readings;
}

/// If the node passes a count on, or only keeps it from zero, returns which of its inputs is the count.
std::optional<size_t> count_passed_by(const NodeContext& step) {
  const std::string& op = step.node().op;
  if (op == "Clip") {
    const bool only_guards = step.number("min", 1, 0) <= 1 && step.number("max", 2, 1e30) >= 1e30;
    return only_guards ? std::optional<size_t>(0) : std::nullopt;
  }
  if (op != "Max" && op != "Add") return !casts_to_boolean(step) ? std::optional<size_t>(0) : std::nullopt;
  const size_t data = step.is_constant(0) ? 1 : 0;
  const std::optional<double> guard = step.input_count() == 2 ? step.scalar(1 - data) : std::nullopt;
  return guard && *guard >= 0 && *guard <= (op == "Max" ? 1 : kLargestGuard) ? std::optional(data) : std::nullopt;
}

/// The ReduceSum that a Div node's divisor comes from.
std::optional<NodeContext> divisor_sum(NodeContext step) {
  size_t input = 1;
  for (int detour = 0; detour < kLongestDetour && !step.maker(input, "ReduceSum"); ++detour) {
    std::optional<NodeContext> maker;
    for (const char* op : {"Clip", "Max", "Add", "Cast", "CastLike", "Unsqueeze", "Reshape", "Expand"}) {
      if (!maker) maker = step.maker(input, op);
    }
    const std::optional<size_t> count = maker ? count_passed_by(*maker) : std::nullopt;
    if (!maker || !count) break;
    step = *maker;
    input = *count;
  }
  return step.maker(input, "ReduceSum");
}

/// Whether the node adds up each of the mask's values once.
bool sums_all_of(const NodeContext& sum, const TensorView& mask) {
  const Axes reduced = reduced_axes(sum);
  return element_count(sizes_along(mask.shape, reduced)) == mask.size() &&
         sizes_along(sum.shape(0), reduced) == sizes_along(mask.shape, reduced) && std::ranges::count(reduced, 0) == 0;
}

}  // namespace

std::optional<TensorView> plain_mask(NodeContext step, size_t input) {
  for (int detour = 0; detour < kLongestDetour; ++detour) {
    std::optional<NodeContext> maker = step.maker(input, "Expand");
    if (!maker) maker = step.maker(input, "CastLike");
    if (!maker) maker = step.maker(input, "Cast");
    if (!maker || maker->is_constant(0) || maker->shape(0).size() != step.shape(input).size()) break;
    if (casts_to_boolean(*maker) && !step.draft()[maker->flow(0).value].test) break;
    step = *maker;
    input = 0;
  }
  return step.is_constant(input) ? std::nullopt : std::optional(step.flow(input));
}

TensorView untested(const DraftGraph& draft, const TensorView& mask) {
  const std::optional<ZeroTest>& test = draft[mask.value].test;
  return test && !test->is_zero ? mask.of(test->source) : mask;
}

std::optional<TensorView> masked_mean(const NodeContext& step) {
  DraftGraph& draft = step.draft();
  const std::optional<NodeContext> sum = step.maker(0, "ReduceSum");
  const std::optional<NodeContext> count = sum ? divisor_sum(step) : std::nullopt;
  const std::optional<TensorView> counted = count ? plain_mask(*count, 0) : std::nullopt;
  if (!sum || !count || !counted || !sums_all_of(*count, *counted)) return std::nullopt;
  if (step.shape(0).size() != step.shape(1).size() || broadcast(step.shape(0), step.shape(1)) != step.shape(0))
    return std::nullopt;

  for (const MaskedItems& items : summed_items(*sum)) {
    if (!are_twins(draft, mask_origin(draft, items.mask), mask_origin(draft, *counted))) continue;
    // With other values than 0 and 1 this would be a weighted mean. Those of an input are checked in the data.
    const std::array layers{draft.before_moves(items.mask.value), draft.before_moves(counted->value)};
    const auto may_be_binary = [&](ValueId value) { return draft[value].test || draft.is_input(value); };
    if (!std::ranges::all_of(layers, may_be_binary)) continue;
    for (const ValueId value : layers) draft[value].must_be_binary = true;
    return items.pooled(MaskedAvgPool{});
  }
  return std::nullopt;
}

std::optional<TensorView> masked_max(const NodeContext& step) {
  const std::optional<MaskedItems> items = filled_items(step, [](double fill) { return fill <= kHighestFill; });
  return items ? std::optional(items->pooled(MaskedMaxPool{})) : std::nullopt;
}

TensorView embedded(const NodeContext& step) {
  if (!step.is_constant(0) || step.shape(0).size() != 2 || NodeContext::axis(step.integer("axis", 0), 2) != 0)
    throw Error("indices from the data, other than for the rows of a constant table");
  DraftGraph& draft = step.draft();
  TensorView indices = step.flow(1);
  if (indices.rank() == 0) step.require_single_sample();
  // An embedding drops the fraction itself.
  if (const std::optional<Stub>& stub = draft[indices.value].stub; stub && stub->kind == Stub::Kind::Truncation)
    indices.value = draft[indices.value].sources[0];
  if (draft[indices.value].follows_weights) throw Error("indices that the network has computed");
  if (draft[indices.value].output != Shape{1, indices.size()})
    indices.value = draft.reshape(indices.value, {indices.size()});

  const Array& table = step.weights(0);
  const Embedding op{.categories = table.shape[0], .width = table.shape[1]};
  TensorView rows = indices.of(draft.add(op, {indices.value}, {{Role::Weight, table}}));
  rows.order.insert(rows.order.begin(), std::ssize(rows.shape));
  rows.shape.push_back(op.width);
  return rows;
}

}  // namespace convoy::onnx_import
