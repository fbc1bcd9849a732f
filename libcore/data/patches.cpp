#include "data/patches.h"

namespace convoy {
namespace {

// Neighbouring windows share at least a quarter of their side, so each pixel is predicted with context around it.
constexpr int64_t kSideOverOverlap = 4;

int64_t patches_along(int64_t whole, int64_t side, Cover cover) {
  if (cover == Cover::Random || whole <= side) return ceil_div(whole, side);
  return 1 + ceil_div(whole - side, side - side / kSideOverOverlap);
}

}  // namespace

int64_t PatchGrid::count(const Extent& whole) const {
  int64_t patches = 1;
  for (size_t axis = 0; axis < 3; ++axis) patches *= patches_along(whole[axis], size[axis], cover);
  return patches;
}

Patch PatchGrid::patch(const Extent& whole, int64_t index, RandomKey draws) const {
  Patch found = Patch::of(whole);
  for (size_t axis = 3; axis-- > 0;) {
    const int64_t side = size[axis];
    const int64_t room = std::max<int64_t>(0, whole[axis] - side);
    if (cover == Cover::Random) {
      const auto first = static_cast<int64_t>(draws.with("patch").bits(axis) % static_cast<uint64_t>(room + 1));
      found.box.axes[axis] = {first, first + side};
      continue;
    }
    const int64_t windows = patches_along(whole[axis], side, cover);
    const int64_t window = index % windows;
    index /= windows;
    const auto start = [&](int64_t one) { return windows == 1 ? 0 : room * one / (windows - 1); };
    // Two windows divide their overlap in the middle.
    const auto core_start = [&](int64_t one) {
      return one == 0 ? 0 : one == windows ? whole[axis] : (start(one - 1) + side + start(one)) / 2;
    };
    found.box.axes[axis] = {start(window), start(window) + side};
    found.core.axes[axis] = {core_start(window), core_start(window + 1)};
  }
  return found;
}

}  // namespace convoy
