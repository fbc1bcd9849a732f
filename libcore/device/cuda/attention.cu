// Attention, as batched products by cuBLAS with a softmax between them.
//
// A "group" is one sample's key and value head, with the query heads that read it. A few groups at a time are copied
// into matrices, and their queries are taken a block at a time. So only one block's scores are ever stored, and a
// causal block skips the keys after its last query. The backward pass computes each block's scores again.

#include "device/cuda/blas.h"
#include "device/cuda/dropout_draws.h"
#include "device/cuda/indexing.h"
#include "device/cuda/item_mask.h"
#include "device/cuda/linear_parts.h"

namespace convoy::cuda {
namespace {

constexpr int64_t kMostBlockTokens = 128;
constexpr int64_t kMostBlockScores = int64_t{1} << 23;  // unless one group's smallest block has more
constexpr int64_t kTokenMultiple = 8;                   // with which the rows of scores suit tensor cores

/// Maps a stack of matrices, one for each group, to a batch of sequences. A matrix has a row for each query head of
/// each token. In the op's input and its gradient, a row for each key and a row for each value follow. The tokens are
/// padded.
struct GroupRows {
  static constexpr Index kPadding = ~Index{0};

  Divisor width;
  Divisor rows;
  Divisor group_heads;
  Divisor kv_heads;
  Divisor padded_tokens;
  Index tokens;
  Index features;

  int64_t matrix_values() const { return int64_t{rows.value()} * width.value(); }

  /// The offset in the batch of value `i` of the stack that begins with `first_group`, or kPadding.
  CONVOY_KERNEL Index place(Index first_group, Index i) const {
    const Index group = first_group + i / width / rows;
    const Index row = i / width % rows;
    const Index query_rows = padded_tokens.value() * group_heads.value();
    const Index token = row < query_rows ? row / group_heads : row % padded_tokens;
    const Index head = row < query_rows ? group % kv_heads * group_heads.value() + row % group_heads
                                        : row / padded_tokens * kv_heads.value() + group % kv_heads;
    return token < tokens ? (group / kv_heads * tokens + token) * features + head * width.value() + i % width
                          : kPadding;
  }
};

/// How a kernel cuts up its work, and where its arrays lie in the scratch memory.
struct AttentionPlan {
  AttentionPlan(const Attention& attention, const KernelSpec& spec, Precision precision)
      : op(attention),
        is_backward(spec.pass == Pass::BackwardData),
        dropout{.rate = spec.pass == Pass::Inference ? 0 : op.dropout},
        scale(op.scale_for(spec.input)),
        width(op.head_width(spec.input)),
        tokens(round_up(spec.input[1], kTokenMultiple)),
        block_tokens(std::clamp(kMostBlockScores / (op.group() * tokens) / kTokenMultiple * kTokenMultiple,
                                kTokenMultiple, std::min(kMostBlockTokens, tokens))),
        groups_at_once(std::clamp<int64_t>(kMostBlockScores / (block_tokens * op.group() * tokens), 1,
                                           most_samples(spec) * op.kv_heads)),
        input_rows(rows_of(spec.input, op.group() + 2)),
        output_rows(rows_of(spec.output(), op.group())) {
    const int64_t narrow = value_bytes(precision);
    const int64_t block_scores = block_tokens * op.group() * tokens;
    inputs = reserve(input_rows.matrix_values(), narrow);
    sums = reserve(result_rows().matrix_values(), 4);
    scores = reserve(block_scores, 4);
    probabilities = reserve(block_scores, narrow);
    if (!is_backward) return;
    output_gradients = reserve(output_rows.matrix_values(), narrow);
    probability_gradients = reserve(block_scores, 4);
    score_gradients = reserve(block_scores, narrow);
  }

  GroupRows rows_of(const Shape& sequence, int64_t rows_per_token) const {
    return {Divisor(width),  Divisor(tokens * rows_per_token), Divisor(op.group()),      Divisor(op.kv_heads),
            Divisor(tokens), narrow_count(sequence[1]),        narrow_count(sequence[0])};
  }

  const GroupRows& result_rows() const { return is_backward ? input_rows : output_rows; }

  int64_t reserve(int64_t values_per_group, int64_t bytes) {
    const int64_t size = round_up(narrow_count(groups_at_once * values_per_group) * bytes, kScratchPartAlignment);
    return (scratch_bytes += size) - size;
  }

