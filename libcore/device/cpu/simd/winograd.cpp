#include "device/cpu/simd/winograd_transforms.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "device/cpu/simd/winograd.cpp"
#include <hwy/foreach_target.h>  // must come before the other Highway headers

#include "device/cpu/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace convoy::cpu::HWY_NAMESPACE {
namespace {

// The polynomials are evaluated at 0, +-A, +-B and infinity. These round several times less than the usual 1 and 2.
constexpr float kA = 0.625F;
constexpr float kB = 1.5F;
constexpr float kA2 = kA * kA;
constexpr float kB2 = kB * kB;
// Lagrange's divisors go with the filter.
constexpr float kAtZero = 1 / (kA2 * kB2);
constexpr float kAtA = 1 / (2 * kA2 * (kA2 - kB2));
constexpr float kAtB = 1 / (2 * kB2 * (kB2 - kA2));

HWY_INLINE Vector times(float factor, Vector value) { return hn::Set(Tag(), factor) * value; }
HWY_INLINE Vector plus(Vector sum, float factor, Vector value) {
  return hn::MulAdd(hn::Set(Tag(), factor), value, sum);
}

struct InputLine {
  static constexpr int kFrom = 6;
  static constexpr int kTo = 6;
  static HWY_INLINE void apply(const Vector* d, Vector* out) {
    const Vector even_a = plus(d[4], -kB2, d[2]);
    const Vector odd_a = plus(d[3], -kB2, d[1]);
    const Vector even_b = plus(d[4], -kA2, d[2]);
    const Vector odd_b = plus(d[3], -kA2, d[1]);
    out[0] = plus(plus(d[4], -kA2 - kB2, d[2]), kA2 * kB2, d[0]);
    out[1] = plus(even_a, kA, odd_a);
    out[2] = plus(even_a, -kA, odd_a);
    out[3] = plus(even_b, kB, odd_b);
    out[4] = plus(even_b, -kB, odd_b);
    out[5] = plus(plus(d[5], -kA2 - kB2, d[3]), kA2 * kB2, d[1]);
  }
};

struct FilterLine {
  static constexpr int kFrom = 3;
  static constexpr int kTo = 6;
  static HWY_INLINE void apply(const Vector* g, Vector* out) {
    const Vector even_a = plus(times(kAtA, g[0]), kAtA * kA2, g[2]);
    const Vector even_b = plus(times(kAtB, g[0]), kAtB * kB2, g[2]);
    out[0] = times(kAtZero, g[0]);
    out[1] = plus(even_a, kAtA * kA, g[1]);
    out[2] = plus(even_a, -kAtA * kA, g[1]);
    out[3] = plus(even_b, kAtB * kB, g[1]);
    out[4] = plus(even_b, -kAtB * kB, g[1]);
    out[5] = g[2];
  }
};

struct OutputLine {
  static constexpr int kFrom = 6;
  static constexpr int kTo = 4;
  static HWY_INLINE void apply(const Vector* m, Vector* out) {
    const Vector even_a = m[1] + m[2];
    const Vector odd_a = m[1] - m[2];
    const Vector even_b = m[3] + m[4];
    const Vector odd_b = m[3] - m[4];
    out[0] = m[0] + even_a + even_b;
    out[1] = plus(times(kA, odd_a), kB, odd_b);
    out[2] = plus(times(kA2, even_a), kB2, even_b);
    out[3] = plus(plus(m[5], kA2 * kA, odd_a), kB2 * kB, odd_b);
  }
};

/// The transpose of OutputLine.
struct GradientLine {
  static constexpr int kFrom = 4;
  static constexpr int kTo = 6;
  static HWY_INLINE void apply(const Vector* y, Vector* out) {
    const Vector even_a = plus(y[0], kA2, y[2]);
    const Vector odd_a = plus(y[1], kA2, y[3]);
    const Vector even_b = plus(y[0], kB2, y[2]);
    const Vector odd_b = plus(y[1], kB2, y[3]);
    out[0] = y[0];
    out[1] = plus(even_a, kA, odd_a);
    out[2] = plus(even_a, -kA, odd_a);
    out[3] = plus(even_b, kB, odd_b);
    out[4] = plus(even_b, -kB, odd_b);
    out[5] = y[3];
  }
};

/// The transpose of FilterLine.
struct FilterGradientLine {
  static constexpr int kFrom = 6;
  static constexpr int kTo = 3;
  static HWY_INLINE void apply(const Vector* u, Vector* out) {
    const Vector even_a = u[1] + u[2];
    const Vector even_b = u[3] + u[4];
    out[0] = plus(plus(times(kAtZero, u[0]), kAtA, even_a), kAtB, even_b);
    out[1] = plus(times(kAtA * kA, u[1] - u[2]), kAtB * kB, u[3] - u[4]);
    out[2] = plus(plus(u[5], kAtA * kA2, even_a), kAtB * kB2, even_b);
  }
};

/// Applies a line's transform down the columns of a square, and then along its rows. Places count row by row.
template <typename Line, typename Load, typename Store>
HWY_INLINE void transform_square(const Load& read, const Store& write) {
  Vector halfway[Line::kTo][Line::kFrom];
  Vector line[Line::kFrom];
  Vector out[Line::kTo];
#pragma GCC unroll 6
  for (int column = 0; column < Line::kFrom; ++column) {
#pragma GCC unroll 6
    for (int row = 0; row < Line::kFrom; ++row) line[row] = read(row * Line::kFrom + column);
    Line::apply(line, out);
#pragma GCC unroll 6
    for (int row = 0; row < Line::kTo; ++row) halfway[row][column] = out[row];
  }
#pragma GCC unroll 6
  for (int row = 0; row < Line::kTo; ++row) {
    Line::apply(halfway[row], out);
#pragma GCC unroll 6
    for (int column = 0; column < Line::kTo; ++column) write(row * Line::kTo + column, out[column]);
  }
}

/// Goes from tile to tile without dividing.
class TileWalk {
 public:
  TileWalk(const Tiling& tiling, int64_t tile)
      : tiling_(tiling),
        sample_(tile / tiling.tile_columns / tiling.tile_rows),
        row_(tile / tiling.tile_columns % tiling.tile_rows),
        column_(tile % tiling.tile_columns) {}

