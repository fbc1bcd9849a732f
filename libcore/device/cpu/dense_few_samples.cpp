#include "device/cpu/dense_few_samples.h"

#include "device/cpu/simd/loops.h"
#include "device/cpu/simd/packing.h"

namespace convoy::cpu {
namespace {

// So many rows of the weight stay in the L2 cache, even where they lie a power of two apart.
constexpr int64_t kWeightRows = 2 * kStripRowGrain;
constexpr int64_t kMostTransposedValues = int64_t{1} << 19;

}  // namespace

FewSamplesProduct::FewSamplesProduct(int64_t inputs, int64_t most_samples, int64_t layer)
    : inputs_(inputs),
      most_samples_(std::min(round_up(most_samples, kWidestVector),
                             kMostTransposedValues / inputs / kWidestVector * kWidestVector)),
      blocks_{layer, round_up(most_samples_, strip_columns())},
      weight_rows_(even_offsets(kWeightRows, inputs)),
      sum_rows_(even_offsets(kWeightRows, most_samples_)) {}

int64_t FewSamplesProduct::scratch_values() const {
  return most_samples_ * (inputs_ + kWeightRows) + blocks_.carried_values(inputs_);
}

bool FewSamplesProduct::pays(int64_t samples, int64_t outputs) const {
  // The products wait less for weights that were packed, so it pays only if far fewer values are moved.
  constexpr int64_t kLeastSaving = 4;
  const int64_t lanes = round_up(samples, left_panel());
  const bool wastes_little = lanes == left_panel() || 8 * (lanes - samples) <= lanes;
  return samples <= most_samples_ && wastes_little &&
         kLeastSaving * lanes * (inputs_ + 2 * outputs) < inputs_ * outputs;
}

void FewSamplesProduct::multiply(const StripProduct& whole, int64_t result_stride, const float* weight, Range outputs,
                                 float* scratch) const {
  const int64_t samples = std::ssize(whole.rows);
  const PackedMatrix strips{scratch, inputs_, samples, strip_columns(), kWidestVector};
  for (int64_t first = 0; first < samples; first += strips.panel) {
    const StridedRows<float> strip{strips.at(0, first), strips.width(first)};
    const int64_t count = std::min(strips.panel, samples - first);
    clear_margin(strip, inputs_, count);
    transpose({whole.left.as<float>() + first * inputs_, inputs_}, count, inputs_, strip);
  }
  float* sums = scratch + most_samples_ * inputs_;
  const StridedRows<float> results{whole.result.as<float>(), result_stride};
  for (int64_t sample = 0; sample < samples && whole.bias != nullptr; ++sample)
    std::copy_n(whole.bias + outputs.begin, outputs.size(), results[sample] + outputs.begin);
  for_parts(outputs, kWeightRows, kStripRowGrain, [&](Range some) {
    multiply_blocked({.left = weight + some.begin * inputs_,
                      .rows = Offsets(weight_rows_).first(some.size()),
                      .depths = whole.depths,
                      .result = sums,
                      .result_rows = Offsets(sum_rows_).first(some.size())},
                     {0, samples}, blocks_, sums + kWeightRows * most_samples_,
                     [&](Range layer, Range /*band*/, int64_t column) { return strips.at(layer.begin, column); });
    transpose({sums, most_samples_}, some.size(), samples, {results.values + some.begin, result_stride},
              whole.bias != nullptr);
  });
  for (int64_t first = 0; first < samples * result_stride && whole.epilogue.any(); first += result_stride)
    apply_epilogue(whole.epilogue, {first + outputs.begin, first + outputs.end}, whole.result);
}

}  // namespace convoy::cpu
