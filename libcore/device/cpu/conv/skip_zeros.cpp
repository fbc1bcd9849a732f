#include <algorithm>

#include "device/cpu/conv/algorithms.h"
#include "device/cpu/leaf_sums.h"
#include "device/cpu/simd/loops.h"
#include "device/cpu/threads.h"

namespace convoy::cpu {
namespace {

// Shorter rows leave too few sums in flight to hide the latency of a multiply-add.
constexpr int64_t kShortestUsefulRow = 32;
// Output pixels that are listed at once: few enough for the input under them to stay in the cache.
constexpr int64_t kBandPixels = 256;
// A term's offset has 32 bits.
constexpr int64_t kLargestTensor = int64_t{1} << 30;

/// In a padded image with channels last, each row of the window is one run of `run` floats. Weights are packed to
/// match: [window row][output channel][run], with each run filled up with zeros to whole vectors.
struct Geometry {
  Geometry(const Conv& op, const Shape& input_shape)
      : window(op.window),
        input(input_shape),
        output(op.output_shape(input)),
        line((input[2] + window.padding[1] + window.padding_after()[1]) * input[0]),
        run(window.kernel[1] * input[0]),
        padded_run(round_up(run, kWidestVector)),
        image_values(
            round_up((input[1] + window.padding[0] + window.padding_after()[0]) * line + kWidestVector, kWidestVector)),
        weight_values(window.kernel[0] * op.channels * padded_run),
        pixels(output[1] * output[2]) {}

  /// Where the window starts in the padded image, for an output pixel.
  int64_t corner(int64_t pixel) const {
    return pixel / output[2] * window.stride[0] * line + pixel % output[2] * window.stride[1] * input[0];
  }

  /// Calls `visit(index in the padded image, index in the plain one, length)` for the plain image's rows that lie among
  /// `rows` of the padded one.
  template <typename Visit>
  void for_each_line(Range rows, Visit visit) const {
    const int64_t length = input[2] * input[0];
    const int64_t end = std::min(input[1], rows.end - window.padding[0]);
    for (int64_t row = std::max<int64_t>(0, rows.begin - window.padding[0]); row < end; ++row)
      visit((row + window.padding[0]) * line + window.padding[1] * input[0], row * length, length);
  }

  Range padded_rows() const { return {0, input[1] + window.padding[0] + window.padding_after()[0]}; }

  /// The output pixels that have the window's row `window_row` among `rows` of the padded image.
  Range pixels_reaching(Range rows, int64_t window_row) const {
    const auto first = [&](int64_t row) {
      return std::min(ceil_div(std::max<int64_t>(0, row - window_row), window.stride[0]), output[1]) * output[2];
    };
    return {first(rows.begin), first(rows.end)};
  }

  /// Calls `visit(packed index, PyTorch's index)` for each weight.
  template <typename Visit>
  void for_each_weight(Visit visit) const {
    int64_t plain = 0;
    for (int64_t to = 0; to < output[0]; ++to) {
      for (int64_t from = 0; from < input[0]; ++from) {
        for (int64_t row = 0; row < window.kernel[0]; ++row) {
          const int64_t start = (row * output[0] + to) * padded_run + from;
          for (int64_t column = 0; column < window.kernel[1]; ++column) visit(start + column * input[0], plain++);
        }
      }
    }
  }

  Window window;
  Shape input;
  Shape output;
  int64_t line;
  int64_t run;
  int64_t padded_run;
  int64_t image_values;
  int64_t weight_values;
  int64_t pixels;
};

/// What both passes share: scratch memory that starts with a padded image, and each thread's room for a band's terms.
class ZeroSkippingKernel : public Kernel {
 protected:
  ZeroSkippingKernel(const Conv& op, const Shape& input, int64_t lists)
      : geometry_(op, input),
        band_(std::min(kBandPixels, geometry_.pixels)),
        lists_(thread_count(), std::vector<TermList>(lists)) {}

