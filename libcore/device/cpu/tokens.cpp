// The ops that give tokens their positions, and pool them.

#include "device/cpu/kernels.h"
#include "device/cpu/simd/loops.h"
#include "device/cpu/threads.h"

namespace convoy::cpu {
namespace {

/// Calls `visit(token, offset of its row, scratch row)` on each token of each sample, on the worker's threads.
template <typename Visit>
void for_each_token(const KernelArgs& args, const Shape& sequence, const Visit& visit) {
  for (int64_t sample = 0; sample < args.samples; ++sample) {
    const Range rows = args.tokens_of(sample, sequence[1]);
    parallel_for({0, rows.size()}, sequence[0], [&](Range own) {
      float* spare = reinterpret_cast<float*>(args.scratch) + thread_index() * sequence[0];
      for (int64_t token = own.begin; token < own.end; ++token) visit(token, (rows.begin + token) * sequence[0], spare);
    });
  }
}

std::unique_ptr<Kernel> positions_gradient(const Positions& op, const Shape& input) {
  return kernel_from(
      [input, taps = op.taps(input), each = op.taps_per_token(), rows = op.rows_for(input)](const KernelArgs& args) {
        const int64_t width = input[0];
        if (!args.accumulate) std::fill_n(args[Role::WeightGradient], rows * width, 0.0F);
        for (int64_t sample = 0; sample < args.samples; ++sample) {
          const Range tokens = args.tokens_of(sample, input[1]);
          for (int64_t i = 0; i < tokens.size() * each; ++i) {
            add_scaled(operand(args, Role::OutputGradient) + (tokens.begin + i / each) * width, taps[i].share, width,
                       args[Role::WeightGradient] + taps[i].row * width);
          }
        }
      });
}

/// Sets `shares` to each token's share in the sample's pooled row.
void share_tokens(const TokenPool& op, const KernelArgs& args, Range tokens, float* shares) {
  const std::span<float> all(shares, tokens.size());
  op.is_masked&& args.token_starts.empty() ? convert(operand(args, Role::Other) + tokens.begin, tokens.size(), shares)
                                           : static_cast<void>(std::ranges::fill(all, 1.0F));
  std::ranges::fill(all.first(std::min(op.skip, tokens.size())), 0.0F);
  const int64_t counted = tokens.size() - std::ranges::count(all, 0.0F);
  int64_t seen = 0;
  for (float& share : all) {
    if (share == 0) continue;
    const bool is_chosen = ++seen == (op.kind == TokenPoolKind::First ? 1 : counted);
    share = op.kind == TokenPoolKind::Mean ? 1 / static_cast<float>(counted) : static_cast<float>(is_chosen);
  }
}

}  // namespace

std::unique_ptr<Kernel> make_kernel(const Rotary& op, const KernelSpec& spec) {
  return kernel_from([table = op.table(spec.input), input = spec.input, pass = spec.pass,
                      width = op.head_width(spec.input), heads = op.heads + op.kv_heads](const KernelArgs& args) {
    const ConstValues source = operand(args, source_role(pass));
    const Values destination = operand(args, destination_role(pass));
    const int64_t turned = heads * width;
    for_each_token(args, input, [&](int64_t token, int64_t at, float* /*spare*/) {
      rotate_heads(&table[token * width], pass == Pass::BackwardData, width, heads, source + at, destination + at);
      convert(source + (at + turned), input[0] - turned, destination + (at + turned));
    });
  });
}

std::unique_ptr<Kernel> make_kernel(const Positions& op, const KernelSpec& spec) {
  if (spec.pass == Pass::BackwardWeights) return positions_gradient(op, spec.input);
  const auto run = [input = spec.input, pass = spec.pass, taps = op.taps(spec.input),
                    each = spec.pass == Pass::BackwardData ? 0 : op.taps_per_token()](const KernelArgs& args) {
    const int64_t width = input[0];
    for_each_token(args, input, [&](int64_t token, int64_t at, float* sums) {
      convert(operand(args, source_role(pass)) + at, width, sums);
      for (const PositionTap& tap : std::span(taps).subspan(token * each, each))
        add_scaled(args[Role::Weight] + tap.row * width, tap.share, width, sums);
      convert(sums, width, operand(args, destination_role(pass)) + at);
    });
  };
  return kernel_from(run, 4 * thread_count() * spec.input[0]);
}

std::unique_ptr<Kernel> make_kernel(const TokenPool& op, const KernelSpec& spec) {
  const auto run = [op, width = spec.input[0], length = spec.input[1], pass = spec.pass](const KernelArgs& args) {
    auto* sums = reinterpret_cast<float*>(args.scratch);
    float* shares = sums + width;
    for (int64_t sample = 0; sample < args.samples; ++sample) {
      const Range tokens = args.tokens_of(sample, length);
      share_tokens(op, args, tokens, shares);
      std::fill_n(sums, width, 0.0F);
      for (int64_t token = 0; token < tokens.size(); ++token) {
        const int64_t at = (tokens.begin + token) * width;
        const ConstValues source = pass == Pass::BackwardData ? operand(args, Role::OutputGradient) + sample * width
                                                              : operand(args, Role::Input) + at;
        if (shares[token] != 0) add_scaled(source, shares[token], width, sums);
        if (pass != Pass::BackwardData) continue;
        convert(sums, width, operand(args, Role::InputGradient) + at);
        std::fill_n(sums, width, 0.0F);
      }
      if (pass != Pass::BackwardData) convert(sums, width, operand(args, Role::Output) + sample * width);
    }
  };
  return kernel_from(run, 4 * (spec.input[0] + spec.input[1]));
}

}  // namespace convoy::cpu
