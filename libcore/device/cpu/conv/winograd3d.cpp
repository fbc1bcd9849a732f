// A 3x3x3 convolution of stride 1: Winograd's algorithm within each slice, and a plain sum over the kernel's three
// layers. The rows of the planes are a few tiles of one slice, then the same tiles of the next, and so on. So a slice
// is transformed once for all three layers, which read the same planes from different rows on.

#include <array>

#include "device/cpu/blocked_product.h"
#include "device/cpu/conv/algorithms.h"
#include "device/cpu/conv/winograd_layout.h"
#include "device/cpu/leaf_sums.h"
#include "device/cpu/threads.h"
#include "graph/winograd_limit.h"

namespace convoy::cpu {
namespace {

/// The most channels along each side of a piece of a large filter, or of any filter's gradient.
constexpr int64_t kVolumePiece = 64;

/// The most tiles in a block, and the most rows that its tiles and slices make together.
struct BlockLimits {
  int64_t tiles;
  int64_t rows;
};
constexpr BlockLimits kWholeFilterBlocks{8, 72};
constexpr BlockLimits kFilterPieceBlocks{16, 288};  // Large enough to repay transforming the filter for each.
constexpr BlockLimits kGradientBlocks{16, 256};     // The worker's threads wait for each other twice in each.

struct VolumeBlock {
  int64_t sample;
  Range tiles;
  Range slices;

  int64_t rows() const { return tiles.size() * slices.size(); }
};

/// A volume, with the tiles that lie on each of its slices.
struct TiledVolume {
  Tiling tiling;
  int64_t depth;
  int64_t padding;  ///< The slices of zeros before the first.

  TiledVolume(const Shape& volume, const Shape& covered, Window3d::Triple before = {})
      : tiling(
            tiling_of({volume[0], volume[2], volume[3]}, {covered[0], covered[2], covered[3]}, {before[1], before[2]})),
        depth(volume[1]),
        padding(before[0]) {}

  int64_t offset_of(int64_t sample, int64_t slice) const {
    return (sample * depth + slice) * tiling.height * tiling.width * tiling.channels;
  }

  /// Transforms these of the slices that the block reads, which are two more than its own.
  void transform(ConstValues volumes, const VolumeBlock& block, Range slices, Range channels, Planes planes) const {
    Tiling zeros = tiling;
    zeros.height = 0;
    for (int64_t i = slices.begin; i < slices.end; ++i) {
      const int64_t slice = block.slices.begin + i - padding;
      const bool is_inside = slice >= 0 && slice < depth;
      transform_inputs(is_inside ? tiling : zeros, volumes + (is_inside ? offset_of(block.sample, slice) : 0),
                       block.tiles, channels, planes.from(i * block.tiles.size(), 0));
    }
  }
};

/// Cuts the results of a batch evenly into blocks.
class VolumeBlocks {
 public:
  VolumeBlocks(const TiledVolume& result, BlockLimits limits)
      : tiles_{0, tiles_in(result.tiling, 1)},
        slices_{0, result.depth},
        tile_parts_(ceil_div(tiles_.size(), std::max(limits.tiles, limits.rows / result.depth))),
        slice_parts_(ceil_div(result.depth, limits.rows / most_tiles())) {}

  int64_t count(int64_t samples) const { return samples * slice_parts_ * tile_parts_; }
  VolumeBlock operator[](int64_t index) const {
    return {index / count(1), tiles_.part(index % tile_parts_, tile_parts_),
            slices_.part(index / tile_parts_ % slice_parts_, slice_parts_)};
  }

  /// The rows that the planes of a block's results need, and those of what it reads.
  int64_t result_rows() const {
    return round_up(most_tiles() * ceil_div(slices_.size(), slice_parts_), kPanelRowGrain);
  }
  int64_t source_rows() const { return result_rows() + (kVolumeLayers - 1) * most_tiles(); }

 private:
  int64_t most_tiles() const { return ceil_div(tiles_.size(), tile_parts_); }

  Range tiles_;
  Range slices_;
  int64_t tile_parts_;
  int64_t slice_parts_;
};

Window3d::Triple backward_padding(const Window3d& window) {
  return {2 - window.padding[0], 2 - window.padding[1], 2 - window.padding[2]};
}

/// The forward pass, or Pass::BackwardData. Threads divide the blocks, and a large filter's columns.
class WinogradVolumeConvolution final : public Kernel {
 public:
  WinogradVolumeConvolution(const Conv3d& op, const KernelSpec& spec)
      : pass_(spec.pass),
        fusion_(spec.fusion),
        filter_{op.channels, spec.input[0], spec.pass == Pass::BackwardData, kVolumeLayers},
        has_bias_(filter_.is_backward ? spec.fusion.adds_bias : op.bias),
        source_(filter_.is_backward ? TiledVolume(spec.output(), spec.input, backward_padding(op.window))
                                    : TiledVolume(spec.input, spec.output(), op.window.padding)),
        result_(filter_.is_backward ? TiledVolume(spec.input, spec.input) : TiledVolume(spec.output(), spec.output())),
        rows_(source_.tiling.padded_channels()),
        columns_(result_.tiling.padded_channels()),
        is_whole_(rows_ * columns_ <= kLargestWholeVolumeFilter),
        piece_rows_(is_whole_ ? rows_ : std::min(rows_, kVolumePiece)),
        threads_(thread_count()),
        blocks_(result_, is_whole_ ? kWholeFilterBlocks : kFilterPieceBlocks),
        inputs_{blocks_.source_rows(), rows_},
        products_{blocks_.result_rows(), std::min(columns_, kVolumePiece)},
        filters_{kVolumeLayers * piece_rows_, is_whole_ ? columns_ : products_.columns} {}

