#pragma once

#include "device/op_case.h"

// The table's rows for ops on sequences of tokens.

namespace convoy {

inline OpCase attention_case(const Attention& op, int64_t head_width, int64_t tokens) {
  return {op, {(op.heads + 2 * op.kv_heads) * head_width, tokens}, {}, op.is_masked ? Shape{1, tokens} : Shape()};
}

inline std::vector<OpCase> token_cases() {
  using enum TokenPoolKind;
  return {
      attention_case({{1, 1}}, 2, 1),
      attention_case({{3, 3}}, 16, 7),
      attention_case({{4, 2}, true}, 5, 18),
      attention_case({{2, 1}, false, true}, 18, 2),
      attention_case({{2, 2}, true, true, 0.25}, 4, 9),
      attention_case({{1, 1}, false, false, 0.1, 0.7}, 70, 17),
      // Several blocks of queries, and several strips of keys.
      attention_case({{1, 1}, true, false, 0.1}, 4, 67),
      attention_case({{1, 1}, false, true}, 3, 99),

      {Rotary{{}, {1, 1}}, {6, 1}},
      {Rotary{{}, {4, 2}, 100}, {288, 5}},
      {Rotary{{}, {2, 1}, 1, {0.5, 3}}, {16, 9}},

      {Positions{}, {5, 3}},
      {Positions{{}, 11, 2}, {37, 6}},
      {Positions{{}, 0, 0, {5, 4}, {2, 3}}, {18, 7}},
      {Positions{{}, 0, 0, {2, 2}, {3, 5}}, {3, 15}},

      {TokenPool{{}, First}, {19, 4}},
      {TokenPool{{}, Last}, {3, 1}},
      {TokenPool{{}, Mean, 1}, {35, 6}},
      {TokenPool{{}, First, 1, true}, {4, 3}, {}, {1, 3}},
      {TokenPool{{}, Last, 0, true}, {17, 5}, {}, {1, 5}},
      {TokenPool{{}, Mean, 0, true}, {8, 2}, {}, {1, 2}},

      {LayerNorm::rms(1e-6), {37}},
      {LayerNorm::rms(0.1), {64, 11}},
      {LayerNorm{{.affine = false, .is_centred = false}}, {5, 3}},

      {Loss{}, {301, 6}},
      {Loss{.is_weighted = true}, {256, 4}},
  };
}

}  // namespace convoy
