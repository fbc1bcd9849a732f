// Attention, for one head and a block of queries at a time, so that the scores stay in the cache.

#include <array>
#include <limits>

#include "base/error.h"
#include "base/parallel/prefetch.h"
#include "device/cpu/blocked_product.h"
#include "device/cpu/kernels.h"
#include "device/cpu/simd/loops.h"
#include "device/cpu/simd/packing.h"
#include "device/cpu/threads.h"

namespace convoy::cpu {
namespace {

// The keys' gradients sum over a block's queries, which should be many. Short causal sequences take half as many, since
// a block computes the scores of all the keys that its last query sees.
constexpr int64_t kQueryBlock = 4 * kStripRowGrain;
constexpr int64_t kShortCausalSequence = 512;
constexpr int64_t kFetchedRows = 8;

/// What is the same for all the heads and samples of a kernel.
struct AttentionShape {
  AttentionShape(const Attention& attention, const KernelSpec& spec)
      : op(attention),
        dropout{.rate = spec.pass == Pass::Inference ? 0 : op.dropout},
        is_backward(spec.pass == Pass::BackwardData),
        is_paired(spec.is_bf16),
        width(op.head_width(spec.input)),
        length(spec.input[1]),
        scale(op.scale_for(spec.input)),
        features(spec.input[0]),
        head_line(round_up(width, kWidestVector)),
        key_line((ceil_div(length, kWidestVector) | 1) * kWidestVector),
        input_rows(even_offsets(kQueryBlock, features)),
        output_rows(even_offsets(kQueryBlock, op.heads * width)),
        score_rows(even_offsets(kQueryBlock, key_line)),
        paired_score_rows(even_offsets(kQueryBlock, 2 * key_line)),
        head_rows(even_offsets(length, head_line)),
        along_keys(even_offsets(length + 1, is_paired ? 2 : 1)),
        along_head(even_offsets(words_for(width, is_paired), is_paired ? 2 : 1)) {
    if (is_paired) along_head.back() = static_cast<int32_t>(width - 2);  // as pack_rows() pairs an odd last row
  }

  Attention op;
  Dropout dropout;
  bool is_backward;
  bool is_paired;
  int64_t width;  // of a head
  int64_t length;
  float scale;
  int64_t features;
  int64_t head_line;
  int64_t key_line;  // An odd number of cache lines, so that a column of scores spreads over the cache.
  std::vector<int32_t> input_rows, output_rows, score_rows, paired_score_rows, head_rows, along_keys, along_head;
};

/// Multiplies by all the strips of `right`, up to `columns`. The pointers of `product` are those of column 0.
void multiply_strips(StripProduct product, const PackedMatrix& right, int64_t columns) {
  const StripProduct whole = product;
  for (int64_t column = 0; column < columns; column += right.panel) {
    product.right = right.at(0, column);
    product.columns = std::min(right.panel, right.columns - column);
    product.result = whole.result + column;
    if (whole.addend != nullptr) product.addend = whole.addend + column;
    if (whole.bias != nullptr) product.bias = whole.bias + column;
    multiply_strip(product);
  }
}

/// The work on one sample's key and value head, with all the query heads that read it.
class KeyHead {
 public:
  static int64_t scratch_values(const AttentionShape& shape) {
    return kHeadArrays * head_values(shape) + kBlockArrays * kQueryBlock * std::max(shape.key_line, shape.head_line) +
           shape.key_line;
  }

  KeyHead(const AttentionShape& shape, const KernelArgs& args, int64_t sample, int64_t head, float* scratch)
      : shape_(shape),
        args_(args),
        tokens_(args.tokens_of(sample, shape.length)),
        count_(tokens_.size()),
        head_(head),
        draws_(args.key.with(args.first_position + sample)),
        scratch_(scratch) {}

  void run() {
    const Attention& op = shape_.op;
    const int64_t keys = tokens_.begin * shape_.features + (op.heads + head_) * shape_.width;
    const int64_t values = keys + op.kv_heads * shape_.width;
    read_mask();
    // With the scale on the keys, the scores and the queries' gradient need none.
    gather(keys, shape_.scale);
    keys_across_ = pack_across(kKeysAcross);
    if (shape_.is_backward) keys_down_ = pack_down(kDown);
    gather(values, 1);
    (shape_.is_backward ? values_across_ : values_down_) =
        shape_.is_backward ? pack_across(kValuesAcross) : pack_down(kDown);
    if (shape_.is_backward) std::fill_n(head_array(kKeySums), 2 * head_values(shape_), 0.0F);

    const int64_t block = op.is_causal && count_ <= kShortCausalSequence ? kQueryBlock / 2 : kQueryBlock;
    for (int64_t head = head_ * op.group(); head < (head_ + 1) * op.group(); ++head) {
      for_parts({0, count_}, block, kStripRowGrain / 2,
                [&](Range queries) { shape_.is_backward ? backward(head, queries) : forward(head, queries); });
    }
    if (!shape_.is_backward) return;
    scatter(head_array(kKeySums), shape_.scale, keys);
    scatter(head_array(kValueSums), 1, values);
  }

