#pragma once

#include "base/token_inputs.h"
#include "graph/ops/joining.h"

// The ops on sequences of tokens. A sequence has the shape [features, tokens], and so lies in memory token by token.
// A mask has the shape [1, tokens] and no gradient, and a token counts if its mask is not zero.

namespace convoy {

/// How a token's features are divided: the queries of `heads` heads, then the keys of `kv_heads`, then their values.
/// Query head h reads key and value head h / group().
struct Heads {
  int64_t heads = 1;
  int64_t kv_heads = 1;

  int64_t group() const { return heads / kv_heads; }
  int64_t head_width(const Shape& input) const { return input[0] / (heads + 2 * kv_heads); }

  /// Throws Error unless `input` is a sequence that divides so.
  void check(const Shape& input) const;
};

/// torch.nn.functional.scaled_dot_product_attention. The output is [heads * head_width, tokens]. A query that sees no
/// key gives zeros. The backward pass computes the scores again, so none is stored.
struct Attention : Heads {
  bool is_causal = false;
  bool is_masked = false;  ///< Whether Role::Other is a mask of the keys.
  /// The rate of dropout on the probabilities; see Dropout::threshold(). A query's key k is kept if
  /// `key.with(position).with(head).with(query).bits32(k)` reaches the threshold. Pass::Inference drops nothing.
  double dropout = 0;
  double scale = 0;  ///< The factor on the scores, or 0 for 1 / sqrt(head_width).

  float scale_for(const Shape& input) const;

  std::string describe() const;
  Shape output_shape(const Shape& input, const Shape& other) const;
  static std::vector<ParameterSpec> parameters(const Shape& /*input*/) { return {}; }
  int64_t multiply_adds(const Shape& input) const;
  Signature signature(Pass pass) const;
};

/// Rotary positions on the queries and keys of Attention's input, as in Llama. In a head of token t, the features i and
/// i + head_width / 2 are turned by the angle t * frequency i.
struct Rotary : Weightless, Heads {
  double base = 10000;             ///< Frequency i is base ^ (-2 i / head_width),
  std::vector<float> frequencies;  ///< unless this lists them.

  /// For each token, the cosines of its angles and then their sines.
  std::vector<float> table(const Shape& input) const;

  static std::string describe() { return "rotary"; }
  Shape output_shape(const Shape& input) const;
  static Signature signature(Pass pass) { return linear_map_signature(pass, true); }
};

/// A row of a Positions' weight, and its share in one token's position.
struct PositionTap {
  int32_t row;
  float share;
};

/// Adds a learnt row of its weight [count, features] to each token: row `first + t` to token t.
///
/// With a `grid`, the last rows and the last tokens are the patches of an image, row by row. The rows' `stored_grid` is
/// then resized to the tokens' `grid` by bicubic interpolation, as torch.nn.functional.interpolate does it.
struct Positions : Light {
  int64_t count = 0;  ///< 0 until fit_graph() takes it from the input.
  int64_t first = 0;
  Shape stored_grid;  ///< [height, width], or empty
  Shape grid;

  int64_t rows_for(const Shape& input) const;

  /// The taps of all the tokens, in order. Each has taps_per_token().
  std::vector<PositionTap> taps(const Shape& input) const;
  int64_t taps_per_token() const { return grid == stored_grid ? 1 : 16; }

  static std::string describe() { return "positions"; }
  Shape output_shape(const Shape& input) const;
  std::vector<ParameterSpec> parameters(const Shape& input) const;
  static Signature signature(Pass pass);
};

enum class TokenPoolKind : uint8_t { First, Last, Mean };
constexpr EnumNames<TokenPoolKind, 3> kTokenPoolNames{{"first", "last", "mean"}};

/// Makes a row of a sequence: its first token, its last or their mean, among the tokens that count. The output is zero
/// if none does.
struct TokenPool : Weightless {
  TokenPoolKind kind = TokenPoolKind::First;
  int64_t skip = 0;        ///< So many tokens at the start never count.
  bool is_masked = false;  ///< Whether Role::Other is a mask.

  std::string describe() const { return "token_pool " + kTokenPoolNames.name(kind); }
  Shape output_shape(const Shape& input, const Shape& other) const;
  Signature signature(Pass pass) const;
};

}  // namespace convoy
