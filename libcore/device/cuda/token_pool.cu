// A thread takes one feature of one sample through all its tokens.

#include "device/cuda/indexing.h"
#include "device/cuda/item_mask.h"

namespace convoy::cuda {
namespace {

/// The pool takes the tokens from `begin` up to `end` that count. Both are counted from the call's first token.
struct PooledTokens {
  Index begin;
  Index end;
  float share;
};

struct TokenChoice {
  TokenPoolKind kind;
  Index skip;
  Index tokens;
  Divisor features;

  template <typename Value>
  CONVOY_KERNEL PooledTokens of(const ItemMask<Value>& mask, Index sample) const {
    Index begin = 0;
    Index end = 0;
    Index count = 0;
    for (Index token = sample * tokens + skip; token < (sample + 1) * tokens; ++token) {
      if (!mask.counts(token)) continue;
      if (kind == TokenPoolKind::First) return {token, token + 1, 1};
      if (kind == TokenPoolKind::Last) count = 0;
      if (++count == 1) begin = token;
      end = token + 1;
    }
    return {begin, end, count == 0 ? 0 : 1 / static_cast<float>(count)};
  }
};

template <typename Value>
void pool_tokens(cudaStream_t stream, TokenChoice choice, const KernelArgs& args) {
  const Value* x = operand<Value>(args, Role::Input);
  Value* y = operand<Value>(args, Role::Output);
  const ItemMask<Value> mask(args);
  const Divisor features = choice.features;
  launch_each(stream, args.samples * features.value(), [=] CONVOY_KERNEL(Index i) {
    const PooledTokens pooled = choice.of(mask, i / features);
    float sum = 0;
    for (Index token = pooled.begin; token < pooled.end; ++token)
      sum += mask.counts(token) ? widen(x[token * features.value() + i % features]) : 0;
    y[i] = stored_as<Value>(sum * pooled.share);
  });
}

template <typename Value>
void spread_over_tokens(cudaStream_t stream, TokenChoice choice, const KernelArgs& args) {
  const Value* dy = operand<Value>(args, Role::OutputGradient);
  Value* dx = operand<Value>(args, Role::InputGradient);
  const ItemMask<Value> mask(args);
  const Divisor features = choice.features;
  launch_each(stream, args.samples * features.value(), [=] CONVOY_KERNEL(Index i) {
    const Index sample = i / features;
    const PooledTokens pooled = choice.of(mask, sample);
    const float gradient = pooled.share * widen(dy[i]);
    for (Index token = sample * choice.tokens; token < (sample + 1) * choice.tokens; ++token) {
      const bool is_pooled = token >= pooled.begin && token < pooled.end && mask.counts(token);
      dx[token * features.value() + i % features] = stored_as<Value>(is_pooled ? gradient : 0);
    }
  });
}

}  // namespace

std::unique_ptr<Kernel> make_kernel(const TokenPool& op, const KernelSpec& spec, const Context& context) {
  const TokenChoice choice{op.kind, narrow_count(std::min(op.skip, spec.input[1])), narrow_count(spec.input[1]),
                           Divisor(spec.input[0])};
  return kernel_of_values(context,
                          [choice, stream = context.stream, pass = spec.pass](auto value, const KernelArgs& args) {
                            if (pass == Pass::BackwardData)
                              return spread_over_tokens<decltype(value)>(stream, choice, args);
                            pool_tokens<decltype(value)>(stream, choice, args);
                          });
}

}  // namespace convoy::cuda
