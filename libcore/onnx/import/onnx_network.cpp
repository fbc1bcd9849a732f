#include "onnx/import/onnx_network.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <strings.h>

#include <algorithm>
#include <set>

#include "base/io/console.h"
#include "base/text.h"
#include "graph/parameters.h"
#include "onnx/import/conversion.h"
#include "onnx/import/logits.h"
#include "onnx/import/naming.h"
#include "onnx/import/simplify.h"
#include "onnx/import/unscaled_inputs.h"

namespace convoy {
namespace onnx_import {
namespace {

/// Whether the first op that depends on the input's layout takes its last axis as the channels. Nothing if there is no
/// such op.
std::optional<bool> reads_channels_last(const Document& document, const DocumentInput& input) {
  const auto rank = std::ssize(input.shape);
  const std::set<std::string_view> neutral{"Add", "Sub", "Mul", "Div", "Cast", "Clip", "Identity", "Pad", "Dropout"};
  const std::set<std::string_view> first{"Conv",        "ConvTranspose",      "MaxPool",
                                         "AveragePool", "BatchNormalization", "InstanceNormalization"};
  std::set<std::string_view> images{input.name};
  for (const Node& node : document.nodes) {
    if (std::ranges::none_of(node.inputs, [&](const std::string& name) { return images.contains(name); })) continue;
    if (first.contains(node.op)) return false;
    if (rank == 3 && is_one_of(node.op, "MatMul", "LayerNormalization", "RMSNormalization")) return true;
    if (neutral.contains(node.op)) images.insert(node.outputs[0]);
    const auto perm = node.attributes.find("perm");
    const Array* axes = perm == node.attributes.end() ? nullptr : std::get_if<Array>(&perm->second);
    if (axes != nullptr && axes->size() == rank && axes->at(1) == static_cast<double>(rank - 1) && axes->at(2) == 1)
      return true;
  }
  return std::nullopt;
}

/// Guesses the input's layout, which an ONNX file does not say. Goes by the ops, or else by an image's sizes.
OnnxInput describe_input(const Document& document, const DocumentInput& given, bool is_export) {
  OnnxInput input{given.name, given.shape};
  Shape& sample = input.sample;
  if (document.has_batch_axis) sample.erase(sample.begin());
  if (sample.empty()) sample = {1};
  if (is_export || sample.size() < 2 || sample.size() > 4) return input;
  const auto could_be_channels = [](int64_t size) { return size >= 1 && size <= 4; };
  const bool is_last =
      reads_channels_last(document, given)
          .value_or(sample.size() == 3 && could_be_channels(sample[2]) && !could_be_channels(sample[0]));
  (sample.size() == 2 ? input.seems_items_first : input.has_channels_last) = is_last;
  if (input.has_channels_last) std::rotate(sample.begin(), sample.end() - 1, sample.end());
  return input;
}

/// The axes of a batch, with the channels moved from the second place to the last.
Axes channels_last_axes(size_t rank) {
  Axes axes = axes_between(0, rank);
  std::rotate(axes.begin() + 1, axes.begin() + 2, axes.end());
  return axes;
}

Conversion start_conversion(const Document& document, const std::vector<OnnxInput>& inputs) {
  std::vector<NamedShape> named;
  std::vector<TensorView> views;
  for (const OnnxInput& input : inputs) {
    if (input.sample.size() > kMaxAxes) throw Error(fmt::format("a sample of its input has over {} axes", kMaxAxes));
    checked_count(input.sample);
    const size_t rank = document.inputs[views.size()].shape.size();
    const TensorView view = TensorView::plain(views.size(), with_rank(input.sample, rank));
    views.push_back(input.has_channels_last ? transposed(view, channels_last_axes(rank)) : view);
    named.push_back({inputs.size() == 1 ? kInputName : input.name, input.sample});
  }
  return {document, DraftGraph(named), views};
}

/// The layer that holds the output as [channels, extent...], or else as a row. `channels_last` is the input's layout,
/// which decides where the output's sizes do not.
ValueId output_layer(DraftGraph& draft, TensorView flow, const OnnxTask& task, bool channels_last) {
  const Shape& extent = task.extent;
  const size_t rank = extent.size() + 2;
  const auto has_extent_from = [&](size_t axis) {
    return flow.rank() == rank && flow.shape[0] == 1 && std::equal(extent.begin(), extent.end(), &flow.shape[axis]);
  };
  if (extent.empty() || (task.may_be_row && !has_extent_from(1) && !has_extent_from(2)))
    return arranged(draft, flow, axes_between(0, flow.rank()), {flow.size()}).value;

  if (has_extent_from(1) != has_extent_from(2)) channels_last = has_extent_from(1);
  if (!has_extent_from(1) && !has_extent_from(2)) {
    const int64_t pixels = element_count(extent);
    const bool is_row = flow.rank() == 2 && flow.size() % pixels == 0;
    if (!is_row && flow.shape != with_rank(extent, rank - 1)) {
      throw Error(fmt::format("a batch of one sample gives the output {}, but the data needs one for each of {} pixels",
                              shape_text(flow.shape), fmt::join(extent, "x")),
                  "use a network whose output has its input's size, or a --patch for which it has");
    }
    Shape shape = with_rank(extent, rank - 1);
    shape.insert(channels_last ? shape.end() : shape.begin() + 1, flow.size() / pixels);
    flow = reshaped(draft, flow, shape);
  }
  Axes axes = axes_between(1, rank);
  if (channels_last) std::rotate(axes.begin(), axes.end() - 1, axes.end());
  return arranged(draft, flow, axes).value;
}

OnnxNetwork convert_document(const Document& document, const std::vector<OnnxInput>& inputs, const OnnxTask& task) {
  Conversion conversion = start_conversion(document, inputs);
  DraftGraph& draft = conversion.draft();
  OnnxNetwork network;
  std::optional<ValueId> result;
  if (const std::optional<TensorView>& output = conversion.output())
    result = output_layer(draft, *output, task, inputs[0].has_channels_last);
  if (result && task.targets != TargetKind::Numbers)
    result = logits_of(draft, *result, task.targets, document.picks_class, network.notices);
  conversion.report(result);
  if (draft.is_input(result.value())) {
    const Shape shape = draft[*result].output;
    result = draft.add(shape.size() == 1 ? Op(Flatten{}) : Op(Reshape{.shape = shape}), {*result});
  }
  network.unscaled = unscaled_inputs(document, draft, *result);
  absorb_constants(draft, *result);
  name_and_copy(draft, *result, conversion.budget(), network);
  wire(network.graph);
  const int64_t outputs = draft[*result].output[0];
  if (!document.classes.empty() && std::ssize(document.classes) != std::max<int64_t>(outputs, 2)) {
    throw Error(fmt::format("it names {}, but computes {}", count_text(std::ssize(document.classes), "class"),
                            count_text(outputs, "score")),
                "export it again");
  }
  if (document.output_count > 1 && !document.picks_class) {
    network.notices.push_back(fmt::format("of its {} outputs only the first, {}, is used", document.output_count,
                                          in_quotes(document.output)));
  }
  return network;
}

}  // namespace
}  // namespace onnx_import

bool is_onnx_path(const Path& path) { return strcasecmp(path.extension().c_str(), ".onnx") == 0; }

std::vector<std::string> importable_onnx_ops() { return onnx_import::known_ops(); }

std::string open_shape_text(const Shape& shape) {
  std::vector<std::string> sizes;
  for (const int64_t size : shape) sizes.push_back(size == 0 ? "?" : std::to_string(size));
  return fmt::format("[{}]", fmt::join(sizes, ", "));
}

OnnxFile::OnnxFile(const Path& path) : name_(input_name(path)) {
  const File file = File::open_seekable(path);
  try {
    const Path folder = std::filesystem::absolute(path).parent_path();
    document_ = std::make_shared<const onnx_import::Document>(onnx_import::read_document(file, folder));
    origin_ = from_metadata(document_->origin);
  } catch (const Error& error) {
    throw error.at(name_);
  }
  if (!origin_ && producer().starts_with("convoy ")) {
    warn(fmt::format("{} has changed since export-onnx wrote it, so it is read as a file that convoy did not write",
                     name_));
  }
  for (const onnx_import::DocumentInput& input : document_->inputs)
    inputs_.push_back(onnx_import::describe_input(*document_, input, origin_.has_value()));
}

const std::string& OnnxFile::producer() const { return document_->producer; }
const std::vector<std::string>& OnnxFile::classes() const { return document_->classes; }
int64_t OnnxFile::opset() const { return document_->opset; }

OnnxNetwork OnnxFile::original_network() const try {
  OnnxNetwork network{origin_.value().graph};
  const ParameterLayout layout(network.graph);
  for (const Parameter& parameter : layout.parameters) {
    const auto stored = document_->initializers.find(parameter.name());
    const auto* array =
        stored == document_->initializers.end() ? nullptr : std::get_if<onnx_import::Array>(&stored->second);
    if (array == nullptr || array->shape != parameter.spec.shape)
      throw Error(fmt::format("it lacks the tensor {} of its metadata's network", in_quotes(parameter.name())));
    network.tensors[parameter.name()] = array->floats();
  }
  return network;
} catch (const Error& error) {
  throw error.at(name_);
}

OnnxNetwork OnnxFile::convert(const std::vector<OnnxInput>& inputs, const OnnxTask& task) const try {
  const auto fits = [](const OnnxInput& given, const OnnxInput& own) {
    return given.sample.size() == own.sample.size() && std::ranges::min(given.sample) > 0;
  };
  ensure(std::ranges::equal(inputs, inputs_, fits), "each sample has its input's axes");
  return onnx_import::convert_document(*document_, inputs, task);
} catch (const Error& error) {
  throw error.at(name_);
}

}  // namespace convoy
