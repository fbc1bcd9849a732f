#include "data/text/character_steps.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/names.h"
#include "data/text/characters.h"

namespace convoy {
namespace {

bool is_dropped_by_bert(int32_t point) {
  constexpr int32_t kReplacementCharacter = 0xfffd;
  if (is_one_of(point, '\t', '\n', '\r')) return false;
  return point == kReplacementCharacter ||
         is_one_of(utf8proc_category(point), UTF8PROC_CATEGORY_CC, UTF8PROC_CATEGORY_CF, UTF8PROC_CATEGORY_CO);
}

/// The ranges are those of `tokenizers`, which starts extension E at U+2B920 where Unicode has U+2B820.
bool is_cjk_ideograph(int32_t point) {
  constexpr std::array<std::array<int32_t, 2>, 7> kRanges{{{0x3400, 0x4dbf},
                                                           {0x4e00, 0x9fff},
                                                           {0xf900, 0xfaff},
                                                           {0x20000, 0x2a6df},
                                                           {0x2a700, 0x2b81f},
                                                           {0x2b920, 0x2ceaf},
                                                           {0x2f800, 0x2fa1f}}};
  return std::ranges::any_of(kRanges, [&](const auto& range) { return point >= range[0] && point <= range[1]; });
}

bool is_nonspacing_mark(int32_t point) { return utf8proc_category(point) == UTF8PROC_CATEGORY_MN; }

bool is_any_mark(int32_t point) {
  return is_one_of(utf8proc_category(point), UTF8PROC_CATEGORY_MN, UTF8PROC_CATEGORY_MC, UTF8PROC_CATEGORY_ME);
}

/// Replaces each point by what `expand(point, spare)` appends.
template <typename Expand>
void expand_points(std::vector<int32_t>& points, std::vector<int32_t>& spare, const Expand& expand) {
  spare.clear();
  for (const int32_t point : points) expand(point, spare);
  points.swap(spare);
}

void pad_ideograph(int32_t point, std::vector<int32_t>& result) {
  const bool is_padded = is_cjk_ideograph(point);
  if (is_padded) result.push_back(' ');
  result.push_back(point);
  if (is_padded) result.push_back(' ');
}

void lowercase_point(int32_t point, std::vector<int32_t>& result) {
  // The only letter whose lower case is two code points.
  constexpr int32_t kCapitalIWithDot = 0x130;
  constexpr int32_t kCombiningDot = 0x307;
  result.push_back(utf8proc_tolower(point));
  if (point == kCapitalIWithDot) result.push_back(kCombiningDot);
}

void decompose_points(bool compatible, std::vector<int32_t>& points, std::vector<int32_t>& spare) {
  const auto options = static_cast<utf8proc_option_t>(UTF8PROC_DECOMPOSE | (compatible ? UTF8PROC_COMPAT : 0));
  std::array<int32_t, 32> parts{};
  expand_points(points, spare, [&](int32_t point, std::vector<int32_t>& result) {
    const utf8proc_ssize_t count = utf8proc_decompose_char(point, parts.data(), parts.size(), options, nullptr);
    ensure(count >= 0 && count <= std::ssize(parts), "a character's decomposition is short");
    for (utf8proc_ssize_t i = 0; i < count; ++i) result.push_back(parts[i]);
  });
  // utf8proc's own ordering of marks takes quadratic time.
  const auto combining_class = [](int32_t point) { return utf8proc_get_property(point)->combining_class; };
  for (auto start = points.begin(); start != points.end();) {
    const auto end = std::ranges::find(start, points.end(), 0, combining_class);
    if (end - start > 1) std::ranges::stable_sort(start, end, {}, combining_class);
    start = end == start ? end + 1 : end;
  }
}

void compose_points(std::vector<int32_t>& points) {
  const auto options = static_cast<utf8proc_option_t>(UTF8PROC_COMPOSE | UTF8PROC_STABLE);
  points.resize(utf8proc_normalize_utf32(points.data(), std::ssize(points), options));
}

}  // namespace

void apply_character_step(NormalizerStep::Kind kind, std::vector<int32_t>& points, std::vector<int32_t>& spare) {
  using enum NormalizerStep::Kind;
  switch (kind) {
    case CleanText:
      std::erase_if(points, is_dropped_by_bert);
      std::ranges::replace_if(points, is_white_space, ' ');
      break;
    case PadChinese: expand_points(points, spare, pad_ideograph); break;
    case StripNonspacingMarks: std::erase_if(points, is_nonspacing_mark); break;
    case StripMarks: std::erase_if(points, is_any_mark); break;
    case Lowercase: expand_points(points, spare, lowercase_point); break;
    case Nfd:
    case Nfkd: decompose_points(kind == Nfkd, points, spare); break;
    case Nfc:
    case Nfkc:
      decompose_points(kind == Nfkc, points, spare);
      compose_points(points);
      break;
    case StripLeft:
    case StripRight:
    case Replace: ensure(false, "a normalizer's step changes characters");
  }
}

}  // namespace convoy
