#include "ingest/targets/blend_survey.h"

#include <algorithm>

namespace convoy {
namespace {

/// Small numbers side by side are plausible classes. Blends come from masks that were made to be seen.
constexpr int32_t kLeastBrightestBlend = 64;
/// Halving a mask of 0 and 255 makes three values between them.
constexpr int64_t kLeastBetweenValues = 3;
/// A few values of lone pixels may be points that were marked.
constexpr int64_t kLeastNoiseValues = 12;
/// Among more values, two that differ by one may well be a large region and a sliver.
constexpr int64_t kMostValuesWithRipples = 32;

bool lies_between(int32_t value, int32_t one, int32_t other) {
  return std::min(one, other) >= 0 && std::min(one, other) < value && value < std::max(one, other);
}

}  // namespace

void BlendSurvey::add(std::span<const int32_t> pixels) {
  while (!pixels.empty()) {
    const size_t taken = std::min<size_t>(pixels.size(), 3 * width_ - rows_.size());
    rows_.insert(rows_.end(), pixels.begin(), pixels.begin() + static_cast<ptrdiff_t>(taken));
    pixels = pixels.subspan(taken);
    if (std::ssize(rows_) < 3 * width_) return;
    add_middle_row();
    rows_.erase(rows_.begin(), rows_.begin() + width_);
  }
}

void BlendSurvey::add_middle_row() {
  const int32_t* above = rows_.data();
  const int32_t* row = above + width_;
  const int32_t* below = row + width_;
  Tally* tally = nullptr;
  for (int64_t x = 1; x + 1 < width_; ++x) {
    const int32_t value = row[x];
    if (value < 0) continue;
    if (tally == nullptr || value != row[x - 1]) tally = &tallies_[value];
    ++tally->pixels;
    if (value == row[x - 1] && value == above[x]) continue;
    const bool is_between = lies_between(value, row[x - 1], row[x + 1]) || lies_between(value, above[x], below[x]);
    const auto count = [&](const int32_t* line) { return std::count(line + x - 1, line + x + 2, value); };
    tally->between += is_between ? 1 : 0;
    tally->between_or_alone += is_between || (is_flat_ && count(above) + count(row) + count(below) == 1) ? 1 : 0;
  }
}

/// A JPEG of high quality adds only a few values, which are scattered about a far commoner one: 254 about 255.
bool BlendSurvey::has_ripples() const {
  if (!is_flat_ || std::ssize(tallies_) > kMostValuesWithRipples) return false;
  const auto pixels_of = [&](int32_t value) { return tallies_.contains(value) ? tallies_.at(value).pixels : 0; };
  int64_t ripples = 0;
  bool is_any_bright = false;
  for (const auto& [value, tally] : tallies_) {
    if (4 * tally.between_or_alone <= tally.pixels ||
        std::max(pixels_of(value - 1), pixels_of(value + 1)) < 4 * tally.pixels)
      continue;
    ++ripples;
    is_any_bright |= value >= kLeastBrightestBlend;
  }
  return ripples > 1 && is_any_bright;
}

bool BlendSurvey::looks_blended() const {
  if (has_ripples()) return true;
  int32_t brightest = 0;
  int64_t between = 0;
  int64_t noisy = 0;
  for (const auto& [value, tally] : tallies_) {
    brightest = std::max(brightest, value);
    between += 4 * tally.between > 3 * tally.pixels ? 1 : 0;
    noisy += 2 * tally.between_or_alone > tally.pixels ? 1 : 0;
  }
  const auto are_most = [&](int64_t count, int64_t least) {
    return count >= least && 2 * count > std::ssize(tallies_);
  };
  return brightest >= kLeastBrightestBlend &&
         (are_most(between, kLeastBetweenValues) || are_most(noisy, kLeastNoiseValues));
}

}  // namespace convoy