  HWY_INLINE void advance() {
    if (++column_ < tiling_.tile_columns) return;
    column_ = 0;
    if (++row_ < tiling_.tile_rows) return;
    row_ = 0;
    ++sample_;
  }

  /// The offset of the tile's first pixel, which may lie outside the image.
  int64_t corner() const { return ((sample_ * tiling_.height + top()) * tiling_.width + left()) * tiling_.channels; }

  /// A mask of the square that starts at corner(), row by row. A bit is set if its pixel is in the image.
  template <int64_t Side>
  HWY_INLINE uint64_t inside() const {
    uint64_t columns = 0;
    for (int64_t i = 0; i < Side; ++i) columns |= uint64_t{left() + i >= 0 && left() + i < tiling_.width} << i;
    uint64_t pixels = 0;
    for (int64_t i = 0; i < Side; ++i) pixels |= top() + i >= 0 && top() + i < tiling_.height ? columns << i * Side : 0;
    return pixels;
  }

 private:
  int64_t top() const { return row_ * kTileSide - tiling_.top; }
  int64_t left() const { return column_ * kTileSide - tiling_.left; }

  Tiling tiling_;
  int64_t sample_;
  int64_t row_;
  int64_t column_;
};

/// Calls `body(row, channel, lanes, corner, is_inside)` for each vector of each tile, where `is_inside(pixel)` is
/// constant for the many tiles that lie wholly in their image.
template <int64_t Side, typename Body>
HWY_INLINE void for_tiles(const Tiling& tiling, Range tiles, Range channels, const Body& body) {
  TileWalk walk(tiling, tiles.begin);
  for (int64_t row = 0; row < tiles.size(); ++row, walk.advance()) {
    const uint64_t inside = walk.inside<Side>();
    const int64_t corner = walk.corner();
    const auto is_inside = [inside](int pixel) { return (inside >> pixel & 1) != 0; };
    const int64_t whole = std::min(channels.end, tiling.channels - tiling.channels % kLanes);
    int64_t channel = channels.begin;
    if (inside == (uint64_t{1} << Side * Side) - 1) {
      for (; channel < whole; channel += kLanes)
        body(row, channel, AllLanes(), corner + channel, [](int) { return true; });
    }
    for (; channel < whole; channel += kLanes) body(row, channel, AllLanes(), corner + channel, is_inside);
    for (; channel < channels.end; channel += kLanes)
      body(row, channel, FirstLanes{std::max<int64_t>(0, tiling.channels - channel)}, corner + channel, is_inside);
  }
}

HWY_INLINE float* place_in(const Planes& planes, int64_t row, int64_t column) {
  return planes.first.at(row, column - column % kPanelColumns) + column % kPanelColumns;
}

template <typename Line, typename Value>
HWY_INLINE void transform_tiles(const Tiling tiling, const Value* images, Range tiles, Range channels,
                                const Planes planes) {
  constexpr int64_t kSide = Line::kFrom;
  const int64_t line = tiling.width * tiling.channels;
  for_tiles<kSide>(
      tiling, tiles, channels, [&](int64_t row, int64_t channel, auto lanes, int64_t corner, auto is_inside) HWY_ATTR {
        float* first = place_in(planes, row, channel - channels.begin);
        transform_square<Line>(
            [&](int i) HWY_ATTR {
              return is_inside(i) ? load(lanes, images + (corner + i / kSide * line + i % kSide * tiling.channels))
                                  : hn::Zero(Tag());
            },
            [&](int plane, Vector value) HWY_ATTR { hn::Store(value, Tag(), first + plane * planes.stride); });
      });
}

}  // namespace

