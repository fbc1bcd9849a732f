#include <algorithm>
#include <cmath>

#include "device/cpu/simd/loops.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "device/cpu/simd/pooling.cpp"
#include <hwy/foreach_target.h>  // must come before the other Highway headers

#include "device/cpu/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace convoy::cpu::HWY_NAMESPACE {
namespace {

/// The input pixels under one place of the window.
struct Patch {
  Range rows;
  Range columns;
  Window::Pair step;
  int64_t width;
  float share = 0;  ///< The weight of each pixel in an average.

  int64_t first() const { return rows.begin * width + columns.begin; }
  bool is_square(int64_t side) const {
    return rows.size() == side && columns.size() == side && step[0] == 1 && step[1] == 1;
  }

  template <typename Visit>
  HWY_INLINE void for_each_pixel(const Visit& visit) const {
    for (int64_t row = rows.begin; row < rows.end; row += step[0]) {
      for (int64_t column = columns.begin; column < columns.end; column += step[1]) visit(row * width + column);
    }
  }
};

/// The usual patches, whose loops the compiler can unroll.
template <int64_t Side>
struct SquarePatch {
  int64_t corner;
  int64_t width;
  float share;

  int64_t first() const { return corner; }

  template <typename Visit>
  HWY_INLINE void for_each_pixel(const Visit& visit) const {
#pragma GCC unroll 9
    for (int64_t i = 0; i < Side * Side; ++i) visit(corner + i / Side * width + i % Side);
  }
};

/// The rows (axis 0) or columns that count in the average at output `place`.
int64_t counted_taps(const WindowShapes& shapes, size_t axis, int64_t place) {
  const Window& window = shapes.window;
  const int64_t size = shapes.input[axis + 1];
  const int64_t room = size + window.padding_after()[axis] - window.start(axis, place);
  const int64_t span =
      shapes.count_padding ? std::min(room, window.reach(axis)) : window.covered(axis, place, size).size();
  return window.dilation[axis] == 1 ? span : ceil_div(span, window.dilation[axis]);
}

/// Calls `body(lanes, patch, input offset, output offset)` for each vector of channels of each output pixel in `rows`.
/// The input offset is that of those channels in the sample's first pixel.
template <bool Averages, typename Body>
HWY_INLINE void for_each_patch(const WindowShapes& shapes, Range rows, const Body& body) {
  const Window window = shapes.window;
  const int64_t channels = shapes.input[0];
  const int64_t height = shapes.input[1];
  const int64_t width = shapes.input[2];
  const int64_t output_height = shapes.output[1];
  const int64_t output_width = shapes.output[2];
  for (int64_t row = rows.begin; row < rows.end; ++row) {
    const int64_t image = row / output_height * height * width * channels;
    const Range covered_rows = window.covered(0, row % output_height, height);
    const int64_t counted_rows = Averages ? counted_taps(shapes, 0, row % output_height) : 0;
    for (int64_t column = 0; column < output_width; ++column) {
      Patch patch{covered_rows, window.covered(1, column, width), window.dilation, width};
      if (Averages) patch.share = 1 / static_cast<float>(counted_rows * counted_taps(shapes, 1, column));
      const int64_t out = (row * output_width + column) * channels;
      const auto visit = [&](const auto& pixels) HWY_ATTR {
        for_lanes(0, channels,
                  [&](auto lanes, int64_t channel) HWY_ATTR { body(lanes, pixels, image + channel, out + channel); });
      };
      if (patch.is_square(2)) {
        visit(SquarePatch<2>{patch.first(), width, patch.share});
      } else if (patch.is_square(3)) {
        visit(SquarePatch<3>{patch.first(), width, patch.share});
      } else {
        visit(patch);
      }
    }
  }
}

/// A record holds the index of each maximum's pixel, or in bf16 its low 16 bits.
template <typename Value>
using Index = std::conditional_t<std::is_same_v<Value, float>, int32_t, uint16_t>;

template <typename Value>
HWY_INLINE Words index_of(int64_t pixel) {
  return hn::Set(WordTag(), static_cast<Index<Value>>(pixel));
}

HWY_INLINE Words widened_indices(Words indices) { return indices; }
template <typename Halves>
HWY_INLINE Words widened_indices(Halves indices) {
  return hn::PromoteTo(WordTag(), indices);
}

/// As with_type(), for the activations and for the record.
template <typename Body>
HWY_INLINE void with_types(ConstValues values, ConstValues record, const Body& body) {
  with_type(values, [&]<typename Value>(Value value) HWY_ATTR {
    with_type(record, [&]<typename Recorded>(Recorded recorded) HWY_ATTR { body(value, recorded); });
  });
}

}  // namespace

