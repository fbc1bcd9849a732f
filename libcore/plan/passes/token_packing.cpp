#include <algorithm>

#include "plan/passes/passes.h"

namespace convoy {
namespace {

bool has_sequences(const Call& call) {
  return call.input.size() > 1 || output_shape(call.op, call.input, call.other).size() > 1;
}

/// Outputs leave the program padded.
bool gives_outputs(const Program& program) { return program.keeps_outputs && program.gradient_values == 0; }

/// Whether the call's results for a text's tokens are the same with and without the text's padding.
bool ignores_padding(const Program& program, const Call& call, TensorId mask) {
  const auto reads = [&](const char* name) {
    return std::ranges::any_of(call.reads, [&](const Operand& read) {
      return program.tensors[read.tensor].name == name && std::ranges::count(program.inputs, read.tensor) > 0;
    });
  };
  const bool reads_text = reads(kTokenIdsName) || reads(kTokenTypesName);
  if (is_any<Embedding>(call.op)) return reads_text || !has_sequences(call);
  if (reads_text) return false;
  if (!has_sequences(call)) return true;
  if (call.input.size() != 2 || call.input[1] != program.tensors[mask].place.size()) return false;
  if (reads_mask(call.op)) return reads(kTokenMaskName) && is_any<Attention, TokenPool>(call.op);
  if (const auto* attention = std::get_if<Attention>(&call.op)) return attention->is_causal;
  if (const auto* pool = std::get_if<TokenPool>(&call.op)) return pool->kind == TokenPoolKind::First && pool->skip == 0;
  if (const auto* positions = std::get_if<Positions>(&call.op)) return positions->grid.empty();
  if (const auto* loss = std::get_if<Loss>(&call.op))
    return loss->is_over_vocabulary(call.input) && !gives_outputs(program);
  return is_any<Dropout, Rotary>(call.op) || is_tokenwise(call.op, call.input, call.other);
}

void pack_call(Program& program, Call& call, int64_t length, int64_t mean_tokens) {
  call.packed_share = static_cast<double>(mean_tokens) / static_cast<double>(length);
  if (is_any<Embedding>(call.op) || is_tokenwise(call.op, call.input, call.other)) call.tokens = length;
  for (const auto* operands : {&call.reads, &call.writes}) {
    for (const auto& [role, tensor] : *operands) {
      const bool is_by_sample =
          is_any<TokenPool, Loss>(call.op) && is_one_of(role, Role::Output, Role::OutputGradient, Role::Target);
      if (program.tensors[tensor].space == Space::Arena && !is_by_sample)
        program.tensors[tensor].packed_tokens = length;
    }
  }
}

}  // namespace

void pack_tokens(Program& program, int64_t mean_tokens) {
  const auto is_named = [&](TensorId input, const char* name) { return program.tensors[input].name == name; };
  const auto mask = std::ranges::find_if(program.inputs, [&](TensorId id) { return is_named(id, kTokenMaskName); });
  const auto is_text = [&](TensorId id) {
    return id == *mask || is_named(id, kTokenIdsName) || is_named(id, kTokenTypesName);
  };
  if (mask == program.inputs.end() || !std::ranges::all_of(program.inputs, is_text) ||
      !std::ranges::all_of(program.calls, [&](const Call& call) { return ignores_padding(program, call, *mask); }))
    return;
  const int64_t length = program.tensors[*mask].place.size();
  program.packing_mask = mask - program.inputs.begin();
  for (Call& call : program.calls) {
    if (has_sequences(call)) pack_call(program, call, length, std::min(mean_tokens, length));
  }
}

}  // namespace convoy
