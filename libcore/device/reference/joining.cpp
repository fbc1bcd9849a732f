#include "device/reference/kernels.h"

namespace convoy::reference {
namespace {

int64_t repeated_at(const Shape& shape, int64_t sample, Index index) {
  for (size_t axis = 0; axis < shape.size(); ++axis) index[axis] %= shape[axis];
  return at(shape, sample, index);
}

void add_or_multiply(bool multiply, const KernelSpec& spec, const KernelArgs& args) {
  const Shape output = spec.output();
  const Role written = signature_of(spec.op, spec.pass).writes[0];
  const float* input = args[Role::Input];
  const float* other = args[Role::Other];
  std::vector<double> sums(args.samples * value_count(spec.op, spec.input, written, spec.other));
  for_each_index(output, args.samples, [&](int64_t sample, const Index& index, int64_t /*flat*/) {
    const int64_t i = repeated_at(spec.input, sample, index);
    const int64_t j = repeated_at(spec.other, sample, index);
    const int64_t o = at(output, sample, index);
    if (written == Role::InputGradient) {
      sums[i] += double{args[Role::OutputGradient][o]} * (multiply ? other[j] : 1);
    } else if (written == Role::OtherGradient) {
      sums[j] += double{args[Role::OutputGradient][o]} * (multiply ? input[i] : 1);
    } else {
      sums[o] = multiply ? double{input[i]} * other[j] : double{input[i]} + other[j];
    }
  });
  store_sums(sums, args[written]);
}

}  // namespace

void run(const Add& /*op*/, const KernelSpec& spec, const KernelArgs& args) { add_or_multiply(false, spec, args); }

void run(const Multiply& /*op*/, const KernelSpec& spec, const KernelArgs& args) { add_or_multiply(true, spec, args); }

void run(const Concat& op, const KernelSpec& spec, const KernelArgs& args) {
  const Shape output = spec.output();
  for_each_index(output, args.samples, [&](int64_t sample, Index index, int64_t /*flat*/) {
    const int64_t o = at(output, sample, index);
    const bool is_other = index[op.axis] >= spec.input[op.axis];
    if (is_other) index[op.axis] -= spec.input[op.axis];
    const int64_t i = at(is_other ? spec.other : spec.input, sample, index);
    if (spec.pass == Pass::Forward || spec.pass == Pass::Inference) {
      args[Role::Output][o] = args[is_other ? Role::Other : Role::Input][i];
    } else if (is_other == (spec.pass == Pass::BackwardOther)) {
      args[is_other ? Role::OtherGradient : Role::InputGradient][i] = args[Role::OutputGradient][o];
    }
  });
}

void run(const Constant& op, const KernelSpec& spec, const KernelArgs& args) {
  std::vector<double> sums(element_count(op.shape));
  for_each_index(op.shape, args.samples, [&](int64_t sample, const Index& index, int64_t flat) {
    if (spec.pass == Pass::BackwardWeights) {
      sums[flat] += args[Role::OutputGradient][at(op.shape, sample, index)];
    } else {
      args[Role::Output][at(op.shape, sample, index)] = args[Role::Weight][flat];
    }
  });
  if (spec.pass == Pass::BackwardWeights) store_sums(sums, args[Role::WeightGradient], args.accumulate);
}

}  // namespace convoy::reference
