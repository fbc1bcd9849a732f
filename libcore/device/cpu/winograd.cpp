#include "device/cpu/winograd.h"

#include <algorithm>

#include "device/cpu/threads.h"
#include "device/cpu/vector_loops.h"
#include "device/cpu/winograd_transforms.h"

namespace convoy::cpu {
namespace {

constexpr int64_t kLargestWholeFilter = int64_t{128} * 128;
constexpr int64_t kPieceRows = 128;
constexpr int64_t kPieceColumns = 64;
constexpr int64_t kTilesForPieces = 192;
constexpr int64_t kLeastBlockTiles = 24;
constexpr int64_t kCachedPlaneValues = 3072;  // of inputs and products: 430 KB over all the planes

/// How a layer's work is cut so that it stays in the cache. The planes of a small filter are kept whole. Those of a
/// large one would be four times its size and come from memory, so a piece at a time is made, used on many tiles, and
/// dropped.
struct Blocking {
  bool is_whole = true;
  int64_t tiles = 0;
  int64_t rows = 0;  ///< these two are of a piece of the filter's planes
  int64_t columns = 0;

  Blocking(int64_t all_rows, int64_t all_columns, int64_t all_tiles)
      : is_whole(all_rows * all_columns <= kLargestWholeFilter),
        rows(is_whole ? all_rows : std::min(all_rows, kPieceRows)),
        columns(is_whole ? all_columns : std::min(all_columns, kPieceColumns)) {
    const int64_t cached = std::max(kLeastBlockTiles, kCachedPlaneValues / (all_rows + all_columns));
    const int64_t most = is_whole ? cached : kTilesForPieces;
    tiles = round_up(ceil_div(all_tiles, ceil_div(all_tiles, most)), kPanelRowGrain);
  }
};

/// Room in scratch or in packed weights. Planes are an odd number of cache lines apart, so that they use all its sets.
struct PlaneRoom {
  int64_t rows = 0;
  int64_t columns = 0;

  int64_t stride() const { return (rows * columns / kPanelColumns | 1) * kPanelColumns; }
  int64_t bytes() const { return 4 * kPlanes * stride(); }
  Planes at(const std::byte* memory) const {
    return {{reinterpret_cast<float*>(const_cast<std::byte*>(memory)), rows}, stride()};
  }
};

/// `image` is read or written in tiles that cover `covered`.
Tiling tiling_of(const Shape& image, const Shape& covered, Window::Pair padding = {}) {
  return {image[0],   image[1],  image[2], ceil_div(covered[1], kTileSide), ceil_div(covered[2], kTileSide),
          padding[0], padding[1]};
}

int64_t tiles_in(const Tiling& tiling, int64_t samples) { return samples * tiling.tile_rows * tiling.tile_columns; }

/// The forward pass, or the backward one for the data, which is the same with the filter turned round.
class WinogradConvolution final : public Kernel {
 public:
  WinogradConvolution(const Conv& op, const KernelSpec& spec)
      : is_backward_(spec.pass == Pass::BackwardData),
        has_bias_(op.bias && !is_backward_),
        source_(is_backward_
                    ? tiling_of(spec.output(), spec.input, {2 - op.window.padding[0], 2 - op.window.padding[1]})
                    : tiling_of(spec.input, spec.output(), op.window.padding)),
        result_(is_backward_ ? tiling_of(spec.input, spec.input) : tiling_of(spec.output(), spec.output())),
        blocking_(source_.channels, result_.channels, tiles_in(source_, std::ranges::max(spec.sample_counts))),
        inputs_{blocking_.tiles, source_.channels},
        products_{blocking_.tiles, blocking_.columns},
        filters_{blocking_.rows, blocking_.columns},
        zeros_(std::max(source_.channels, result_.channels)),
        waste_(result_.channels),
        panel_(blocking_.is_whole ? panel_values() : 0) {}

  int64_t scratch_bytes() const override {
    return inputs_.bytes() + products_.bytes() + (blocking_.is_whole ? 0 : filters_.bytes());
  }

  int64_t packed_bytes() const override {
    return blocking_.is_whole ? filters_.bytes() : 4 * kFilterTaps * source_.channels * result_.channels;
  }

