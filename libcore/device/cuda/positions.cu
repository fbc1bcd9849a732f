// Rotary and learnt positions. The host computes their tables once, when it makes a kernel.

#include <numeric>

#include "device/cuda/copying.h"
#include "device/cuda/indexing.h"
#include "device/cuda/packs.h"

namespace convoy::cuda {
namespace {

struct TokenLayout {
  explicit TokenLayout(const Shape& sequence) : features(sequence[0]), tokens(sequence[1]) {}

  int64_t values(int64_t samples) const { return samples * tokens.value() * features.value(); }

  Divisor features;
  Divisor tokens;
};

/// A thread takes two features of a head that are turned together, so that the kernel may work in place.
template <typename Value>
void turn_heads(cudaStream_t stream, TokenLayout layout, Divisor half, Index turned_features, const float* table,
                Pass pass, const KernelArgs& args) {
  const Value* source = operand<Value>(args, source_role(pass));
  Value* destination = operand<Value>(args, destination_role(pass));
  const float direction = pass == Pass::BackwardData ? -1 : 1;
  launch_each(stream, layout.values(args.samples) / 2, [=] CONVOY_KERNEL(Index pair) {
    const Index first = 2 * pair - pair % half;
    const Index second = first + half.value();
    const float x = widen(source[first]);
    const float y = widen(source[second]);
    const float* angle = table + first / layout.features % layout.tokens * 2 * half.value() + pair % half;
    const bool is_turned = first % layout.features < turned_features;
    const float sine = direction * angle[half.value()];
    destination[first] = stored_as<Value>(is_turned ? x * angle[0] - y * sine : x);
    destination[second] = stored_as<Value>(is_turned ? y * angle[0] + x * sine : y);
  });
}

template <typename Value>
void add_positions(cudaStream_t stream, TokenLayout layout, const PositionTap* taps, Index taps_per_token,
                   const KernelArgs& args) {
  const Value* x = operand<Value>(args, Role::Input);
  const float* weight = args[Role::Weight];
  Value* y = operand<Value>(args, Role::Output);
  launch_each(stream, layout.values(args.samples), [=] CONVOY_KERNEL(Index i) {
    const PositionTap* own = taps + i / layout.features % layout.tokens * taps_per_token;
    float sum = 0;
    for (Index k = 0; k < taps_per_token; ++k)
      sum += own[k].share * weight[own[k].row * layout.features.value() + i % layout.features];
    y[i] = stored_as<Value>(widen(x[i]) + sum);
  });
}

/// A token that reads a row of the weight.
struct RowReader {
  Index token;
  float share;
};

/// `starts` has the index in `readers` of each row's first, and then the end of the last row's.
template <typename Value>
void sum_position_gradients(cudaStream_t stream, TokenLayout layout, int64_t rows, const Index* starts,
                            const RowReader* readers, const KernelArgs& args) {
  const Value* dy = operand<Value>(args, Role::OutputGradient);
  float* gradient = args[Role::WeightGradient];
  const Index samples = narrow_count(args.samples);
  const Index sample_values = narrow_count(layout.values(1));
  const bool accumulate = args.accumulate;
  launch_each(stream, rows * layout.features.value(), [=] CONVOY_KERNEL(Index i) {
    const Index row = i / layout.features;
    float sum = 0;
    for (Index k = starts[row]; k < starts[row + 1]; ++k) {
      const Value* first = dy + readers[k].token * layout.features.value() + i % layout.features;
      float over_samples = 0;
      for (Index sample = 0; sample < samples; ++sample) over_samples += widen(first[sample * sample_values]);
      sum += readers[k].share * over_samples;
    }
    gradient[i] = accumulate ? gradient[i] + sum : sum;
  });
}

std::unique_ptr<Kernel> position_gradient_kernel(const Positions& op, const KernelSpec& spec, const Context& context) {
  const int64_t rows = op.rows_for(spec.input);
  const std::vector<PositionTap> taps = op.taps(spec.input);
  std::vector<Index> starts(rows + 1);
  for (const PositionTap& tap : taps) ++starts[tap.row];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<RowReader> readers(taps.size());
  for (int64_t i = std::ssize(taps); i-- > 0;)
    readers[--starts[taps[i].row]] = {narrow_count(i / op.taps_per_token()), taps[i].share};
  return kernel_of_values(context, [rows, stream = context.stream, layout = TokenLayout(spec.input),
                                    firsts = copy_to_device(context, starts),
                                    all = copy_to_device(context, readers)](auto value, const KernelArgs& args) {
    sum_position_gradients<decltype(value)>(stream, layout, rows, reinterpret_cast<const Index*>(firsts.bytes()),
                                            reinterpret_cast<const RowReader*>(all.bytes()), args);
  });
}

}  // namespace

std::unique_ptr<Kernel> make_kernel(const Rotary& op, const KernelSpec& spec, const Context& context) {
  const int64_t width = op.head_width(spec.input);
  return kernel_of_values(context,
                          [stream = context.stream, layout = TokenLayout(spec.input), half = Divisor(width / 2),
                           turned = narrow_count((op.heads + op.kv_heads) * width), pass = spec.pass,
                           table = copy_to_device(context, op.table(spec.input))](auto value, const KernelArgs& args) {
                            turn_heads<decltype(value)>(stream, layout, half, turned, table.floats(), pass, args);
                          });
}

std::unique_ptr<Kernel> make_kernel(const Positions& op, const KernelSpec& spec, const Context& context) {
  narrow_count(op.rows_for(spec.input) * spec.input[0]);
  narrow_count(spec.input[1] * op.taps_per_token());
  if (spec.pass == Pass::BackwardWeights) return position_gradient_kernel(op, spec, context);
  if (spec.pass == Pass::BackwardData)
    return make_copy(Role::OutputGradient, Role::InputGradient, element_count(spec.input), context);
  return kernel_of_values(
      context, [stream = context.stream, layout = TokenLayout(spec.input), count = narrow_count(op.taps_per_token()),
                taps = copy_to_device(context, op.taps(spec.input))](auto value, const KernelArgs& args) {
        add_positions<decltype(value)>(stream, layout, reinterpret_cast<const PositionTap*>(taps.bytes()), count, args);
      });
}

}  // namespace convoy::cuda