  Attention op;
  bool is_backward;
  Dropout dropout;
  float scale;
  int64_t width;
  int64_t tokens;  ///< with the padding
  int64_t block_tokens;
  int64_t groups_at_once;
  GroupRows input_rows;
  GroupRows output_rows;

  // Offsets in bytes. `sums` is the result, in float.
  int64_t inputs = 0, sums = 0, scores = 0, probabilities = 0;
  int64_t output_gradients = 0, probability_gradients = 0, score_gradients = 0;
  int64_t scratch_bytes = 0;
};

/// The queries of some tokens in some groups, and the number of keys that any of them may see.
struct QueryBlock {
  Range groups;
  Range tokens;
  int64_t keys;
};

template <typename Value>
Value* scratch_at(const KernelArgs& args, int64_t offset) {
  return reinterpret_cast<Value*>(args.scratch + offset);
}

template <typename Value>
void stack_groups(cudaStream_t stream, GroupRows rows, Range groups, const Value* batch, Value* stack) {
  const Index first = narrow_count(groups.begin);
  launch_each(stream, groups.size() * rows.matrix_values(), [=] CONVOY_KERNEL(Index i) {
    const Index place = rows.place(first, i);
    stack[i] = place == GroupRows::kPadding ? stored_as<Value>(0) : batch[place];
  });
}

template <typename Value>
void unstack_groups(cudaStream_t stream, GroupRows rows, Range groups, const float* stack, Value* batch) {
  const Index first = narrow_count(groups.begin);
  launch_each(stream, groups.size() * rows.matrix_values(), [=] CONVOY_KERNEL(Index i) {
    const Index place = rows.place(first, i);
    if (place != GroupRows::kPadding) batch[place] = stored_as<Value>(stack[i]);
  });
}

/// Turns a block's scores into probabilities after dropout. The backward pass also turns the gradients of those into
/// the gradients of the scores. A warp takes a query.
template <typename Value>
void weigh_keys(cudaStream_t stream, const AttentionPlan& plan, const QueryBlock& block, const KernelArgs& args) {
  const float* scores = scratch_at<float>(args, plan.scores);
  const float* probability_gradients = scratch_at<float>(args, plan.probability_gradients);
  Value* probabilities = scratch_at<Value>(args, plan.probabilities);
  Value* score_gradients = plan.is_backward ? scratch_at<Value>(args, plan.score_gradients) : nullptr;
  const ItemMask<Value> mask(args);
  const DropoutDraws draws(plan.dropout, args);
  const GroupRows rows = plan.input_rows;
  const Divisor queries(block.tokens.size() * plan.op.group());
  const Index first_group = narrow_count(block.groups.begin);
  const Index first_token = narrow_count(block.tokens.begin);
  const Index keys = narrow_count(block.keys);
  const bool is_causal = plan.op.is_causal;
  const float scale = plan.scale;
  launch_rows(stream, block.groups.size() * queries.value(), [=] CONVOY_KERNEL(Index query, const Warp& warp) {
    const Index group = first_group + query / queries;
    const Index sample = group / rows.kv_heads;
    const Index head = group % rows.kv_heads * rows.group_heads.value() + query % rows.group_heads;
    const Index token = first_token + query % queries / rows.group_heads;
    const Index reach = token >= rows.tokens ? 0 : is_causal ? token + 1 : rows.tokens;
    const Index first = query * keys;
    const RandomKey key = draws.key_of(sample).with(head).with(token);

    const auto sees = [&](Index k) { return k < reach && mask.counts(sample * rows.tokens + k); };
    const float largest = warp.max(reach, [&](Index k) { return sees(k) ? scores[first + k] : -INFINITY; });
    const auto odds = [&](Index k) { return sees(k) ? expf((scores[first + k] - largest) * scale) : 0.0F; };
    const float total = warp.sum(reach, odds);
    const float share = total == 0 ? 0 : 1 / total;
    warp.each(keys,
              [&](Index k) { probabilities[first + k] = stored_as<Value>(draws.apply(odds(k) * share, key, k)); });
    if (score_gradients == nullptr) return;

    const auto slope = [&](Index k) { return sees(k) ? draws.apply(probability_gradients[first + k], key, k) : 0.0F; };
    const float mean = warp.sum(reach, [&](Index k) { return odds(k) * share * slope(k); });
    warp.each(keys, [&](Index k) {
      score_gradients[first + k] = stored_as<Value>(scale * odds(k) * share * (slope(k) - mean));
    });
  });
}

Factor transpose_of(Factor factor) { return {factor.values, true, factor.stride}; }

template <typename Value>
void attend_block(const Context& context, const AttentionPlan& plan, const QueryBlock& block, const KernelArgs& args) {
  const int64_t rows = block.tokens.size() * plan.op.group();
  const int64_t groups = block.groups.size();
  const int64_t to_queries = block.tokens.begin * plan.op.group() * plan.width;
  const int64_t to_keys = plan.output_rows.matrix_values();
  const int64_t to_values = to_keys + plan.tokens * plan.width;
  const auto input = [&](int64_t offset) {
    return Factor{scratch_at<Value>(args, plan.inputs) + offset, false, plan.input_rows.matrix_values()};
  };
  const auto table = [&](int64_t offset) { return Factor{args.scratch + offset, false, rows * block.keys}; };
  const auto tabulate = [&](Factor of_queries, Factor of_keys, int64_t offset) {
    multiply_stacks(context, {of_queries, transpose_of(of_keys), rows, block.keys, plan.width},
                    {scratch_at<float>(args, offset), groups, rows * block.keys}, false);
  };
  const auto sum = [&](const Product& product, int64_t offset, bool accumulate) {
    multiply_stacks(context, product,
                    {scratch_at<float>(args, plan.sums) + offset, groups, plan.result_rows().matrix_values()},
                    accumulate);
  };

  tabulate(input(to_queries), input(to_keys), plan.scores);
  if (!plan.is_backward) {
    weigh_keys<Value>(context.stream, plan, block, args);
    return sum({table(plan.probabilities), input(to_values), rows, plan.width, block.keys}, to_queries, false);
  }
  const Factor dy{scratch_at<Value>(args, plan.output_gradients) + to_queries, false, plan.output_rows.matrix_values()};
  tabulate(dy, input(to_values), plan.probability_gradients);
  weigh_keys<Value>(context.stream, plan, block, args);
  const bool accumulate = block.tokens.end < plan.tokens;
  const Factor of_scores = table(plan.score_gradients);
  sum({of_scores, input(to_keys), rows, plan.width, block.keys}, to_queries, false);
  sum({transpose_of(of_scores), input(to_queries), block.keys, plan.width, rows}, to_keys, accumulate);
  sum({transpose_of(table(plan.probabilities)), dy, block.keys, plan.width, rows}, to_values, accumulate);
}

template <typename Value>
void attend(const Context& context, const AttentionPlan& plan, const KernelArgs& args) {
  const int64_t all_groups = args.samples * plan.op.kv_heads;
  for (int64_t first = 0; first < all_groups; first += plan.groups_at_once) {
    const Range groups{first, std::min(first + plan.groups_at_once, all_groups)};
    stack_groups(context.stream, plan.input_rows, groups, operand<Value>(args, Role::Input),
                 scratch_at<Value>(args, plan.inputs));
    if (plan.is_backward) {
      stack_groups(context.stream, plan.output_rows, groups, operand<Value>(args, Role::OutputGradient),
                   scratch_at<Value>(args, plan.output_gradients));
    }
    // The last block goes first, because it alone is sure to write a gradient for every key.
    for (int64_t end = plan.tokens; end > 0; end -= plan.block_tokens) {
      const Range tokens{std::max<int64_t>(end - plan.block_tokens, 0), end};
      attend_block<Value>(context, plan, {groups, tokens, plan.op.is_causal ? end : plan.tokens}, args);
    }
    unstack_groups(context.stream, plan.result_rows(), groups, scratch_at<float>(args, plan.sums),
                   operand<Value>(args, plan.is_backward ? Role::InputGradient : Role::Output));
  }
}

}  // namespace

std::unique_ptr<Kernel> make_kernel(const Attention& op, const KernelSpec& spec, const Context& context) {
  open_blas(context);
  const AttentionPlan plan(op, spec, context.precision);
  return kernel_of_values(
      context, [plan, &context](auto value, const KernelArgs& args) { attend<decltype(value)>(context, plan, args); },
      plan.scratch_bytes);
}

}  // namespace convoy::cuda