  int64_t scratch_bytes() const override { return threads_ * thread_bytes(); }
  int64_t packed_bytes() const override { return is_whole_ ? filters_.bytes() : 0; }
  int64_t packed_parts() const override { return columns_ / kPanelColumns; }

  void pack(const KernelArgs& args, int64_t part, std::byte* packed) override {
    const int64_t column = part * kPanelColumns;
    filter_.transform(args[Role::Weight], {0, rows_}, {column, column + kPanelColumns},
                      filters_.at(packed).from(0, column), rows_);
  }

  /// A task is one band of one block's columns.
  void run(const KernelArgs& args) override {
    const int64_t bands = ceil_div(columns_, products_.columns);
    parallel_for({0, blocks_.count(args.samples) * bands}, rows_ * products_.columns * products_.rows,
                 [&](Range tasks) {
                   std::byte* scratch = args.scratch + thread_index() * thread_bytes();
                   for (int64_t task = tasks.begin; task < tasks.end; ++task) {
                     const VolumeBlock block = blocks_[task / bands];
                     if (task == tasks.begin || task % bands == 0) {
                       source_.transform(operand(args, source_role(pass_)), block,
                                         {0, block.slices.size() + kVolumeLayers - 1}, {0, rows_}, inputs_.at(scratch));
                     }
                     run_band(args, block, Range{0, columns_}.part(task % bands, bands, kPanelColumns), scratch);
                   }
                 });
  }

 private:
  int64_t thread_bytes() const { return inputs_.bytes() + products_.bytes() + (is_whole_ ? 0 : filters_.bytes()); }

  void run_band(const KernelArgs& args, const VolumeBlock& block, Range columns, std::byte* scratch) const {
    const Planes products = products_.at(scratch + inputs_.bytes());
    const Planes filters = is_whole_ ? filters_.at(args.packed).from(0, columns.begin)
                                     : filters_.at(scratch + inputs_.bytes() + products_.bytes());
    for (int64_t row = 0; row < rows_; row += piece_rows_) {
      const Range rows{row, std::min(row + piece_rows_, rows_)};
      if (!is_whole_) filter_.transform(args[Role::Weight], rows, columns, filters, rows.size());
      multiply_panels({inputs_.at(scratch).from(0, row), filters, products, block.rows(), columns.size(), rows.size(),
                       row > 0, kVolumeLayers, block.tiles.size()});
    }
    const Epilogue epilogue(fusion_, pass_, args);
    for (int64_t i = 0; i < block.slices.size(); ++i) {
      const int64_t offset = result_.offset_of(block.sample, block.slices.begin + i);
      restore_outputs(result_.tiling, products.from(i * block.tiles.size(), 0), block.tiles, columns,
                      args[Role::NormWeight], has_bias_ ? args[Role::Bias] : nullptr, epilogue.from(offset),
                      operand(args, destination_role(pass_)) + offset);
    }
  }

  Pass pass_;
  Fusion fusion_;
  WinogradFilter filter_;
  bool has_bias_;
  TiledVolume source_;
  TiledVolume result_;
  int64_t rows_;  // The source's channels, in whole panels. The result has `columns_`.
  int64_t columns_;
  bool is_whole_;  // Whether the filter's planes are packed. If not, each band transforms them piece by piece.
  int64_t piece_rows_;
  int64_t threads_;
  VolumeBlocks blocks_;
  PlaneLayout inputs_;
  PlaneLayout products_;
  PlaneLayout filters_;
};

/// Sums one piece of the filter at a time over all the blocks. Threads divide a block's slices to transform them, and
/// then its planes to multiply them. So they need no sums of their own, and their number changes no bit.
class WinogradVolumeGradient final : public Kernel {
 public:
  WinogradVolumeGradient(const Conv3d& op, const KernelSpec& spec)
      : has_bias_(op.bias),
        input_(spec.input, spec.output(), op.window.padding),
        output_(spec.output(), spec.output()),
        blocks_(output_, kGradientBlocks),
        inputs_{blocks_.source_rows(), std::min(input_.tiling.padded_channels(), kVolumePiece)},
        gradients_{blocks_.result_rows(), std::min(output_.tiling.padded_channels(), kVolumePiece)},
        filters_{kVolumeLayers * gradients_.columns, inputs_.columns} {}

