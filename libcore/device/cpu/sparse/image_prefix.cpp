#include <algorithm>
#include <array>
#include <utility>

#include "device/cpu/simd/loops.h"
#include "device/cpu/sparse/prefixes.h"
#include "device/cpu/sparse/sparse_layer.h"

namespace convoy::cpu {
namespace {

// A sample with this many times the expected values gives its memory back.
constexpr int64_t kOutsizeRatio = 8;
constexpr int64_t kLeastOutsizeValues = int64_t{1} << 22;

class SparseActivation final : public SparseLayer {
 public:
  explicit SparseActivation(const PrefixLayer& layer)
      : op_(std::get<Activation>(layer.op)), stride_(map_stride(layer.input[0])) {}

  const Footprint* footprint() const override { return nullptr; }
  bool keeps_input() const override { return op_.slope_source() == Role::Input; }
  bool keeps_output() const override { return !keeps_input(); }

  void forward(const LayerPass& pass) override { activate(op_, pass.input, pass.output, values_in(pass)); }

  void backward(const LayerPass& pass, const float* output_gradient, float* input_gradient) override {
    activation_gradient(op_, keeps_input() ? pass.input : pass.output, output_gradient, input_gradient,
                        values_in(pass));
  }

 private:
  int64_t values_in(const LayerPass& pass) const { return (pass.pixels.size() + 1) * stride_; }

  Activation op_;
  int64_t stride_;
};

/// What one sample's forward pass saves for its backward pass. Map i is the input of layer i.
struct SampleTrace {
  PixelSet input;
  std::vector<LayerTrace> layers;
  std::vector<std::vector<float>> kept_maps;
  std::vector<const PixelSet*> pixels;
  std::vector<float*> maps;
  int64_t values = 0;
};

class ImagePrefix final : public SparsePrefixKernel {
 public:
  ImagePrefix(const SparsePrefix& prefix, bool trains)
      : prefix_(prefix),
        first_trained_(std::ranges::find_if(prefix.layers, &PrefixLayer::is_trained) - prefix.layers.begin()),
        trains_(trains && first_trained_ < prefix.layers.size()) {
    const bool is_zero = prefix.has_zero_background();
    for (const PrefixLayer& layer : prefix.layers) {
      if (std::holds_alternative<Conv>(layer.op)) {
        layers_.push_back(make_sparse_convolution(layer, is_zero && layers_.empty()));
      } else {
        layers_.push_back(std::holds_alternative<Activation>(layer.op) ? std::make_unique<SparseActivation>(layer)
                                                                       : make_sparse_pool(layer));
      }
      packed_starts_.push_back(packed_starts_.back() + layers_.back()->packed_values());
    }
  }

  int64_t packed_bytes() const override { return 4 * packed_starts_.back(); }
  int64_t packed_parts() const override { return std::ssize(layers_); }

  void pack(const float* weights, int64_t part, std::byte* packed) override {
    layers_[part]->pack(weights, reinterpret_cast<float*>(packed) + packed_starts_[part]);
  }

  void forward(const PrefixArgs& args, float* output) override {
    for (size_t sample = 0; sample < args.samples.size(); ++sample) {
      SampleTrace& trace = trace_of(args, sample);
      take_input(args.samples[sample], trace);
      for (size_t i = 0; i < layers_.size(); ++i) {
        const Footprint* footprint = layers_[i]->footprint();
        if (footprint != nullptr) footprint->spread(*trace.pixels[i], trace.layers[i].spread);
        add_map(trace, footprint != nullptr ? trace.layers[i].spread.output : *trace.pixels[i],
                prefix_.layers[i].output[0]);
        layers_[i]->forward(pass_of(args, trace, i));
      }
      write_dense(trace, output + sample * element_count(prefix_.layers.back().output));
      if (!trains_) release_if_outsize(trace);
    }
  }

  void backward(const PrefixArgs& args, const float* output_gradient, float* gradient, int64_t first) override {
    for (size_t sample = 0; sample < args.samples.size(); ++sample) {
      SampleTrace& trace = trace_of(args, sample);
      const float* above = read_dense(trace, output_gradient + sample * element_count(prefix_.layers.back().output));
      for (size_t i = layers_.size(); i-- > first_trained_;) {
        float* below = i > first_trained_
                           ? ensure_size(passing_[i % 2], map_values(*trace.pixels[i], prefix_.layers[i].input[0]))
                           : nullptr;
        layers_[i]->backward(pass_of(args, trace, i), above, below);
        above = below;
      }
      release_if_outsize(trace);
    }
    for (size_t i = first_trained_; i < layers_.size(); ++i) layers_[i]->flush(gradient, first);
  }

 private:
  static int64_t map_values(const PixelSet& pixels, int64_t channels) {
    return (pixels.size() + 1) * map_stride(channels);
  }

