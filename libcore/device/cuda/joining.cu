#include <numeric>

#include "device/cuda/columns.h"
#include "device/cuda/copying.h"

namespace convoy::cuda {
namespace {

/// An element-wise sum or product of two tensors.
struct Combination {
  bool multiplies;
  Role one;
  Role other;
  Role result;
};

Shape in_packs(Shape shape, int64_t pack_size) {
  shape[0] /= pack_size;
  return shape;
}

template <typename P>
CONVOY_KERNEL P combined(bool multiplies, P one, P other) {
  return pack_of<P>(
      [&](Index j) { return multiplies ? widen(one[j]) * widen(other[j]) : widen(one[j]) + widen(other[j]); });
}

struct SamePlace {
  CONVOY_ANYWHERE Index operator()(Index place) const { return place; }
};

template <typename P, typename View>
void combine(cudaStream_t stream, Combination what, View in_one, View in_other, int64_t packs, const KernelArgs& args) {
  const P* one = operand<P>(args, what.one);
  const P* other = operand<P>(args, what.other);
  P* result = operand<P>(args, what.result);
  launch_each(stream, args.samples * packs, [=] CONVOY_KERNEL(Index i) {
    result[i] = combined(what.multiplies, one[in_one(i)], other[in_other(i)]);
  });
}

std::unique_ptr<Kernel> make_combination(Combination what, const Shape& one, const Shape& other,
                                         const Context& context) {
  const cudaStream_t stream = context.stream;
  const int64_t size = pack_size(context, one == other ? element_count(one) : std::gcd(one[0], other[0]));
  const int64_t packs = element_count(broadcast_shape(one, other)) / size;
  if (one == other) {
    return kernel_of_packs(context, size, [=](auto pack, const KernelArgs& args) {
      combine<decltype(pack)>(stream, what, SamePlace(), SamePlace(), packs, args);
    });
  }
  const Shape result = in_packs(broadcast_shape(one, other), size);
  const StridedView in_one(result, in_packs(one, size));
  const StridedView in_other(result, in_packs(other, size));
  return kernel_of_packs(context, size, [=](auto pack, const KernelArgs& args) {
    combine<decltype(pack)>(stream, what, in_one, in_other, packs, args);
  });
}

/// For an input that is repeated over all the pixels, as in a squeeze-and-excitation block.
template <typename P>
void sum_over_pixels(cudaStream_t stream, Combination what, Columns columns, StridedView in_factors,
                     const KernelArgs& args) {
  const P* dy = operand<P>(args, what.one);
  const P* factors = what.multiplies ? operand<P>(args, what.other) : nullptr;
  P* gradient = operand<P>(args, what.result);
  reduce_columns<SumMerger<P, 1>>(
      stream, columns, args.samples, args.scratch,
      [=] CONVOY_KERNEL(const Strand& strand, Totals<P, 1>& sums) {
        load_ahead(
            strand.length,
            [&](Index k) {
              const Index place = strand.place(k);
              return PackPair<P>{dy[place], *(factors == nullptr ? dy + place : factors + in_factors(place))};
            },
            [&](Index /*k*/, const PackPair<P>& loaded) {
              for (Index j = 0; j < P::kSize; ++j)
                sums.of[0][j] += widen(loaded.first[j]) * (factors == nullptr ? 1 : widen(loaded.second[j]));
            });
      },
      [=] CONVOY_KERNEL(const Column& column, const Totals<P, 1>& sums) {
        gradient[column.sample * columns.packs() + column.pack] = pack_of<P>([&](Index j) { return sums.of[0][j]; });
      });
}

/// The places in the output where a value of an input is repeated: `first(value) + step(k)` for k in [0, count).
struct Repeats {
  StridedView first;
  StridedView step;
  Index count;
};

template <typename Value>
void sum_over_repeats(cudaStream_t stream, Combination what, Repeats repeats, StridedView in_factors, int64_t values,
                      const KernelArgs& args) {
  const Value* dy = operand<Value>(args, what.one);
  const Value* factors = what.multiplies ? operand<Value>(args, what.other) : nullptr;
  Value* gradient = operand<Value>(args, what.result);
  launch_rows(stream, args.samples * values, [=] CONVOY_KERNEL(Index i, const Warp& warp) {
    const Index first = repeats.first(i);
    const float sum = warp.sum(repeats.count, [&](Index k) {
      const Index place = first + repeats.step(k);
      return widen(dy[place]) * (factors == nullptr ? 1 : widen(factors[in_factors(place)]));
    });
    warp.once([&] { gradient[i] = stored_as<Value>(sum); });
  });
}

/// The gradient of the input of the shape `own`, from that of the output and, in a product, from the other input.
std::unique_ptr<Kernel> make_gradient(Combination what, const Shape& own, const Shape& other, int64_t samples,
                                      const Context& context) {
  const cudaStream_t stream = context.stream;
  const Shape output = broadcast_shape(own, other);
  const int64_t values = element_count(own);
  if (own == output) {
    return what.multiplies ? make_combination(what, output, other, context)
                           : make_copy(what.one, what.result, values, context);
  }
  if (own[0] == output[0] && pixel_count(own) == 1) {
    const int64_t size = pack_size(context, other[0]);
    const Columns columns = Columns::to_sum(samples, pixel_count(output), output[0] / size);
    const StridedView in_factors(in_packs(output, size), in_packs(other, size));
    const auto run = [=](auto pack, const KernelArgs& args) {
      sum_over_pixels<decltype(pack)>(stream, what, columns, in_factors, args);
    };
    return kernel_of_packs(context, size, run, columns.partial_bytes(samples, size, 1));
  }
  Shape copies = output;
  for (size_t axis = 0; axis < own.size(); ++axis) copies[axis] /= own[axis];
  const Repeats repeats{{own, strides_of(output), element_count(output)},
                        {copies, strides_of(output), 0},
                        narrow_count(element_count(copies))};
  const StridedView in_factors(output, other);
  return kernel_of_values(context, [=](auto value, const KernelArgs& args) {
    sum_over_repeats<decltype(value)>(stream, what, repeats, in_factors, values, args);
  });
}

std::unique_ptr<Kernel> make_join(bool multiplies, const KernelSpec& spec, const Context& context) {
  if (spec.pass == Pass::BackwardData) {
    return make_gradient({multiplies, Role::OutputGradient, Role::Other, Role::InputGradient}, spec.input, spec.other,
                         most_samples(spec), context);
  }
  if (spec.pass == Pass::BackwardOther) {
    return make_gradient({multiplies, Role::OutputGradient, Role::Input, Role::OtherGradient}, spec.other, spec.input,
                         most_samples(spec), context);
  }
  return make_combination({multiplies, Role::Input, Role::Other, Role::Output}, spec.input, spec.other, context);
}

/// In memory, a concatenation alternates between a run of packs from its first input and a run from its second.
struct Runs {
  int64_t per_sample;
  Divisor input;
  Divisor other;
  Divisor both;
};

int64_t run_length(const Shape& shape, int64_t axis) {
  return shape[0] * (axis == 0 ? 1 : element_count(Shape(shape.begin() + axis, shape.end())));
}

template <typename P>
void interleave_runs(cudaStream_t stream, Runs runs, const KernelArgs& args) {
  const P* input = operand<P>(args, Role::Input);
  const P* other = operand<P>(args, Role::Other);
  P* output = operand<P>(args, Role::Output);
  launch_each(stream, args.samples * runs.per_sample * runs.both.value(), [=] CONVOY_KERNEL(Index i) {
    const Index run = i / runs.both;
    const Index place = i % runs.both;
    const Index split = runs.input.value();
    output[i] = *(place < split ? input + run * split + place : other + run * runs.other.value() + (place - split));
  });
}

template <typename P>
void pick_runs(cudaStream_t stream, Runs runs, bool is_other, const KernelArgs& args) {
  const P* dy = operand<P>(args, Role::OutputGradient) + (is_other ? runs.input.value() : 0);
  P* gradient = operand<P>(args, is_other ? Role::OtherGradient : Role::InputGradient);
  const Divisor own = is_other ? runs.other : runs.input;
  const Index stride = runs.both.value();
  launch_each(stream, args.samples * runs.per_sample * own.value(),
              [=] CONVOY_KERNEL(Index i) { gradient[i] = dy[i / own * stride + i % own]; });
}

}  // namespace

std::unique_ptr<Kernel> make_kernel(const Add& /*op*/, const KernelSpec& spec, const Context& context) {
  return make_join(false, spec, context);
}

std::unique_ptr<Kernel> make_kernel(const Multiply& /*op*/, const KernelSpec& spec, const Context& context) {
  return make_join(true, spec, context);
}

std::unique_ptr<Kernel> make_kernel(const Concat& op, const KernelSpec& spec, const Context& context) {
  const cudaStream_t stream = context.stream;
  const int64_t input = run_length(spec.input, op.axis);
  const int64_t other = run_length(spec.other, op.axis);
  const int64_t size = pack_size(context, std::gcd(input, other));
  const Runs runs{element_count(spec.input) / input, Divisor(input / size), Divisor(other / size),
                  Divisor((input + other) / size)};
  return kernel_of_packs(context, size, [=, pass = spec.pass](auto pack, const KernelArgs& args) {
    if (pass == Pass::Forward || pass == Pass::Inference) return interleave_runs<decltype(pack)>(stream, runs, args);
    pick_runs<decltype(pack)>(stream, runs, pass == Pass::BackwardOther, args);
  });
}

}  // namespace convoy::cuda