void transform_inputs(const Tiling& tiling, ConstValues images, Range tiles, Range channels, Planes planes) {
  with_type(images, [&]<typename Value>(Value)
                        HWY_ATTR { transform_tiles<InputLine>(tiling, images.as<Value>(), tiles, channels, planes); });
}

void transform_gradients(const Tiling& tiling, ConstValues images, Range tiles, Range channels, Planes planes) {
  with_type(images, [&]<typename Value>(Value) HWY_ATTR {
    transform_tiles<GradientLine>(tiling, images.as<Value>(), tiles, channels, planes);
  });
}

void restore_outputs(const Tiling& tiling, Planes planes, Range tiles, Range channels, const float* scale,
                     const float* bias, const Epilogue& given_epilogue, Values images) {
  const Epilogue epilogue = given_epilogue;  // A local copy, which the compiler knows that no store aliases.
  const int64_t step = tiling.channels;
  const int64_t line = tiling.width * step;
  with_type(images, [&]<typename Value>(Value) HWY_ATTR {
    for_tiles<kTileSide>(tiling, tiles, channels,
                         [&](int64_t row, int64_t channel, auto lanes, int64_t corner, auto is_inside) HWY_ATTR {
                           const float* first = place_in(planes, row, channel - channels.begin);
                           const Vector shift = bias == nullptr ? zeros() : load(lanes, bias + channel);
                           const Vector factor = scale == nullptr ? splat(1) : load(lanes, scale + channel);
                           transform_square<OutputLine>(
                               [&](int plane) HWY_ATTR { return hn::Load(Tag(), first + plane * planes.stride); },
                               [&](int i, Vector value) HWY_ATTR {
                                 const int64_t at = corner + i / kTileSide * line + i % kTileSide * step;
                                 if (is_inside(i))
                                   finish(epilogue, lanes, hn::MulAdd(value, factor, shift), images.as<Value>(), at);
                               });
                         });
  });
}

void transform_filters(FilterTaps filters, int64_t rows, Planes planes) {
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < kPanelColumns; column += kLanes) {
      const float* taps = filters.first + row * filters.row_stride + column;
      float* first = place_in(planes, row, column);
      transform_square<FilterLine>([&](int tap) HWY_ATTR { return hn::LoadU(Tag(), taps + tap * filters.tap_stride); },
                                   [&](int plane, Vector value)
                                       HWY_ATTR { hn::Store(value, Tag(), first + plane * planes.stride); });
    }
  }
}

void restore_filters(Planes planes, int64_t columns, bool accumulate, float* filters) {
  for (int64_t column = 0; column < columns; column += kLanes) {
    const float* first = place_in(planes, 0, column);
    transform_square<FilterGradientLine>(
        [&](int plane) HWY_ATTR { return hn::Load(Tag(), first + plane * planes.stride); },
        [&](int tap, Vector value) HWY_ATTR {
          float* place = filters + tap * columns + column;
          hn::StoreU(accumulate ? hn::LoadU(Tag(), place) + value : value, Tag(), place);
        });
  }
}

}  // namespace convoy::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace convoy::cpu {

HWY_EXPORT(transform_inputs);
HWY_EXPORT(transform_gradients);
HWY_EXPORT(restore_outputs);
HWY_EXPORT(transform_filters);
HWY_EXPORT(restore_filters);

void transform_inputs(const Tiling& tiling, ConstValues images, Range tiles, Range channels, Planes planes) {
  HWY_DYNAMIC_DISPATCH(transform_inputs)(tiling, images, tiles, channels, planes);
}

void transform_gradients(const Tiling& tiling, ConstValues images, Range tiles, Range channels, Planes planes) {
  HWY_DYNAMIC_DISPATCH(transform_gradients)(tiling, images, tiles, channels, planes);
}

void restore_outputs(const Tiling& tiling, Planes planes, Range tiles, Range channels, const float* scale,
                     const float* bias, const Epilogue& epilogue, Values images) {
  HWY_DYNAMIC_DISPATCH(restore_outputs)(tiling, planes, tiles, channels, scale, bias, epilogue, images);
}

void transform_filters(FilterTaps filters, int64_t rows, Planes planes) {
  HWY_DYNAMIC_DISPATCH(transform_filters)(filters, rows, planes);
}

void restore_filters(Planes planes, int64_t columns, bool accumulate, float* filters) {
  HWY_DYNAMIC_DISPATCH(restore_filters)(planes, columns, accumulate, filters);
}

}  // namespace convoy::cpu
#endif
