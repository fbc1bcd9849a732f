#include "graph/ops/tokens.h"

#include <fmt/format.h>

#include <array>
#include <cmath>

#include "base/error.h"
#include "graph/ops/elementwise.h"
#include "graph/ops/rotary_frequency.h"

namespace convoy {
namespace {

void check_sequence(const Shape& input) {
  if (input.size() == 2) return;
  throw Error(fmt::format("it needs a sequence [features, tokens], but its input is {}", shape_text(input)),
              "put an embedding before it, or for an image `layer { reshape { shape: [CHANNELS, -1] } }`");
}

void check_token_mask(const Shape& input, const Shape& mask) {
  if (mask == Shape{1, input[1]}) return;
  throw Error(
      fmt::format("its second input is a mask, which needs the shape [1, {}], but has {}", input[1], shape_text(mask)));
}

/// The four stored places, with their shares, that bicubic interpolation reads for one place along an axis.
std::array<PositionTap, 4> cubic_taps(int64_t place, int64_t size, int64_t stored) {
  constexpr double kA = -0.75;
  const double centre = (static_cast<double>(place) + 0.5) * static_cast<double>(stored) / static_cast<double>(size);
  const double first = std::floor(centre - 0.5) - 1;
  std::array<PositionTap, 4> taps{};
  for (int i = 0; i < 4; ++i) {
    const double x = std::abs(centre - 0.5 - (first + i));
    const double share = x <= 1 ? ((kA + 2) * x - (kA + 3)) * x * x + 1 : (((x - 5) * x + 8) * x - 4) * kA;
    taps[i] = {static_cast<int32_t>(std::clamp<double>(first + i, 0, static_cast<double>(stored - 1))),
               static_cast<float>(share)};
  }
  return taps;
}

}  // namespace

void Heads::check(const Shape& input) const {
  check_sequence(input);
  if (heads < 1 || kv_heads < 1 || heads > input[0] || heads % kv_heads != 0)
    throw Error("it needs 1 or more heads, and kv_heads must divide them");
  if (input[0] % (heads + 2 * kv_heads) == 0) return;
  throw Error(fmt::format("its input's {} features are not the queries of {} heads and the keys and values of {}",
                          input[0], heads, kv_heads),
              "put a dense layer of (heads + 2 * kv_heads) * HEAD_WIDTH outputs before it");
}

float Attention::scale_for(const Shape& input) const {
  return static_cast<float>(scale != 0 ? scale : 1 / std::sqrt(static_cast<double>(head_width(input))));
}

std::string Attention::describe() const {
  return fmt::format("attention {}{}{}", heads, kv_heads == heads ? "" : fmt::format(" on {}", kv_heads),
                     is_causal ? ", causal" : "");
}

Shape Attention::output_shape(const Shape& input, const Shape& other) const {
  check(input);
  if (is_masked && !other.empty()) check_token_mask(input, other);
  Dropout{.rate = dropout}.output_shape(input);
  if (!(scale >= 0 && scale <= 1e6)) throw Error("its scale must be above 0, and at most 1e6");
  return {heads * head_width(input), input[1]};
}

int64_t Attention::multiply_adds(const Shape& input) const {
  return element_count({heads * head_width(input), input[1], is_causal ? input[1] + 1 : 2 * input[1]});
}

Signature Attention::signature(Pass pass) const {
  using enum Role;
  Signature signature =
      pass == Pass::BackwardData ? Signature{{OutputGradient, Input}, {InputGradient}} : Signature{{Input}, {Output}};
  if (is_masked) signature.reads.push_back(Other);
  return signature;
}

float rotary_frequency(const Rotary& op, int64_t i, int64_t head_width) {
  if (!op.frequencies.empty()) return op.frequencies[i];
  // The angle is rounded to a float at each step, as it was when pretrained models learnt it.
  return 1 / static_cast<float>(std::pow(op.base, static_cast<float>(2 * i) / static_cast<float>(head_width)));
}

std::vector<float> Rotary::table(const Shape& input) const {
  const int64_t width = head_width(input);
  std::vector<float> values(input[1] * width);
  for (int64_t i = 0; i < width / 2; ++i) {
    const float frequency = rotary_frequency(*this, i, width);
    for (int64_t token = 0; token < input[1]; ++token) {
      const double angle = static_cast<float>(token) * frequency;
      values[token * width + i] = static_cast<float>(std::cos(angle));
      values[token * width + width / 2 + i] = static_cast<float>(std::sin(angle));
    }
  }
  return values;
}

Shape Rotary::output_shape(const Shape& input) const {
  check(input);
  const int64_t width = head_width(input);
  if (width % 2 != 0) throw Error(fmt::format("it needs heads of an even width, but they have {} features", width));
  if (!(base >= 1 && base <= 1e30)) throw Error("its base must be from 1 to 1e30");
  const auto is_finite = [](float frequency) { return std::isfinite(frequency); };
  if (!frequencies.empty() && (std::ssize(frequencies) != width / 2 || !std::ranges::all_of(frequencies, is_finite)))
    throw Error(fmt::format("it needs {} finite frequencies, or none", width / 2));
  return input;
}

std::vector<PositionTap> Positions::taps(const Shape& input) const {
  const int64_t leading = grid == stored_grid ? input[1] : input[1] - element_count(grid);
  std::vector<PositionTap> all;
  for (int64_t token = 0; token < leading; ++token) {
    for (int64_t i = 0; i < taps_per_token(); ++i)
      all.push_back({static_cast<int32_t>(first + token), i == 0 ? 1.0F : 0.0F});
  }
  for (int64_t patch = 0; patch < input[1] - leading; ++patch) {
    for (const PositionTap down : cubic_taps(patch / grid[1], grid[0], stored_grid[0])) {
      for (const PositionTap across : cubic_taps(patch % grid[1], grid[1], stored_grid[1])) {
        all.push_back({static_cast<int32_t>(first + leading + down.row * stored_grid[1] + across.row),
                       down.share * across.share});
      }
    }
  }
  return all;
}

int64_t Positions::rows_for(const Shape& input) const {
  return count > 0 ? count : first + input[1] + element_count(stored_grid) - element_count(grid);
}

Shape Positions::output_shape(const Shape& input) const {
  constexpr int64_t kMostRows = int64_t{1} << 24;
  check_sequence(input);
  if (count < 0 || first < 0 || count > kMostRows || first > kMostRows)
    throw Error("its count and its first row must be from 0 to 16,777,216");
  if (grid.empty() && stored_grid.empty()) {
    if (first + input[1] <= rows_for(input)) return input;
    throw Error(fmt::format("it has positions for {} tokens, but the longest sample has {}", count - first, input[1]),
                fmt::format("shard the text with a --max-length or --context of at most {}", count - first));
  }
  const auto is_grid = [](const Shape& shape) { return shape.size() == 2 && element_count(shape) > 0; };
  if (!is_grid(grid) || !is_grid(stored_grid)) throw Error("its grid and its stored_grid need a height and a width");
  const int64_t leading = input[1] - element_count(grid);
  if (leading >= 0 && first + leading + element_count(stored_grid) == rows_for(input) && rows_for(input) <= kMostRows)
    return input;
  throw Error(fmt::format("its grids {} and {} do not fit its {} rows and its input's {} tokens",
                          shape_text(stored_grid), shape_text(grid), rows_for(input), input[1]),
              "use images of the size that the model was made for");
}

std::vector<ParameterSpec> Positions::parameters(const Shape& input) const {
  return {{Role::Weight, {rows_for(input), input[0]}, Draw::Normal, 0.02}};
}

Signature Positions::signature(Pass pass) {
  if (pass == Pass::BackwardWeights) return {{Role::OutputGradient}, {Role::WeightGradient}};
  if (pass == Pass::BackwardData) return linear_map_signature(pass, true);
  return {{Role::Input, Role::Weight}, {Role::Output}, true};
}

Shape TokenPool::output_shape(const Shape& input, const Shape& other) const {
  check_sequence(input);
  if (is_masked && !other.empty()) check_token_mask(input, other);
  if (skip < 0) throw Error("it cannot skip fewer than 0 tokens");
  return {input[0]};
}

Signature TokenPool::signature(Pass pass) const {
  Signature signature = linear_map_signature(pass);
  if (is_masked) signature.reads.push_back(Role::Other);
  return signature;
}

}  // namespace convoy
