#include <algorithm>
#include <array>

#include "device/cpu/conv/algorithms.h"
#include "device/cpu/conv/winograd_layout.h"
#include "device/cpu/leaf_sums.h"
#include "device/cpu/simd/loops.h"
#include "device/cpu/threads.h"
#include "graph/winograd_limit.h"

namespace convoy::cpu {
namespace {

constexpr int64_t kPieceRows = 128;
constexpr int64_t kPieceColumns = 64;
constexpr int64_t kTilesForPieces = 192;
constexpr int64_t kTilesOfWholeLeaves = 64;
constexpr int64_t kLeafPieceRows = 48;
constexpr int64_t kLeastBlockTiles = 24;
constexpr int64_t kCachedPlaneValues = 3072;  // of inputs and products: 430 KB over all the planes

/// How a layer's work is divided so that it stays in the cache. The planes of a small filter are kept whole. The planes
/// of a large filter would be four times its size and come from main memory, so one piece at a time is transformed,
/// used on many tiles, and dropped.
struct Blocking {
  bool is_whole = true;
  int64_t tiles = 0;
  int64_t rows = 0;  ///< `rows` and `columns` give the size of a piece of the filter's planes.
  int64_t columns = 0;

  /// With `is_even`, blocks are sized to cut `all_tiles` evenly.
  Blocking(int64_t all_rows, int64_t all_columns, int64_t all_tiles, bool is_even)
      : is_whole(all_rows * all_columns <= kLargestWholeFilter),
        rows(is_whole ? all_rows : std::min(all_rows, kPieceRows)),
        columns(is_whole ? all_columns : std::min(all_columns, kPieceColumns)) {
    const int64_t cached = std::max(kLeastBlockTiles, kCachedPlaneValues / (all_rows + all_columns));
    const int64_t most = is_whole ? cached : kTilesForPieces;
    tiles =
        round_up(is_even ? ceil_div(all_tiles, ceil_div(all_tiles, most)) : std::min(all_tiles, most), kPanelRowGrain);
  }
};

int64_t padded_filters(const Conv& op, const KernelSpec& spec) {
  return round_up(op.channels, kPanelColumns) * round_up(spec.input[0], kPanelColumns);
}

/// The forward pass, or Pass::BackwardData, which is the same with the filter flipped. Threads divide the tiles.
class WinogradConvolution final : public Kernel {
 public:
  WinogradConvolution(const Conv& op, const KernelSpec& spec)
      : pass_(spec.pass),
        fusion_(spec.fusion),
        filter_{op.channels, spec.input[0], spec.pass == Pass::BackwardData},
        has_bias_(filter_.is_backward ? spec.fusion.adds_bias : op.bias),
        source_(filter_.is_backward
                    ? tiling_of(spec.output(), spec.input, {2 - op.window.padding[0], 2 - op.window.padding[1]})
                    : tiling_of(spec.input, spec.output(), op.window.padding)),
        result_(filter_.is_backward ? tiling_of(spec.input, spec.input) : tiling_of(spec.output(), spec.output())),
        threads_(thread_count()),
        blocking_(source_.padded_channels(), result_.padded_channels(),
                  ceil_div(tiles_in(source_, most_samples(spec)), threads_), false),
        inputs_{blocking_.tiles, source_.padded_channels()},
        products_{blocking_.tiles, blocking_.columns},
        filters_{blocking_.rows, blocking_.columns} {}

  int64_t scratch_bytes() const override { return threads_ * thread_bytes(); }
  int64_t packed_bytes() const override { return blocking_.is_whole ? filters_.bytes() : 0; }
  int64_t packed_parts() const override { return result_.padded_channels() / kPanelColumns; }

  void pack(const KernelArgs& args, int64_t part, std::byte* packed) override {
    const int64_t column = part * kPanelColumns;
    parallel_for({0, source_.padded_channels() / kPanelColumns}, kPlanes * kPanelColumns * kPanelColumns,
                 [&](Range panels) {
                   const Range rows{panels.begin * kPanelColumns, panels.end * kPanelColumns};
                   filter_.transform(args[Role::Weight], rows, {column, column + kPanelColumns},
                                     filters_.at(packed).from(rows.begin, column));
                 });
  }

  void run(const KernelArgs& args) override {
    parallel_for({0, tiles_in(source_, args.samples)}, source_.channels * result_.channels, [&](Range tiles) {
      for (int64_t i = 0, blocks = ceil_div(tiles.size(), blocking_.tiles); i < blocks; ++i)
        run_block(args, tiles.part(i, blocks, kPanelRowGrain), args.scratch + thread_index() * thread_bytes());
    });
  }

 private:
  int64_t thread_bytes() const {
    return inputs_.bytes() + products_.bytes() + (blocking_.is_whole ? 0 : filters_.bytes());
  }

