#include "device/cpu/conv/patches.h"

#include <algorithm>
#include <limits>

namespace convoy::cpu {
namespace {

// The cost of copying an input pixel, and of starting a unit, against that of the products for an output pixel.
constexpr double kCopyCost = 0.05;
constexpr double kUnitCost = 2;

/// The rows or columns of a patch's copy that lie in the image.
Range inside(const PatchView& view, const Patch& patch, size_t axis) {
  if (patch.sample < 0) return {};
  const int64_t start = patch.place[axis] * view.shift[axis] - view.padding[axis];
  const auto first_from = [&](int64_t place) {
    return std::min(ceil_div(std::max<int64_t>(0, place - start), view.step[axis]), view.size[axis]);
  };
  return {first_from(0), first_from(view.image[axis + 1])};
}

}  // namespace

Patches::Patches(const Window& window, const Shape& input_shape, const Shape& output_shape, int64_t samples,
                 int64_t most_pixels, bool is_paired)
    : input{input_shape}, output{output_shape}, is_paired_(is_paired) {
  const auto set_size = [&](Window::Pair size) {
    output.size = output.shift = size;
    for (const size_t axis : {0, 1}) {
      // A window of one tap skips the pixels between its places, and so does the copy.
      input.step[axis] = window.kernel[axis] == 1 ? window.stride[axis] : 1;
      stride[axis] = window.stride[axis] / input.step[axis];
      input.size[axis] = (size[axis] - 1) * stride[axis] + window.reach(axis);
      input.shift[axis] = size[axis] * window.stride[axis];
      counts_[axis] = ceil_div(output_shape[axis + 1], size[axis]);
    }
  };
  input.padding = window.padding;
  const Window::Pair whole{output_shape[1], output_shape[2]};
  // Patches are whole rows, unless those are so long that too few would share the input under them.
  const int64_t fewest_across = ceil_div(whole[1], most_pixels / std::min<int64_t>(whole[0], 2));
  double least = std::numeric_limits<double>::infinity();
  Window::Pair best{};
  for (const int64_t across : {fewest_across, fewest_across + 1}) {
    const int64_t width = ceil_div(whole[1], across);
    for (int64_t height = std::min(whole[0], most_pixels / width); height > 0; --height) {
      set_size({height, width});
      const double cost =
          static_cast<double>(units(samples)) *
          (static_cast<double>(output.pixels()) + kCopyCost * static_cast<double>(input.pixels()) + kUnitCost);
      if (cost >= least) continue;
      least = cost;
      best = output.size;
    }
  }
  set_size(best);
}

std::array<Patch, 2> Patches::unit(Range samples, int64_t index) const {
  const int64_t each = counts_[0] * counts_[1];
  const auto patch = [&](int64_t number) {
    if (number >= samples.size() * each) return Patch();
    return Patch{samples.begin + number / each, {number % each / counts_[1], number % counts_[1]}};
  };
  return is_paired_ ? std::array{patch(2 * index), patch(2 * index + 1)} : std::array{patch(index), Patch()};
}

int64_t Patches::used_rows(const std::array<Patch, 2>& unit) const {
  return std::max(inside(output, unit[0], 0).end, inside(output, unit[1], 0).end);
}

void pack_unit(const PatchView& view, const std::array<Patch, 2>& unit, ConstValues images, const PackedMatrix& matrix,
               int64_t first_row) {
  // Cuts along each axis give rectangles that lie wholly inside or wholly outside of each patch's image.
  std::array<std::array<Range, 2>, 2> insides;
  std::array<std::array<int64_t, 6>, 2> cuts;
  for (const size_t axis : {0, 1}) {
    const auto& [one, other] = insides[axis] = {inside(view, unit[0], axis), inside(view, unit[1], axis)};
    cuts[axis] = {0, one.begin, one.end, other.begin, other.end, view.size[axis]};
    std::ranges::sort(cuts[axis]);
  }
  const int64_t channels = view.image[0];
  for (size_t down = 0; down + 1 < cuts[0].size(); ++down) {
    const Range rows{cuts[0][down], cuts[0][down + 1]};
    for (size_t across = 0; across + 1 < cuts[1].size() && !rows.empty(); ++across) {
      const Range columns{cuts[1][across], cuts[1][across + 1]};
      if (columns.empty()) continue;
      const auto corner = [&](size_t half) -> ConstValues {
        if (insides[0][half].within(rows).empty() || insides[1][half].within(columns).empty()) return {};
        const auto place = [&](size_t axis, int64_t pixel) {
          return unit[half].place[axis] * view.shift[axis] - view.padding[axis] + pixel * view.step[axis];
        };
        const int64_t row = unit[half].sample * view.image[1] + place(0, rows.begin);
        return images + (row * view.image[2] + place(1, columns.begin)) * channels;
      };
      pack_pixels({corner(0), corner(1), rows.size(), columns.size(), view.step[0] * view.image[2] * channels,
                   view.step[1] * channels},
                  matrix, first_row + rows.begin * view.size[1] + columns.begin, view.size[1]);
    }
  }
}

}  // namespace convoy::cpu