 private:
  // The arrays in the scratch memory. A matrix "across" has a column for each key, and one "down" has a row.
  enum HeadArray : uint8_t { kKeysAcross, kDown, kValuesAcross, kKeySums, kValueSums, kHeadArrays };
  static constexpr HeadArray kGathered = kKeySums;
  static constexpr HeadArray kTransposed = kValueSums;
  enum BlockArray : uint8_t { kScores, kSlopes, kPaired, kBlockRows, kBlockArrays };

  static int64_t head_values(const AttentionShape& shape) { return (shape.key_line + 1) * shape.head_line; }
  float* head_array(HeadArray array) const { return scratch_ + array * head_values(shape_); }
  float* block_array(BlockArray array) const {
    return head_array(kHeadArrays) + array * kQueryBlock * std::max(shape_.key_line, shape_.head_line);
  }

  /// Makes the mask a bias of 0 or minus infinity for each key.
  void read_mask() {
    if (!shape_.op.is_masked || !args_.token_starts.empty()) return;
    float* bias = block_array(kBlockArrays);
    convert(operand(args_, Role::Other) + tokens_.begin, count_, bias);
    first_key_ = std::find_if(bias, bias + count_, [](float value) { return value != 0; }) - bias;
    for (float& value : std::span(bias, count_)) value = value != 0 ? 0 : -std::numeric_limits<float>::infinity();
    bias_ = bias;
  }

  /// A head's rows lie too far apart for the processor to fetch them by itself.
  void fetch_head(ConstValues row) const {
    for (int64_t i = 0; i < shape_.width; i += kLineValues) __builtin_prefetch((row + i).bytes());
  }

  /// Copies the keys or the values, and a row of zeros after them.
  void gather(int64_t first, float factor) const {
    float* rows = head_array(kGathered);
    const ConstValues source = operand(args_, Role::Input) + first;
    for (int64_t key = 0; key < count_; ++key) {
      fetch_head(source + (key + kFetchedRows) * shape_.features);
      convert(source + key * shape_.features, shape_.width, rows + key * shape_.width);
    }
    if (factor != 1) combine(true, rows, 1, &factor, 0, rows, count_ * shape_.width);
    std::fill_n(rows + count_ * shape_.width, shape_.width, 0.0F);
  }

  void scatter(float* sums, float factor, int64_t first) const {
    if (factor != 1) combine(true, sums, 1, &factor, 0, sums, count_ * shape_.head_line);
    const Values result = operand(args_, Role::InputGradient) + first;
    for (int64_t key = 0; key < count_; ++key) {
      fetch_head(result + (key + kFetchedRows) * shape_.features);
      convert(sums + key * shape_.head_line, shape_.width, result + key * shape_.features);
    }
  }

  PackedMatrix packed(ConstValues source, int64_t stride, int64_t rows, int64_t columns, float* words) const {
    const PackedMatrix matrix{
        words, words_for(rows, shape_.is_paired), columns, strip_columns(), kWidestVector, shape_.is_paired};
    pack_rows(source, stride, rows, matrix, 0);
    return matrix;
  }

  PackedMatrix pack_down(HeadArray array) const {
    return packed(head_array(kGathered), shape_.width, round_up(count_, 2), shape_.width, head_array(array));
  }

  PackedMatrix pack_across(HeadArray array) const {
    transpose({head_array(kGathered), shape_.width}, count_, shape_.width, {head_array(kTransposed), shape_.key_line});
    return packed(head_array(kTransposed), shape_.key_line, shape_.width, count_, head_array(array));
  }

  /// The keys that any of the queries sees, rounded up to whole pairs.
  int64_t reach(Range queries) const { return round_up(shape_.op.is_causal ? queries.end : count_, 2); }

  int64_t seen_by(int64_t query) const {
    const int64_t end = shape_.op.is_causal ? query + 1 : count_;
    return end > first_key_ ? end : 0;
  }

  int64_t input_at(int64_t head, Range queries) const {
    return (tokens_.begin + queries.begin) * shape_.features + head * shape_.width;
  }
  int64_t output_at(int64_t head, Range queries) const {
    return ((tokens_.begin + queries.begin) * shape_.op.heads + head) * shape_.width;
  }

  /// Fills a block array with the products of each query's row in `left` and each key's column in `across`.
  void score(ConstValues left, Offsets rows, const PackedMatrix& across, const float* bias, Range queries,
             BlockArray result) const {
    multiply_strips({.left = left,
                     .rows = rows.first(queries.size()),
                     .depths = shape_.along_head,
                     .result = block_array(result),
                     .result_rows = Offsets(shape_.score_rows).first(queries.size()),
                     .bias = bias},
                    across, std::min(reach(queries), count_));
  }