  int64_t shared_scratch_bytes() const { return terms_start(std::ssize(lists_)); }
  static float* image_in(const KernelArgs& args) { return reinterpret_cast<float*>(args.scratch); }
  Term* own_terms(const KernelArgs& args) const {
    return reinterpret_cast<Term*>(args.scratch + terms_start(thread_index()));
  }

  Geometry geometry_;
  int64_t band_;
  std::vector<std::vector<TermList>> lists_;  // by thread

 private:
  int64_t terms_start(int64_t thread) const {
    return 4 * (geometry_.image_values + std::ssize(lists_) * kWidestVector) +
           thread * round_up(band_ * geometry_.output[0] * int64_t{sizeof(Term)}, 64);
  }
};

/// Each output pixel adds a weighted sum of its channels' weights to the input's gradient under its window. Threads
/// share out the rows of the input.
class DataGradientKernel final : public ZeroSkippingKernel {
 public:
  DataGradientKernel(const Conv& op, const Shape& input) : ZeroSkippingKernel(op, input, kBandPixels) {}

  int64_t scratch_bytes() const override { return shared_scratch_bytes(); }
  int64_t packed_bytes() const override { return 4 * geometry_.weight_values; }

  void pack(const KernelArgs& args, int64_t /*part*/, std::byte* packed) override {
    const float* weight = args[Role::Weight];
    auto* values = reinterpret_cast<float*>(packed);
    if (geometry_.run < geometry_.padded_run) std::fill_n(values, geometry_.weight_values, 0.0F);
    geometry_.for_each_weight([&](int64_t to, int64_t from) { values[to] = weight[from]; });
  }

  void run(const KernelArgs& args) override {
    parallel_for(geometry_.padded_rows(), args.samples * geometry_.line, [&](Range rows) {
      for (int64_t sample = 0; sample < args.samples && !rows.empty(); ++sample) run_rows(args, sample, rows);
    });
  }

 private:
  void run_rows(const KernelArgs& args, int64_t sample, Range rows) {
    const Geometry& g = geometry_;
    const int64_t channels = g.output[0];
    // A run is written in whole vectors, so the threads' rows are kept a vector apart.
    float* image = image_in(args) + thread_index() * kWidestVector;
    std::fill_n(image + rows.begin * g.line, rows.size() * g.line + kWidestVector, 0.0F);
    const Range pixels{g.pixels_reaching(rows, g.window.kernel[0] - 1).begin, g.pixels_reaching(rows, 0).end};
    for (int64_t first = pixels.begin / band_ * band_; first < pixels.end; first += band_) {
      const Range band = pixels.within({first, first + band_});
      const std::span<TermList> lists = std::span(lists_[thread_index()]).first(band.size());
      for (int64_t i = 0; i < band.size(); ++i) lists[i].destination = g.corner(band.begin + i);
      list_by_row(args[Role::OutputGradient] + (sample * g.pixels + band.begin) * channels, channels, g.padded_run,
                  own_terms(args), lists);
      for (int64_t row = 0; row < g.window.kernel[0]; ++row) {
        const Range own = g.pixels_reaching(rows, row).within(band);
        add_weighted_runs(lists.subspan(own.begin - band.begin, own.size()),
                          reinterpret_cast<const float*>(args.packed) + row * channels * g.padded_run, g.run,
                          image + row * g.line);
      }
    }
    float* gradient = args[Role::InputGradient] + sample * element_count(g.input);
    g.for_each_line(rows, [&](int64_t padded, int64_t plain, int64_t length) {
      std::copy_n(image + padded, length, gradient + plain);
    });
  }
};

/// Each output channel adds a weighted sum of the input under its pixels' windows to its weights' gradient. Threads
/// share out fixed parts of the output's pixels, each of which has sums of its own.
class WeightGradientKernel final : public ZeroSkippingKernel {
 public:
  WeightGradientKernel(const Conv& op, const Shape& input)
      : ZeroSkippingKernel(op, input, op.channels),
        has_bias_(op.bias),
        parts_(parts_of_sum(element_count(geometry_.output) / std::max<int64_t>(1, geometry_.weight_values >> 12))) {
    for (std::vector<TermList>& lists : lists_) {
      for (int64_t channel = 0; channel < op.channels; ++channel)
        lists[channel].destination = channel * geometry_.padded_run;
    }
  }

