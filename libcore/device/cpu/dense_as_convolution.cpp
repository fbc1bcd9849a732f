#include "device/cpu/dense_as_convolution.h"

#include "device/cpu/simd/loops.h"
#include "device/device.h"

namespace convoy::cpu {
namespace {

class ConvolvedRows final : public Kernel {
 public:
  ConvolvedRows(const KernelSpec& spec, KernelMaker make)
      : pass_(spec.pass),
        fusion_(spec.fusion),
        source_(source_role(pass_)),
        result_(destination_role(pass_)),
        sources_(value_count(spec.op, spec.input, source_)),
        results_(value_count(spec.op, spec.input, result_)) {
    const bool is_backward = pass_ == Pass::BackwardData;
    for (const int64_t tile : {int64_t{0}, packed_parts() - 1}) {
      const int64_t width = columns_of(tile).size();
      kernels_.push_back(
          make({.op = Conv{is_backward ? sources_ : width, {.kernel = {1, 1}}, std::get<Dense>(spec.op).bias},
                .pass = pass_,
                .input = {is_backward ? width : sources_, 1, kConvolvedRows},
                .sample_counts = {1},
                .is_bf16 = spec.is_bf16}));
      tile_bytes_ = std::max(tile_bytes_, round_up(kernels_.back()->packed_bytes(), kDeviceAlignment));
      inner_bytes_ = std::max(inner_bytes_, round_up(kernels_.back()->scratch_bytes(), kDeviceAlignment));
    }
  }

  /// After the convolution's own come its result and its source, or a tile of the weight.
  int64_t scratch_bytes() const override { return inner_bytes_ + 4 * kConvolvedColumns * (kConvolvedRows + sources_); }
  int64_t packed_bytes() const override { return packed_parts() * tile_bytes_; }
  int64_t packed_parts() const override { return ceil_div(results_, kConvolvedColumns); }

  void pack(const KernelArgs& args, int64_t tile, std::byte* packed) override {
    const Range columns = columns_of(tile);
    KernelArgs part = args;
    if (pass_ == Pass::BackwardData) {
      part.bind(Role::Weight, args.scratch + inner_bytes_);
      for (int64_t row = 0; row < sources_; ++row)
        std::copy_n(args[Role::Weight] + row * results_ + columns.begin, columns.size(),
                    part[Role::Weight] + row * columns.size());
    } else {
      part.skip(Role::Weight, columns.begin * sources_);
    }
    kernel_of(tile).pack(part, 0, packed + tile * tile_bytes_);
  }

  void run(const KernelArgs& args) override {
    KernelArgs image = args;
    image.samples = 1;
    image.bind(result_, args.scratch + inner_bytes_, args.is_narrow(source_));
    image.bind(source_, args.scratch + inner_bytes_ + 4 * kConvolvedColumns * kConvolvedRows, args.is_narrow(source_));
    const Range own = args.tile(results_);
    for (int64_t first = 0; first < args.samples; first += kConvolvedRows) {
      const Range rows{first, std::min(first + kConvolvedRows, args.samples)};
      convert(operand(args, source_) + first * sources_, rows.size() * sources_, operand(image, source_));
      clear(operand(image, source_) + rows.size() * sources_, (kConvolvedRows - rows.size()) * sources_);
      for (int64_t tile = own.begin / kConvolvedColumns; tile * kConvolvedColumns < own.end; ++tile)
        run_tile(args, image, rows, tile);
    }
  }

 private:
  Range columns_of(int64_t tile) const {
    return {tile * kConvolvedColumns, std::min((tile + 1) * kConvolvedColumns, results_)};
  }
  Kernel& kernel_of(int64_t tile) const { return *kernels_[tile + 1 < packed_parts() ? 0 : 1]; }

  void run_tile(const KernelArgs& args, KernelArgs image, Range rows, int64_t tile) const {
    const Range columns = columns_of(tile);
    image.packed += tile * tile_bytes_;
    image.skip(Role::Bias, columns.begin);
    kernel_of(tile).run(image);
    const Epilogue epilogue(fusion_, pass_, args);
    for (int64_t row = 0; row < rows.size(); ++row) {
      const int64_t at = (rows.begin + row) * results_ + columns.begin;
      convert(operand(image, result_) + row * columns.size(), columns.size(), operand(args, result_) + at);
      if (epilogue.any()) apply_epilogue(epilogue, {at, at + columns.size()}, operand(args, result_));
    }
  }

  Pass pass_;
  Fusion fusion_;
  Role source_;
  Role result_;
  int64_t sources_;
  int64_t results_;
  std::vector<std::unique_ptr<Kernel>> kernels_;  // for a whole tile, and for the last
  int64_t tile_bytes_ = 0;
  int64_t inner_bytes_ = 0;
};

}  // namespace

std::unique_ptr<Kernel> dense_as_convolution(const KernelSpec& spec, KernelMaker make) {
  return std::make_unique<ConvolvedRows>(spec, make);
}

}  // namespace convoy::cpu