  SampleTrace& trace_of(const PrefixArgs& args, size_t sample) {
    const size_t lane = trains_ ? args.lane : 0;
    const size_t slot = trains_ ? sample : 0;
    traces_.resize(std::max(traces_.size(), lane + 1));
    while (traces_[lane].size() <= slot) traces_[lane].push_back(std::make_unique<SampleTrace>());
    return *traces_[lane][slot];
  }

  LayerPass pass_of(const PrefixArgs& args, SampleTrace& trace, size_t i) const {
    return {*trace.pixels[i], trace.layers[i],
            args.weights,     reinterpret_cast<const float*>(args.packed) + packed_starts_[i],
            trace.maps[i],    trace.maps[i + 1]};
  }

  /// Adds the next map to `trace`. A map that no backward pass reads shares its memory with other maps.
  float* add_map(SampleTrace& trace, const PixelSet& pixels, int64_t channels) {
    const size_t i = trace.maps.size();
    const bool is_kept =
        trains_ && ((i < layers_.size() && layers_[i]->keeps_input()) || (i > 0 && layers_[i - 1]->keeps_output()));
    trace.pixels.push_back(&pixels);
    trace.values += map_values(pixels, channels);
    return trace.maps.emplace_back(
        ensure_size(is_kept ? trace.kept_maps[i] : passing_[i % 2], map_values(pixels, channels)));
  }

  void take_input(const Entries& entries, SampleTrace& trace) {
    const Shape& image = prefix_.layers[0].input;
    const auto channels = static_cast<uint32_t>(image[0]);
    const int64_t stride = map_stride(channels);
    trace.layers.resize(layers_.size());
    trace.kept_maps.resize(layers_.size() + 1);
    trace.pixels.clear();
    trace.maps.clear();
    trace.values = 0;
    trace.input.assign(entries.places, image);
    float* background = add_map(trace, trace.input, channels);
    std::fill(std::ranges::copy(prefix_.background, background).out, background + stride, 0.0F);
    float* row = background;
    int64_t last = -1;
    for (int64_t entry = 0; entry < entries.size(); ++entry) {
      const uint32_t pixel = entries.places[entry] / channels;
      if (std::exchange(last, pixel) != pixel) {
        row += stride;
        for (int64_t i = 0; i < stride; i += kOctet) *octet_at(row + i) = *octet_at(background + i);
      }
      row[entries.places[entry] % channels] += entries.values[entry];
    }
  }

  /// Calls `visit(place, row)` for each pixel of the last map, with its first value's place in the dense tensor.
  template <typename Visit>
  void for_each_dense_pixel(const SampleTrace& trace, const Visit& visit) const {
    const Shape& shape = prefix_.layers.back().output;
    int64_t next = 0;
    int64_t row = 0;
    for (const PixelSet::Pixel& lit : trace.pixels.back()->pixels) {
      for (const int64_t pixel = lit.row * shape[2] + lit.column; next < pixel; ++next) visit(next * shape[0], 0);
      visit(next++ * shape[0], ++row);
    }
    for (; next < shape[1] * shape[2]; ++next) visit(next * shape[0], 0);
  }

  void write_dense(const SampleTrace& trace, float* output) const {
    const int64_t channels = prefix_.layers.back().output[0];
    const StridedRows<const float> map{trace.maps.back(), map_stride(channels)};
    for_each_dense_pixel(trace, [&](int64_t place, int64_t row) { std::copy_n(map[row], channels, output + place); });
  }

  const float* read_dense(const SampleTrace& trace, const float* gradient) {
    const int64_t channels = prefix_.layers.back().output[0];
    const int64_t values = map_values(*trace.pixels.back(), channels);
    const StridedRows<float> map{ensure_size(passing_[layers_.size() % 2], values), map_stride(channels)};
    std::fill_n(map.values, values, 0.0F);
    std::vector<double> background(channels);
    for_each_dense_pixel(trace, [&](int64_t place, int64_t row) {
      if (row > 0) std::copy_n(gradient + place, channels, map[row]);
      for (int64_t i = 0; row == 0 && i < channels; ++i) background[i] += gradient[place + i];
    });
    std::ranges::copy(background, map.values);
    return map.values;
  }

  void release_if_outsize(SampleTrace& trace) {
    if (trace.values < std::max(kLeastOutsizeValues, kOutsizeRatio * prefix_.values)) return;
    trace = {};
    passing_ = {};
  }

  SparsePrefix prefix_;
  size_t first_trained_;
  bool trains_;
  std::vector<std::unique_ptr<SparseLayer>> layers_;
  std::vector<int64_t> packed_starts_{0};
  std::vector<std::vector<std::unique_ptr<SampleTrace>>> traces_;  // by lane and sample
  std::array<std::vector<float>, 2> passing_;                      // Map i, or its gradient, is in `passing_[i % 2]`.
};

}  // namespace

std::unique_ptr<SparsePrefixKernel> make_image_prefix(const SparsePrefix& prefix, bool trains) {
  return std::make_unique<ImagePrefix>(prefix, trains);
}

}  // namespace convoy::cpu