  /// Gives each query the sum of the rows of `down`, weighted by its row of a block array.
  void weigh(BlockArray weights, const PackedMatrix& down, Range queries, Values result, Offsets result_rows) const {
    ConstValues left = block_array(weights);
    if (shape_.is_paired) {
      const Values rounded(block_array(kPaired), true);
      for (int64_t i = 0; i < queries.size(); ++i)
        convert(left + i * shape_.key_line, reach(queries), rounded + i * shape_.key_line);
      left = rounded;
    }
    multiply_strips({.left = left,
                     .rows = Offsets(shape_.score_rows).first(queries.size()),
                     .depths = Offsets(shape_.along_keys).first(words_for(reach(queries), shape_.is_paired)),
                     .result = result,
                     .result_rows = result_rows.first(queries.size())},
                    down, shape_.width);
  }

  /// Adds to each key's sum the queries' `rows`, weighted by the key's column of a block array.
  void add_to_keys(BlockArray weights, ConstValues rows, int64_t stride, Range queries, HeadArray sums) const {
    const int64_t keys = std::min(reach(queries), count_);
    const PackedMatrix right = packed(rows, stride, queries.size(), shape_.width, block_array(kBlockRows));
    ConstValues left = block_array(weights);
    if (shape_.is_paired) {
      pack_rows(left, shape_.key_line, queries.size(),
                {block_array(kPaired), right.rows, keys, shape_.key_line, shape_.key_line, true}, 0);
      left = {block_array(kPaired), true};
    }
    const Offsets places = Offsets(shape_.head_rows).first(keys);
    multiply_strips(
        {.left = left,
         .rows = Offsets(shape_.along_keys).first(keys),
         .depths = Offsets(shape_.is_paired ? shape_.paired_score_rows : shape_.score_rows).first(right.rows),
         .result = head_array(sums),
         .result_rows = places,
         .addend = head_array(sums),
         .addend_rows = places},
        right, shape_.width);
  }

  /// Turns the scores into probabilities after dropout, and in the backward pass their gradients into the scores'.
  void normalize(int64_t head, Range queries) const {
    const RandomKey draws = draws_.with(head);
    for (int64_t query = queries.begin; query < queries.end; ++query) {
      float* scores = block_array(kScores) + (query - queries.begin) * shape_.key_line;
      float* slopes = shape_.is_backward ? block_array(kSlopes) + (query - queries.begin) * shape_.key_line : nullptr;
      const int64_t seen = seen_by(query);
      if (seen > 0) attention_softmax(shape_.dropout, draws.with(query), seen, scores, slopes);
      std::fill(scores + seen, scores + reach(queries), 0.0F);
      if (slopes != nullptr) std::fill(slopes + seen, slopes + reach(queries), 0.0F);
    }
  }

  void forward(int64_t head, Range queries) const {
    score(operand(args_, Role::Input) + input_at(head, queries), shape_.input_rows, keys_across_, bias_, queries,
          kScores);
    normalize(head, queries);
    weigh(kScores, values_down_, queries, operand(args_, Role::Output) + output_at(head, queries), shape_.output_rows);
  }

  void backward(int64_t head, Range queries) const {
    const ConstValues input = operand(args_, Role::Input) + input_at(head, queries);
    const ConstValues gradient = operand(args_, Role::OutputGradient) + output_at(head, queries);
    score(input, shape_.input_rows, keys_across_, bias_, queries, kScores);
    score(gradient, shape_.output_rows, values_across_, nullptr, queries, kSlopes);
    normalize(head, queries);
    weigh(kSlopes, keys_down_, queries, operand(args_, Role::InputGradient) + input_at(head, queries),
          shape_.input_rows);
    add_to_keys(kSlopes, input, shape_.features, queries, kKeySums);
    add_to_keys(kScores, gradient, shape_.op.heads * shape_.width, queries, kValueSums);
  }

  const AttentionShape& shape_;
  const KernelArgs& args_;
  Range tokens_;
  int64_t count_;
  int64_t head_;
  RandomKey draws_;
  float* scratch_;
  const float* bias_ = nullptr;
  int64_t first_key_ = 0;  // that is not masked
  PackedMatrix keys_across_, keys_down_, values_across_, values_down_;
};

}  // namespace

std::unique_ptr<Kernel> make_kernel(const Attention& op, const KernelSpec& spec) {
  if (spec.is_bf16 && op.head_width(spec.input) == 1)
    throw Error("attention in bf16 needs heads of 2 or more features", "use fewer heads, or --precision f32");
  if (std::max(spec.input[1], 2 * kQueryBlock) * std::max(spec.input[0], 2 * kQueryBlock) > kLargestOffset)
    throw Error("its sequences have too many values for the CPU's attention", "use shorter sequences");
  const AttentionShape shape(op, spec);
  const int64_t values = KeyHead::scratch_values(shape);
  return kernel_from(
      [shape, values](const KernelArgs& args) {
        const int64_t heads = shape.op.kv_heads;
        parallel_for({0, args.samples * heads}, shape.length * shape.length, [&](Range own) {
          float* scratch = reinterpret_cast<float*>(args.scratch) + thread_index() * values;
          for (int64_t i = own.begin; i < own.end; ++i) KeyHead(shape, args, i / heads, i % heads, scratch).run();
        });
      },
      4 * thread_count() * values);
}

}  // namespace convoy::cpu
