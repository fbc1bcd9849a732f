#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "data/text/regex.h"
#include "data/text/tokenizer_spec.h"

namespace convoy {

/// Applies a tokenizer's normalizers. It is thread-safe.
class Normalizer {
 public:
  struct Buffers {
    std::array<std::string, 2> texts;
    std::vector<int32_t> points;
    std::vector<int32_t> next_points;
  };

  explicit Normalizer(const std::vector<NormalizerStep>& steps);

  /// The result is a part of `text` or lies in `buffers`.
  std::string_view normalize(std::string_view text, Buffers& buffers) const;

  /// Whether a text may be cut before any printable ASCII character or white space, and normalized in parts.
  bool is_local() const;

 private:
  /// One trip over the text: a step that strips or replaces, or else a run of steps that change characters.
  struct Pass {
    std::vector<NormalizerStep> steps;
    std::optional<Regex> regex;
    std::array<char, 256> ascii_results{};  ///< 0 for a byte that is dropped or is not ASCII
  };

  static void map_characters(const Pass& pass, std::string_view text, Buffers& buffers, std::string& result);

  std::vector<Pass> passes_;
};

}  // namespace convoy
