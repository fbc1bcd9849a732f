#include "runtime/sparse_prefix_choice.h"

#include <algorithm>

#include "data/loading/sample_order.h"
#include "graph/footprint.h"
#include "plan/passes/network.h"

namespace convoy {
namespace {

constexpr double kFullestImages = 0.25;
// Low, because each nonzero costs a scalar multiplication, while the dense kernels use vectors.
constexpr double kFullestRows = 0.005;
// Higher than kFullestRows, because updating only the columns that a batch uses saves more.
constexpr double kFullestUpdatedRows = 0.02;
// Higher too, because a table's numbers use the same weights in every row, and those stay in the cache.
constexpr double kFullestTables = 0.02;
constexpr int64_t kNarrowestSparseRows = 512;
constexpr int64_t kProbedSamples = 8;
constexpr int64_t kMostProbedEntries = int64_t{1} << 20;

// Costs of a forward pass, in sixtieths of a nanosecond, as measured on lartpc. In doubt they favour the dense kernels.
constexpr double kLeastGain = 1.25;
constexpr double kDenseInputValue = 60;
constexpr double kDenseValue = 25;
constexpr double kUncachedDenseValue = 120;
constexpr int64_t kMostCachedValues = int64_t{1} << 25;
constexpr double kSparseProduct = 2.6;
constexpr double kSparseTerm = 20;
constexpr double kSparseValue = 30;
constexpr double kSparsePixel = 800;
constexpr double kSparseWeight = 10;

double share_of_nonzeros(const Dataset& data) {
  return static_cast<double>(data.input().statistics().nonzeros) / static_cast<double>(data.samples()) /
         static_cast<double>(element_count(data.schema().input().shape));
}

int64_t mean_entries(const Dataset& data) { return ceil_div(data.input().statistics().nonzeros, data.samples()); }

/// The mean numbers of pixels that a layer takes and gives.
struct LitPixels {
  double sources = 0;
  double outputs = 0;
};

std::vector<Entries> probe_samples(const Dataset& data, const SampleEncoder& encoder) {
  const SampleOrder order(data.blocks());
  const int64_t count = std::min(kProbedSamples, data.samples());
  const int64_t most_entries = kProbedSamples * mean_entries(data);
  std::vector<Entries> samples;
  for (int64_t i = 0, entries = 0; i < count && entries < kMostProbedEntries; ++i) {
    const SampleAddress address = order[Range{0, data.samples()}.part(i, count).begin];
    encoder.encode_entries(data.read_block(address.block)[address.index], samples.emplace_back());
    // A rare full image would count for far more than its share.
    if (samples.back().size() > most_entries) {
      samples.pop_back();
    } else {
      entries += samples.back().size();
    }
  }
  return samples;
}

std::vector<LitPixels> follow_pixels(const SparsePrefix& prefix, const Dataset& data, const SampleEncoder& encoder) {
  const std::vector<Entries> samples = probe_samples(data, encoder);
  const auto weight = 1 / static_cast<double>(std::max<size_t>(samples.size(), 1));
  const bool is_zero = prefix.has_zero_background();
  std::vector<LitPixels> lit(prefix.layers.size());
  double probed_share = 0;
  for (const Entries& entries : samples) {
    probed_share +=
        weight * static_cast<double>(entries.size()) / static_cast<double>(element_count(prefix.layers[0].input));
    PixelSet pixels;
    pixels.assign(entries.places, prefix.layers[0].input);
    for (size_t i = 0; i < lit.size(); ++i) {
      int64_t sources = pixels.size();
      if (window_of(prefix.layers[i].op) != nullptr) {
        const Footprint footprint(prefix.layers[i], is_zero && i == 0);
        Spread spread;
        footprint.spread(pixels, spread);
        sources = footprint.sources(pixels, spread).size();
        pixels = std::move(spread.output);
      }
      lit[i] = {lit[i].sources + weight * static_cast<double>(sources),
                lit[i].outputs + weight * static_cast<double>(pixels.size())};
    }
  }
  // Nonzeros that the probed samples do not account for are assumed to lie in full images.
  const double missed = std::max(0.0, share_of_nonzeros(data) - probed_share);
  for (size_t i = 0; i < lit.size(); ++i) {
    lit[i].sources += missed * static_cast<double>(pixel_count(prefix.layers[i].input));
    lit[i].outputs += missed * static_cast<double>(pixel_count(prefix.layers[i].output));
  }
  return lit;
}

double sparse_products(const PrefixLayer& layer, const LitPixels& lit) {
  const auto* conv = std::get_if<Conv>(&layer.op);
  return conv == nullptr ? 0
                         : lit.sources * static_cast<double>(conv->window.area() * layer.input[0] * layer.output[0]);
}

double sparse_cost(const PrefixLayer& layer, const LitPixels& lit, bool trains) {
  const auto channels = static_cast<double>(round_up(layer.output[0], 8));
  double moving = kSparseValue * lit.outputs * channels;
  if (const Window* window = window_of(layer.op)) {
    const bool is_conv = std::holds_alternative<Conv>(layer.op);
    const double overlap =
        static_cast<double>(window->area()) / static_cast<double>(is_conv ? 1 : window->stride[0] * window->stride[1]);
    const double taps = std::clamp(overlap, 1.0, is_conv ? overlap : static_cast<double>(pixel_count(layer.output)));
    moving += lit.sources * (kSparseTerm * taps * channels + kSparsePixel);
    if (is_conv) moving += kSparseWeight * taps * channels * static_cast<double>(layer.input[0]);
  }
  return kSparseProduct * sparse_products(layer, lit) * (trains ? 3 : 1) + moving * (trains ? 2 : 1);
}

double dense_cost(const PrefixLayer& layer, bool trains) {
  const int64_t values = element_count(layer.output);
  const double moving = (values > kMostCachedValues ? kUncachedDenseValue : kDenseValue) * static_cast<double>(values);
  // Training costs only twice as much, since a pooling layer usually follows, and the backward pass skips its zeros.
  return (static_cast<double>(multiply_adds(layer.op, layer.input)) + moving) * (trains ? 2 : 1);
}

PrefixChoice choose_image_prefix(std::span<const Node> candidates, const Scaling& scaling, const Dataset& data,
                                 const SampleEncoder& encoder, bool trains) {
  SparsePrefix prefix;
  for (const Node& node : candidates) prefix.layers.push_back({node.op, node.input, output_shape(node.op, node.input)});
  for (size_t i = 0; i < scaling.mean.size(); ++i) prefix.background.push_back(-scaling.mean[i] / scaling.deviation[i]);
  const std::vector<LitPixels> lit = follow_pixels(prefix, data, encoder);

  double dense = 0;
  for (const PrefixLayer& layer : prefix.layers) dense += dense_cost(layer, trains);
  double least = (dense + kDenseInputValue * static_cast<double>(element_count(prefix.layers[0].input))) / kLeastGain;
  double sparse = 0;
  PrefixChoice choice;
  PrefixChoice longer{0, {.background = prefix.background}};
  for (const PrefixLayer& layer : prefix.layers) {
    const LitPixels& own = lit[longer.nodes++];
    longer.settings.flops += static_cast<int64_t>(2 * sparse_products(layer, own));
    longer.settings.values += static_cast<int64_t>(2 * own.outputs) * round_up(layer.output[0], 8);
    sparse += sparse_cost(layer, own, trains);
    dense -= dense_cost(layer, trains);
    const double total =
        sparse + 2 * kDenseValue * static_cast<double>(element_count(layer.output)) * (trains ? 2 : 1) + dense;
    if (total >= least) continue;
    least = total;
    choice = longer;
  }
  return choice;
}

/// A first dense layer on rows that have about so many entries.
PrefixChoice row_prefix(const ModelInfo& model, int64_t entries, bool updates_rows) {
  // Rewrite for training, to keep the dropout that inference leaves out.
  const Network network = rewrite(model.graph, model.loss, {.training = true});
  const auto* dense = std::get_if<Dense>(&network.nodes[0].op);
  if (dense == nullptr || prefix_candidates(network) == 0) return {};
  return {1, {.flops = 2 * entries * dense->outputs, .values = 2 * entries, .updates_rows = updates_rows}};
}

/// Of a one-hot column, only the 1 is multiplied.
PrefixChoice choose_table_prefix(const ModelInfo& model) {
  const int64_t width = element_count(model.preprocessing.input().network_shape());
  int64_t entries = width;
  for (const Column& column : model.preprocessing.input().form.columns)
    entries -= std::max<int64_t>(0, std::ssize(column.categories) - 1);
  const bool pays =
      width >= kNarrowestSparseRows && static_cast<double>(entries) <= kFullestTables * static_cast<double>(width);
  return pays ? row_prefix(model, entries, false) : PrefixChoice();
}

}  // namespace

bool is_mostly_zeros(const Dataset& data) {
  if (data.schema().inputs.size() > 1) return false;
  const InputForm& form = data.schema().input();
  if (form.kind == InputKind::Sparse)
    return form.channels() >= kNarrowestSparseRows && share_of_nonzeros(data) <= kFullestUpdatedRows;
  return form.kind == InputKind::Array && form.is_image() && element_count(form.shape) >= kSmallestSparseImage &&
         share_of_nonzeros(data) <= kFullestImages;
}

PrefixChoice choose_sparse_prefix(const ModelInfo& model, const Dataset& data, const SampleEncoder& encoder,
                                  const PlanOptions& options, const Device& device) {
  if (!options.allows(Optimization::Sparse) || device.sparse() == nullptr || !encoder.has_entries()) return {};
  if (model.preprocessing.input().form.kind == InputKind::Table) return choose_table_prefix(model);
  if (!is_mostly_zeros(data)) return {};
  if (data.schema().input().kind == InputKind::Sparse)
    return share_of_nonzeros(data) > kFullestRows ? PrefixChoice() : row_prefix(model, mean_entries(data), false);
  const Network network = rewrite(model.graph, model.loss, options);
  const size_t candidates = prefix_candidates(network);
  if (candidates == 0) return {};
  return choose_image_prefix(std::span(network.nodes).first(candidates), model.preprocessing.input().scaling, data,
                             encoder, options.training);
}

PrefixChoice prefix_updating_rows(const ModelInfo& model, const Dataset& data) {
  const bool has_rows = data.schema().input().kind == InputKind::Sparse && !model.preprocessing.reconstructs_input;
  return has_rows ? row_prefix(model, mean_entries(data), true) : PrefixChoice();
}

}  // namespace convoy