void max_pool(const WindowShapes& shapes, Range rows, ConstValues input, Values output, Values record) {
  const int64_t channels = shapes.input[0];
  with_types(input, record, [&]<typename Value, typename Recorded>(Value, Recorded) HWY_ATTR {
    for_each_patch<false>(shapes, rows, [=](auto lanes, const auto& patch, int64_t in, int64_t out) HWY_ATTR {
      Vector best = splat(-HUGE_VALF);
      Words winner = index_of<Recorded>(patch.first());
      patch.for_each_pixel([&](int64_t pixel) HWY_ATTR {
        const Vector value = load(lanes, input.as<Value>() + in + pixel * channels);
        const auto wins = hn::Or(value > best, hn::IsNaN(value));
        best = hn::IfThenElse(wins, value, best);
        winner = hn::IfThenElse(hn::RebindMask(WordTag(), wins), index_of<Recorded>(pixel), winner);
      });
      store(lanes, best, output.as<Value>() + out);
      if (!record) return;
      if constexpr (std::is_same_v<Recorded, float>) {
        store_lanes(lanes, winner, record.as<int32_t>() + out);
      } else {
        store_lanes(lanes, hn::DemoteTo(hn::Rebind<uint16_t, Tag>(), winner), record.as<uint16_t>() + out);
      }
    });
  });
}

void max_pool_gradient(const WindowShapes& shapes, ConstValues output_gradient, ConstValues record,
                       Values input_gradient) {
  const int64_t channels = shapes.input[0];
  const bool tiles = shapes.windows_tile();
  if (!tiles) clear(input_gradient, element_count(shapes.input));
  with_types(input_gradient, record, [&]<typename Value, typename Recorded>(Value, Recorded) HWY_ATTR {
    for_each_patch<false>(
        shapes, {0, shapes.output[1]}, [=](auto lanes, const auto& patch, int64_t in, int64_t out) HWY_ATTR {
          const Vector gradient = load(lanes, output_gradient.as<Value>() + out);
          const Words winner = widened_indices(load_lanes(lanes, record.as<Index<Recorded>>() + out));
          patch.for_each_pixel([&](int64_t pixel) HWY_ATTR {
            const Vector share =
                hn::IfThenElseZero(hn::RebindMask(Tag(), winner == index_of<Recorded>(pixel)), gradient);
            Value* cell = input_gradient.as<Value>() + in + pixel * channels;
            store(lanes, tiles ? share : load(lanes, cell) + share, cell);
          });
        });
  });
}

void avg_pool(const WindowShapes& shapes, Range rows, ConstValues input, Values output) {
  const int64_t channels = shapes.input[0];
  with_type(input, [&]<typename Value>(Value) HWY_ATTR {
    for_each_patch<true>(shapes, rows, [=](auto lanes, const auto& patch, int64_t in, int64_t out) HWY_ATTR {
      Vector sum = zeros();
      patch.for_each_pixel([&](int64_t pixel)
                               HWY_ATTR { sum += load(lanes, input.as<Value>() + in + pixel * channels); });
      store(lanes, sum * splat(patch.share), output.as<Value>() + out);
    });
  });
}

void avg_pool_gradient(const WindowShapes& shapes, ConstValues output_gradient, Values input_gradient) {
  const int64_t channels = shapes.input[0];
  clear(input_gradient, element_count(shapes.input));
  with_type(input_gradient, [&]<typename Value>(Value) HWY_ATTR {
    for_each_patch<true>(shapes, {0, shapes.output[1]},
                         [=](auto lanes, const auto& patch, int64_t in, int64_t out) HWY_ATTR {
                           const Vector gradient = load(lanes, output_gradient.as<Value>() + out) * splat(patch.share);
                           patch.for_each_pixel([&](int64_t pixel) HWY_ATTR {
                             Value* cell = input_gradient.as<Value>() + in + pixel * channels;
                             store(lanes, load(lanes, cell) + gradient, cell);
                           });
                         });
  });
}

}  // namespace convoy::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace convoy::cpu {

HWY_EXPORT(max_pool);
HWY_EXPORT(max_pool_gradient);
HWY_EXPORT(avg_pool);
HWY_EXPORT(avg_pool_gradient);

void max_pool(const WindowShapes& shapes, Range rows, ConstValues input, Values output, Values record) {
  HWY_DYNAMIC_DISPATCH(max_pool)(shapes, rows, input, output, record);
}

void max_pool_gradient(const WindowShapes& shapes, ConstValues output_gradient, ConstValues record,
                       Values input_gradient) {
  HWY_DYNAMIC_DISPATCH(max_pool_gradient)(shapes, output_gradient, record, input_gradient);
}

void avg_pool(const WindowShapes& shapes, Range rows, ConstValues input, Values output) {
  HWY_DYNAMIC_DISPATCH(avg_pool)(shapes, rows, input, output);
}

void avg_pool_gradient(const WindowShapes& shapes, ConstValues output_gradient, Values input_gradient) {
  HWY_DYNAMIC_DISPATCH(avg_pool_gradient)(shapes, output_gradient, input_gradient);
}

}  // namespace convoy::cpu
#endif
