#include "data/text/normalizer.h"

#include <algorithm>

#include "base/names.h"
#include "data/text/character_steps.h"
#include "data/text/characters.h"

namespace convoy {
namespace {

bool changes_characters(const NormalizerStep& step) {
  using enum NormalizerStep::Kind;
  return !is_one_of(step.kind, StripLeft, StripRight, Replace);
}

void replace_matches(const Regex& regex, std::string_view content, std::string_view text, std::string& result) {
  size_t done = 0;
  while (const std::optional<TextRange> match = regex.find(text, done)) {
    result.append(text, done, match->start - done).append(content);
    done = match->end;
  }
  result.append(text, done);
}

}  // namespace

Normalizer::Normalizer(const std::vector<NormalizerStep>& steps) {
  for (const NormalizerStep& step : steps) {
    if (passes_.empty() || !changes_characters(step) || !changes_characters(passes_.back().steps[0])) {
      passes_.emplace_back();
    }
    passes_.back().steps.push_back(step);
    if (step.kind == NormalizerStep::Kind::Replace) passes_.back().regex.emplace(step.pattern);
  }
  std::vector<int32_t> spare;
  for (Pass& pass : passes_) {
    if (!changes_characters(pass.steps[0])) continue;
    for (int32_t point = 0; point < 128; ++point) {
      std::vector<int32_t> points{point};
      for (const NormalizerStep& step : pass.steps) apply_character_step(step.kind, points, spare);
      if (!points.empty()) pass.ascii_results[point] = static_cast<char>(points[0]);
    }
  }
}

bool Normalizer::is_local() const {
  return std::ranges::all_of(passes_, [](const Pass& pass) { return changes_characters(pass.steps[0]); });
}

void Normalizer::map_characters(const Pass& pass, std::string_view text, Buffers& buffers, std::string& result) {
  const auto ascii_result = [&](char byte) { return pass.ascii_results[static_cast<uint8_t>(byte)]; };
  while (!text.empty()) {
    size_t ascii_size = std::ranges::find(text, 0, ascii_result) - text.begin();
    const size_t end = std::find_if(text.begin() + ascii_size, text.end(), ascii_result) - text.begin();
    // The last ASCII letter may combine with an accent that follows it.
    if (ascii_size > 0 && ascii_size < end) --ascii_size;
    result.resize(result.size() + ascii_size);
    std::ranges::transform(text.substr(0, ascii_size), result.end() - ascii_size, ascii_result);

    buffers.points.clear();
    for (size_t index = ascii_size; index < end;) {
      const Character character = character_at(text, index);
      buffers.points.push_back(character.point);
      index += character.size;
    }
    if (buffers.points.empty()) return;
    for (const NormalizerStep& step : pass.steps) apply_character_step(step.kind, buffers.points, buffers.next_points);
    for (const int32_t point : buffers.points) append_character(point, result);
    text.remove_prefix(end);
  }
}

std::string_view Normalizer::normalize(std::string_view text, Buffers& buffers) const {
  size_t turn = 0;
  for (const Pass& pass : passes_) {
    const NormalizerStep& step = pass.steps[0];
    if (step.kind == NormalizerStep::Kind::StripLeft) {
      text.remove_prefix(skip_white_space(text, 0));
    } else if (step.kind == NormalizerStep::Kind::StripRight) {
      text = strip_trailing_white_space(text);
    } else {
      std::string& result = buffers.texts[turn++ % 2];
      result.clear();
      if (pass.regex) {
        replace_matches(*pass.regex, step.content, text, result);
      } else {
        map_characters(pass, text, buffers, result);
      }
      text = result;
    }
  }
  return text;
}

}  // namespace convoy