  void pack(const float* weight, std::byte* packed) override {
    for (int64_t column = 0; column < result_.channels; column += kPanelColumns) {
      if (!blocking_.is_whole) {
        copy_panel(weight, column, reinterpret_cast<float*>(packed) + column / kPanelColumns * panel_values());
        continue;
      }
      copy_panel(weight, column, panel_.data());
      const Planes planes = filters_.at(packed);
      transform_filters(panel_.data(), source_.channels, {planes.first.from(0, column), planes.stride});
    }
  }

  void run(const KernelArgs& args) override {
    const Planes inputs = inputs_.at(args.scratch);
    const Planes products = products_.at(args.scratch + inputs_.bytes());
    const int64_t all_tiles = tiles_in(source_, args.samples);
    for (int64_t first = 0; first < all_tiles; first += blocking_.tiles) {
      const Range tiles{first, std::min(first + blocking_.tiles, all_tiles)};
      transform_inputs(source_, args[is_backward_ ? Role::OutputGradient : Role::Input], zeros_.data(), tiles, inputs);
      for (int64_t column = 0; column < result_.channels; column += blocking_.columns) {
        const Range columns{column, std::min(column + blocking_.columns, result_.channels)};
        multiply(args, inputs, tiles.size(), columns, products);
        restore_outputs(result_, products, tiles, columns, has_bias_ ? args[Role::Bias] : zeros_.data(),
                        args[is_backward_ ? Role::InputGradient : Role::Output], waste_.data());
      }
    }
  }

 private:
  int64_t panel_values() const { return source_.channels * kFilterTaps * kPanelColumns; }

  /// The filters of 16 of the result's channels, as [source channel, tap, result channel].
  void copy_panel(const float* weight, int64_t column, float* panel) const {
    const int64_t row_stride = is_backward_ ? result_.channels * kFilterTaps : kFilterTaps;
    const int64_t column_stride = is_backward_ ? kFilterTaps : source_.channels * kFilterTaps;
    for (int64_t row = 0; row < source_.channels; ++row) {
      for (int64_t tap = 0; tap < kFilterTaps; ++tap) {
        const float* from = weight + row * row_stride + column * column_stride + (is_backward_ ? 8 - tap : tap);
        for (int64_t i = 0; i < kPanelColumns; ++i) *panel++ = from[i * column_stride];
      }
    }
  }

  void multiply(const KernelArgs& args, Planes inputs, int64_t tiles, Range columns, Planes products) const {
    const Planes filters =
        filters_.at(blocking_.is_whole ? args.packed : args.scratch + inputs_.bytes() + products_.bytes());
    for (int64_t row = 0; row < source_.channels; row += blocking_.rows) {
      const int64_t depth = std::min(blocking_.rows, source_.channels - row);
      for (int64_t column = columns.begin; column < columns.end && !blocking_.is_whole; column += kPanelColumns) {
        const float* panel = reinterpret_cast<const float*>(args.packed) + column / kPanelColumns * panel_values();
        transform_filters(panel + row * kFilterTaps * kPanelColumns, depth,
                          {filters.first.from(0, column - columns.begin), filters.stride});
      }
      for (int64_t plane = 0; plane < kPlanes; ++plane) {
        multiply_panels(
            {inputs[plane].from(0, row), filters[plane], products[plane], tiles, columns.size(), depth, row > 0});
      }
    }
  }

  bool is_backward_;
  bool has_bias_;
  Tiling source_;
  Tiling result_;
  Blocking blocking_;
  PlaneRoom inputs_;
  PlaneRoom products_;
  PlaneRoom filters_;
  std::vector<float> zeros_;
  std::vector<float> waste_;
  std::vector<float> panel_;
};

class WinogradWeightGradient final : public Kernel {
 public:
  WinogradWeightGradient(const Conv& op, const KernelSpec& spec)
      : has_bias_(op.bias),
        input_(tiling_of(spec.input, spec.output(), op.window.padding)),
        output_(tiling_of(spec.output(), spec.output())),
        blocking_(output_.channels, input_.channels, tiles_in(input_, std::ranges::max(spec.sample_counts))),
        inputs_{blocking_.tiles, input_.channels},
        gradients_{blocking_.tiles, output_.channels},
        filters_{blocking_.rows, blocking_.columns},
        zeros_(std::max(input_.channels, output_.channels)) {}

