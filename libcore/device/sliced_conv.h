#pragma once

#include "device/kernel.h"
#include "device/phases.h"

// A 3-D convolution as 2-D convolutions, on any device. For each slice of the result, the slices of the source under
// the kernel's layers are "stacked" into one image, whose channel `c * layers + i` is channel c of slice i. The weight
// then needs no change for a forward pass or for its gradient. Pass::BackwardData stacks the output gradient instead,
// and takes the weight as [outputs, layers, inputs, taps]. So every result is one sum, which is rounded once.

namespace convoy {

/// The result's slices that use the same layers of the kernel. Only Pass::BackwardData with a stride in depth has more
/// than one phase. In Pass::BackwardWeights, the output gradient takes the place of the result.
struct SlicePhase {
  int64_t first = 0;  ///< The phase has `count` slices, `step` apart from `first` on.
  int64_t step = 1;
  int64_t count = 0;
  /// Each layer, with the source slice that it reads for the phase's first slice. One outside the volume is zeros.
  std::vector<AxisTap> layers;
  int64_t source_step = 1;  ///< How far those move from one of the phase's slices to the next.
  KernelSpec spec;          ///< The 2-D convolution, whose samples are slices. It lacks the sample counts.
};

struct SlicedConv {
  Shape source;
  Shape result;
  std::vector<SlicePhase> phases;

  SlicedConv(const Conv3d& op, const KernelSpec& spec) : source(spec.input), result(spec.output()) {
    const Window depth = op.window.along(0);
    KernelSpec flat{.op = Conv{op.channels, op.window.plane(), op.bias, op.groups},
                    .pass = spec.pass,
                    .input = {source[0], source[2], source[3]},
                    .fusion = spec.fusion,
                    .allows_winograd = spec.allows_winograd,
                    .is_bf16 = spec.is_bf16};
    if (spec.pass != Pass::BackwardData) {
      flat.input[0] *= depth.kernel[1];
      SlicePhase& phase = phases.emplace_back(SlicePhase{0, 1, result[1], {}, depth.stride[1], flat});
      for (int64_t layer = 0; layer < depth.kernel[1]; ++layer)
        phase.layers.push_back({layer, depth.start(1, 0) + layer * depth.dilation[1]});
      return;
    }
    std::swap(source, result);
    const int64_t stride = depth.stride[1];
    for (int64_t first = 0; first < std::min(stride, result[1]); ++first) {
      std::vector<AxisTap> layers = taps_reaching(depth, 1, first);
      if (layers.empty()) layers.push_back({0, source[1]});  // The slices still need their zeros, or their bias.
      std::get<Conv>(flat.op).channels = op.channels * std::ssize(layers);
      phases.push_back({first, stride, ceil_div(result[1] - first, stride), std::move(layers), 1, flat});
    }
  }

  /// The values in one slice.
  int64_t source_values() const { return element_count(source) / source[1]; }
  int64_t result_values() const { return element_count(result) / result[1]; }
};

}  // namespace convoy