  void run_block(const KernelArgs& args, Range tiles, std::byte* scratch) const {
    const Planes inputs = inputs_.at(scratch);
    const Planes products = products_.at(scratch + inputs_.bytes());
    const Planes filters =
        filters_.at(blocking_.is_whole ? args.packed : scratch + inputs_.bytes() + products_.bytes());
    transform_inputs(source_, operand(args, source_role(pass_)), tiles, {0, source_.padded_channels()}, inputs);
    const Range own = args.tile(result_.channels);
    for (int64_t column = own.begin; column < own.end; column += blocking_.columns) {
      const Range columns{column, std::min(column + blocking_.columns, round_up(own.end, kPanelColumns))};
      for (int64_t row = 0; row < source_.channels; row += blocking_.rows) {
        const Range rows{row, std::min(row + blocking_.rows, source_.padded_channels())};
        if (!blocking_.is_whole) filter_.transform(args[Role::Weight], rows, columns, filters);
        multiply_panels({inputs.from(0, row), filters, products, tiles.size(), columns.size(), rows.size(), row > 0});
      }
      restore_outputs(result_, products, tiles, columns, args[Role::NormWeight], has_bias_ ? args[Role::Bias] : nullptr,
                      {fusion_, pass_, args}, operand(args, destination_role(pass_)));
    }
  }

  Pass pass_;
  Fusion fusion_;
  WinogradFilter filter_;
  bool has_bias_;
  Tiling source_;
  Tiling result_;
  int64_t threads_;
  Blocking blocking_;
  PlaneLayout inputs_;
  PlaneLayout products_;
  PlaneLayout filters_;
};

/// The leaves whose tiles are few enough to be transformed together.
int64_t leaves_in_planes(const Conv& op, const KernelSpec& spec) {
  const bool is_whole = padded_filters(op, spec) <= kLargestWholeFilter;
  return leaves_within(is_whole ? kTilesOfWholeLeaves : kTilesForPieces,
                       tiles_in(tiling_of(spec.output(), spec.output()), most_samples(spec)));
}

/// Threads share out the output's channels.
class WinogradWeightGradient final : public Kernel {
 public:
  WinogradWeightGradient(const Conv& op, const KernelSpec& spec)
      : has_bias_(op.bias),
        input_(tiling_of(spec.input, spec.output(), op.window.padding)),
        output_(tiling_of(spec.output(), spec.output())),
        threads_(thread_count()),
        most_leaves_(spec.sums_leaves ? leaves_in_planes(op, spec) : 1),
        blocking_(output_.padded_channels(), input_.padded_channels(), tiles_in(input_, most_samples(spec)), true) {
    if (most_leaves_ > 1) {
      blocking_.tiles = round_up(tiles_in(input_, most_leaves_ * most_samples(spec)), kPanelRowGrain);
      blocking_.rows = std::min(kLeafPieceRows, output_.padded_channels());
      blocking_.columns = std::min(kPieceColumns, input_.padded_channels());
    }
    inputs_ = {blocking_.tiles, input_.padded_channels()};
    gradients_ = {blocking_.tiles, Range{0, output_.padded_channels()}.part(0, threads_, kPanelColumns).size()};
    filters_ = {blocking_.rows, blocking_.columns};
  }

  int64_t scratch_bytes() const override { return threads_ * thread_bytes(); }

  void run(const KernelArgs& args) override {
    const int64_t tiles = tiles_in(input_, args.samples);
    parallel_for({0, threads_}, tiles * input_.channels * gradients_.columns, [&](Range threads) {
      for (int64_t thread = threads.begin; thread < threads.end; ++thread) {
        const Range channels = args.tile(output_.channels).part(thread, threads_, kPanelColumns);
        for (int64_t first = 0; first < tiles && !channels.empty(); first += blocking_.tiles)
          add_block(args, {first, std::min(first + blocking_.tiles, tiles)}, channels,
                    args.scratch + thread * thread_bytes());
      }
    });
    if (has_bias_) sum_bias_gradient(args, output_.height * output_.width, output_.channels);
  }

 private:
  int64_t taps_stride() const { return (most_leaves_ > 1 ? blocking_.rows : 1) * kFilterTaps * blocking_.columns; }

  int64_t thread_bytes() const {
    return inputs_.bytes() + gradients_.bytes() + filters_.bytes() + 4 * stack_rows(most_leaves_) * taps_stride();
  }