  int64_t scratch_bytes() const override { return shared_scratch_bytes() + 4 * parts_ * geometry_.weight_values; }

  void run(const KernelArgs& args) override {
    const Geometry& g = geometry_;
    float* image = image_in(args);
    const StridedRows<float> sums{reinterpret_cast<float*>(args.scratch + shared_scratch_bytes()), g.weight_values};
    parallel_for({0, g.image_values}, 1, [&](Range part) { std::fill_n(image + part.begin, part.size(), 0.0F); });
    std::fill_n(sums.values, parts_ * g.weight_values, 0.0F);
    for (int64_t sample = 0; sample < args.samples; ++sample) {
      const float* input = args[Role::Input] + sample * element_count(g.input);
      parallel_for(g.padded_rows(), g.line, [&](Range rows) {
        g.for_each_line(rows, [&](int64_t padded, int64_t plain, int64_t length) {
          std::copy_n(input + plain, length, image + padded);
        });
      });
      parallel_for({0, parts_}, parts_ == 1 ? 0 : element_count(g.output), [&](Range parts) {
        for (int64_t part = parts.begin; part < parts.end; ++part) {
          const Range pixels = Range{0, g.pixels}.part(part, parts_, band_);
          for (int64_t first = pixels.begin; first < pixels.end; first += band_)
            add_band(args, sample, first, sums[part]);
        }
      });
    }
    sum_rows(sums[1], parts_ - 1, g.weight_values, true, sums[0]);
    float* gradient = args[Role::WeightGradient];
    g.for_each_weight(
        [&](int64_t from, int64_t to) { gradient[to] = sums[0][from] + (args.accumulate ? gradient[to] : 0); });
    if (has_bias_) sum_bias_gradient(args, g.pixels, g.output[0]);
  }

 private:
  void add_band(const KernelArgs& args, int64_t sample, int64_t first, float* sums) {
    const Geometry& g = geometry_;
    const int64_t channels = g.output[0];
    std::array<int32_t, kBandPixels> room;
    const std::span<int32_t> corners = std::span(room).first(std::min(band_, g.pixels - first));
    for (int64_t i = 0; i < std::ssize(corners); ++i) corners[i] = static_cast<int32_t>(g.corner(first + i));
    std::vector<TermList>& lists = lists_[thread_index()];
    list_by_column(args[Role::OutputGradient] + (sample * g.pixels + first) * channels, corners, own_terms(args),
                   lists);
    for (int64_t row = 0; row < g.window.kernel[0]; ++row)
      add_weighted_runs(lists, image_in(args) + row * g.line, g.run, sums + row * channels * g.padded_run);
  }

  bool has_bias_;
  int64_t parts_;
};

}  // namespace

bool skipping_zeros_pays(const Conv& op, const KernelSpec& spec) {
  if (op.groups != 1 || op.window.dilation != Window::Pair{1, 1}) return false;
  const Geometry geometry(op, spec.input);
  const bool backward = spec.pass == Pass::BackwardData || spec.pass == Pass::BackwardWeights;
  return backward && spec.sparse_gradient && geometry.run >= kShortestUsefulRow &&
         std::max(geometry.image_values, geometry.weight_values) < kLargestTensor;
}

std::unique_ptr<Kernel> make_zero_skipping_kernel(const Conv& op, const KernelSpec& spec) {
  if (spec.pass == Pass::BackwardData) return std::make_unique<DataGradientKernel>(op, spec.input);
  return std::make_unique<WeightGradientKernel>(op, spec.input);
}

}  // namespace convoy::cpu
