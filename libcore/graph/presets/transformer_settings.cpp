#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"
#include "graph/presets/transformer.h"

namespace convoy {

std::optional<TransformerPreset> parse_transformer(const std::string& text) {
  constexpr int64_t kMostBlocks = 256;
  constexpr int64_t kMostWidth = 65536;
  std::vector<std::string_view> fields = split(text, ':');
  if (fields.empty() || fields[0] != "transformer") return std::nullopt;
  const auto mistake = [&](const std::string& problem, const std::string& cure) {
    return usage_error(fmt::format("--model {}: {}", printable(text), problem), cure);
  };
  const char* const form =
      "write it as transformer:LAYERS,WIDTH,HEADS, such as transformer:4,128,8; :set or :signal may follow";

  TransformerPreset preset{.kind = kSequenceKindNames.find(trim(fields.back()))};
  if (preset.kind) fields.pop_back();
  if (fields.size() == 1) return preset;
  if (fields.size() > 2) throw mistake(fmt::format("it cannot go on with {}", in_quotes(fields[2])), form);
  const std::vector<std::string_view> sizes = split(fields[1], ',');
  if (sizes.size() != 3) throw mistake("it needs three numbers", form);
  const auto read = [&](std::string_view size, const char* what, int64_t most) {
    const int64_t value = parse_integer(trim(size)).value_or(0);
    if (value >= 1 && value <= most) return value;
    throw mistake(fmt::format("{} is not a {} from 1 to {}", in_quotes(size), what, count_text(most)), form);
  };
  preset.layers = read(sizes[0], "number of layers", kMostBlocks);
  preset.width = read(sizes[1], "width", kMostWidth);
  preset.heads = read(sizes[2], "number of heads", kMostWidth / 2);
  // Rotary positions turn a head's features in pairs.
  if (preset.width % (2 * preset.heads) == 0) return preset;
  throw mistake(fmt::format("its width must be a multiple of {}, which is twice its heads", 2 * preset.heads),
                fmt::format("transformer:{},{},{} would work; the order is LAYERS,WIDTH,HEADS", preset.layers,
                            round_up(preset.width, 2 * preset.heads), preset.heads));
}

}  // namespace convoy