  /// Several leaves are one block, and each is transformed back before they are added. For a single leaf, planes that
  /// are kept whole sum over all its blocks before they are transformed back.
  void add_block(const KernelArgs& args, Range tiles, Range channels, std::byte* scratch) const {
    const Planes inputs = inputs_.at(scratch);
    const Planes gradients = gradients_.at(scratch += inputs_.bytes());
    const Planes filters = filters_.at(scratch += gradients_.bytes());
    auto* taps = reinterpret_cast<float*>(scratch + filters_.bytes());
    transform_inputs(input_, operand(args, Role::Input), tiles, {0, input_.padded_channels()}, inputs);
    transform_gradients(output_, operand(args, Role::OutputGradient), tiles,
                        {channels.begin, round_up(channels.end, kPanelColumns)}, gradients);
    const bool is_whole = blocking_.is_whole;
    for (int64_t row = 0; row < channels.size(); row += blocking_.rows) {
      const int64_t rows = std::min(blocking_.rows, channels.size() - row);
      for (int64_t column = 0; column < input_.channels; column += blocking_.columns) {
        const int64_t columns = std::min(blocking_.columns, input_.padded_channels() - column);
        const auto multiply = [&](int64_t first, int64_t count, bool accumulate) {
          multiply_transposed_panels({gradients.from(first, row), inputs.from(first, column), filters,
                                      round_up(rows, kPanelColumns), columns, count, accumulate});
        };
        if (most_leaves_ > 1) {
          const int64_t row_values = kFilterTaps * columns;
          // The second leaf of each pair is added as it is transformed.
          const int64_t pairs = ceil_div(args.leaf_count(), 2);
          sum_pairwise(pairs, {taps, taps_stride()}, rows * row_values, [&](int64_t pair, float* sums) {
            for (int64_t leaf = 2 * pair; leaf < std::min(2 * pair + 2, args.leaf_count()); ++leaf) {
              const Range samples = args.samples_of({leaf, leaf + 1});
              multiply(tiles_in(input_, samples.begin), tiles_in(input_, samples.size()), false);
              for (int64_t i = 0; i < rows; ++i)
                restore_filters(filters.from(i, 0), columns, leaf % 2 == 1, sums + i * row_values);
            }
          });
        } else {
          multiply(0, tiles.size(), is_whole && tiles.begin > 0);
          if (is_whole && tiles.end < tiles_in(input_, args.samples)) return;
        }
        for (int64_t i = 0; i < rows; ++i) {
          if (most_leaves_ == 1) restore_filters(filters.from(i, 0), columns, false, taps);
          const int64_t first = (channels.begin - args.channels.begin + row + i) * input_.channels + column;
          transpose({most_leaves_ == 1 ? taps : taps + i * kFilterTaps * columns, columns}, kFilterTaps,
                    std::min(columns, input_.channels - column),
                    {args[Role::WeightGradient] + first * kFilterTaps, kFilterTaps},
                    args.accumulate || (!is_whole && tiles.begin > 0));
        }
      }
    }
  }

  bool has_bias_;
  Tiling input_;
  Tiling output_;
  int64_t threads_;
  int64_t most_leaves_;
  Blocking blocking_;
  PlaneLayout inputs_;
  PlaneLayout gradients_;
  PlaneLayout filters_;
};

}  // namespace

KernelCut cut_of_winograd(const Conv& op, const KernelSpec& spec) {
  const bool is_whole = padded_filters(op, spec) <= kLargestWholeFilter;
  const int64_t tiles = tiles_in(tiling_of(spec.output(), spec.output()), 1);
  if (spec.pass != Pass::BackwardWeights)
    return is_whole ? KernelCut() : KernelCut{kPanelColumns, ceil_div(kTilesForPieces, tiles)};
  const int64_t leaves = leaves_in_planes(op, spec);
  return {.tile_grain = kPanelColumns,
          .most_leaves = leaves,
          .adds_once = is_whole || tiles * most_samples(spec) <= kTilesForPieces};
}

bool winograd_pays(const Conv& op, const KernelSpec& spec) {
  constexpr int64_t kLeastTiles = 12;
  const Window& window = op.window;
  const Window::Pair ones{1, 1};
  const bool fits =
      window.kernel == Window::Pair{3, 3} && window.stride == ones && window.dilation == ones && op.groups == 1;
  if (!fits || !spec.allows_winograd) return false;
  // With its transforms, Winograd's algorithm is only about twice as fast, so little may go on filling up panels.
  if (2 * padded_filters(op, spec) > 3 * op.channels * spec.input[0]) return false;
  const Shape result = spec.pass == Pass::BackwardData ? spec.input : spec.output();
  const int64_t tiles = tiles_in(tiling_of(result, result), 1);
  if (2 * pixel_count(result) < tiles * kTileSide * kTileSide) return false;  // most would hang over the edge
  // A few tiles do not repay transforming the filter. Inference is exempt, so that a model gives the same answers
  // whatever the size of the data.
  return spec.pass == Pass::Inference ||
         tiles * (spec.usual_samples > 0 ? spec.usual_samples : most_samples(spec)) >= kLeastTiles;
}

std::unique_ptr<Kernel> make_winograd_kernel(const Conv& op, const KernelSpec& spec) {
  if (spec.pass == Pass::BackwardWeights) return std::make_unique<WinogradWeightGradient>(op, spec);
  return std::make_unique<WinogradConvolution>(op, spec);
}

}  // namespace convoy::cpu