  int64_t scratch_bytes() const override { return inputs_.bytes() + gradients_.bytes() + filters_.bytes(); }

  void run(const KernelArgs& args) override {
    const Range all_outputs{0, output_.tiling.padded_channels()};
    const Range all_inputs{0, input_.tiling.padded_channels()};
    for_parts(all_outputs, kVolumePiece, kPanelColumns, [&](Range outputs) {
      for_parts(all_inputs, kVolumePiece, kPanelColumns, [&](Range inputs) {
        for (int64_t index = 0; index < blocks_.count(args.samples); ++index) add_block(args, index, outputs, inputs);
        restore_piece(args, outputs, inputs);
      });
    });
    const Tiling& slice = output_.tiling;
    if (has_bias_) sum_bias_gradient(args, output_.depth * slice.height * slice.width, slice.channels);
  }

 private:
  /// The sums of one layer of the piece.
  Planes filters_in(const KernelArgs& args, int64_t layer) const {
    return filters_.at(args.scratch + inputs_.bytes() + gradients_.bytes()).from(layer * gradients_.columns, 0);
  }

  void add_block(const KernelArgs& args, int64_t index, Range outputs, Range inputs) const {
    const VolumeBlock block = blocks_[index];
    const int64_t tiles = block.tiles.size();
    const Planes sources = inputs_.at(args.scratch);
    const Planes gradients = gradients_.at(args.scratch + inputs_.bytes());
    const int64_t source_slices = block.slices.size() + kVolumeLayers - 1;
    parallel_for({0, source_slices + block.slices.size()}, kPlanes * tiles * inputs.size(), [&](Range slices) {
      input_.transform(operand(args, Role::Input), block, slices.within({0, source_slices}), inputs, sources);
      for (int64_t i = std::max<int64_t>(0, slices.begin - source_slices); i < slices.end - source_slices; ++i) {
        const int64_t offset = output_.offset_of(block.sample, block.slices.begin + i);
        transform_gradients(output_.tiling, operand(args, Role::OutputGradient) + offset, block.tiles, outputs,
                            gradients.from(i * tiles, 0));
      }
    });
    parallel_for({0, kPlanes * kVolumeLayers}, block.rows() * inputs.size(), [&](Range products) {
      for (int64_t i = products.begin; i < products.end; ++i) {
        const int64_t layer = i % kVolumeLayers;
        multiply_transposed_panels({gradients, sources.from(layer * tiles, 0), filters_in(args, layer), outputs.size(),
                                    inputs.size(), block.rows(), index > 0},
                                   {i / kVolumeLayers, i / kVolumeLayers + 1});
      }
    });
  }

  void restore_piece(const KernelArgs& args, Range outputs, Range inputs) const {
    constexpr int64_t kTaps = kVolumeLayers * kFilterTaps;
    const int64_t channels = input_.tiling.channels;
    parallel_for(outputs.within({0, output_.tiling.channels}), kVolumeLayers * kPlanes * inputs.size(), [&](Range own) {
      std::array<float, kTaps * kVolumePiece> taps;
      for (int64_t output = own.begin; output < own.end; ++output) {
        for (int64_t layer = 0; layer < kVolumeLayers; ++layer) {
          restore_filters(filters_in(args, layer).from(output - outputs.begin, 0), inputs.size(), false,
                          &taps[layer * kFilterTaps * inputs.size()]);
        }
        transpose({taps.data(), inputs.size()}, kTaps, inputs.within({0, channels}).size(),
                  {args[Role::WeightGradient] + (output * channels + inputs.begin) * kTaps, kTaps}, args.accumulate);
      }
    });
  }

  bool has_bias_;
  TiledVolume input_;
  TiledVolume output_;
  VolumeBlocks blocks_;
  PlaneLayout inputs_;
  PlaneLayout gradients_;
  PlaneLayout filters_;
};

}  // namespace

bool winograd_pays(const Conv3d& op, const KernelSpec& spec) {
  const Window3d& window = op.window;
  if (window.kernel[0] != kVolumeLayers || window.stride[0] != 1 || window.dilation[0] != 1) return false;
  const Conv plane{op.channels, window.plane(), op.bias, op.groups};
  return winograd_pays(plane, {.op = plane,
                               .pass = spec.pass,
                               .input = {spec.input[0], spec.input[2], spec.input[3]},
                               .allows_winograd = spec.allows_winograd,
                               .usual_samples = kVolumeLayers * spec.input[1]});
}

std::unique_ptr<Kernel> make_winograd_volume_kernel(const KernelSpec& spec) {
  const auto& op = std::get<Conv3d>(spec.op);
  if (spec.pass == Pass::BackwardWeights) return std::make_unique<WinogradVolumeGradient>(op, spec);
  return std::make_unique<WinogradVolumeConvolution>(op, spec);
}

}  // namespace convoy::cpu