  int64_t scratch_bytes() const override { return inputs_.bytes() + gradients_.bytes() + filters_.bytes(); }

  void run(const KernelArgs& args) override {
    const Planes inputs = inputs_.at(args.scratch);
    const Planes gradients = gradients_.at(args.scratch + inputs_.bytes());
    const int64_t all_tiles = tiles_in(input_, args.samples);
    for (int64_t first = 0; first < all_tiles; first += blocking_.tiles) {
      const Range tiles{first, std::min(first + blocking_.tiles, all_tiles)};
      transform_inputs(input_, args[Role::Input], zeros_.data(), tiles, inputs);
      transform_gradients(output_, args[Role::OutputGradient], zeros_.data(), tiles, gradients);
      for (int64_t row = 0; row < output_.channels; row += blocking_.rows) {
        for (int64_t column = 0; column < input_.channels; column += blocking_.columns)
          add_piece(args, inputs, gradients, tiles, row, column);
      }
    }
    if (has_bias_) {
      sum_rows(args[Role::OutputGradient], args.samples * output_.height * output_.width, output_.channels,
               args.accumulate, args[Role::BiasGradient]);
    }
  }

 private:
  /// Whole planes add up all the tiles before they are restored.
  void add_piece(const KernelArgs& args, Planes inputs, Planes gradients, Range tiles, int64_t row,
                 int64_t column) const {
    const Planes filters = filters_.at(args.scratch + inputs_.bytes() + gradients_.bytes());
    const int64_t rows = std::min(blocking_.rows, output_.channels - row);
    const int64_t columns = std::min(blocking_.columns, input_.channels - column);
    const bool is_whole = blocking_.is_whole;
    for (int64_t plane = 0; plane < kPlanes; ++plane) {
      multiply_transposed_panels({gradients[plane].from(0, row), inputs[plane].from(0, column), filters[plane], rows,
                                  columns, tiles.size(), is_whole && tiles.begin > 0});
    }
    if (is_whole && tiles.end < tiles_in(input_, args.samples)) return;
    const int64_t row_stride = input_.channels * kFilterTaps;
    restore_filters(filters, rows, columns, args.accumulate || (!is_whole && tiles.begin > 0),
                    args[Role::WeightGradient] + row * row_stride + column * kFilterTaps, row_stride);
  }

  bool has_bias_;
  Tiling input_;
  Tiling output_;
  Blocking blocking_;
  PlaneRoom inputs_;
  PlaneRoom gradients_;
  PlaneRoom filters_;
  std::vector<float> zeros_;
};

}  // namespace

bool winograd_pays(const Conv& op, const KernelSpec& spec) {
  constexpr int64_t kLeastTiles = 12;
  const Window& window = op.window;
  const Window::Pair ones{1, 1};
  const bool fits = window.kernel == Window::Pair{3, 3} && window.stride == ones && window.dilation == ones &&
                    op.groups == 1 && op.channels % kPanelColumns == 0 && spec.input[0] % kPanelColumns == 0;
  if (!fits || !spec.allows_winograd || thread_count() > 1) return false;
  const Shape result = spec.pass == Pass::BackwardData ? spec.input : spec.output();
  const int64_t tiles = tiles_in(tiling_of(result, result), 1);
  // Tiles that hang over the edge are wasted, and few do not repay transforming the filter.
  return 2 * pixel_count(result) >= tiles * kTileSide * kTileSide &&
         tiles * std::ranges::max(spec.sample_counts) >= kLeastTiles;
}

std::unique_ptr<Kernel> make_winograd_kernel(const Conv& op, const KernelSpec& spec) {
  if (spec.pass == Pass::BackwardWeights) return std::make_unique<WinogradWeightGradient>(op, spec);
  return std::make_unique<WinogradConvolution>(op, spec);
}

}  // namespace convoy::cpu
