#include "onnx/import/onnx_fitting.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/io/console.h"
#include "base/text.h"
#include "graph/parameters.h"
#include "onnx/import/input_matching.h"

namespace convoy {
namespace {

class OnnxWeights final : public WeightSource {
 public:
  OnnxWeights(std::string name, OnnxNetwork network) : name_(std::move(name)), values_(std::move(network.tensors)) {
    const ParameterLayout layout(network.graph);
    for (const Parameter& parameter : layout.parameters)
      tensors_.push_back({parameter.name(), DType::F32, parameter.spec.shape});
  }

  const std::string& name() const override { return name_; }
  const std::vector<TensorInfo>& tensors() const override { return tensors_; }

  void read(const TensorInfo& tensor, std::span<float> values) const override {
    std::ranges::copy(values_.at(tensor.name), values.begin());
  }

 private:
  std::string name_;
  std::map<std::string, std::vector<float>> values_;
  std::vector<TensorInfo> tensors_;
};

/// Adds a layer with no tensors, under a name that no other has.
Layer& insert_layer(Graph& graph, size_t place, std::string name, const Op& op) {
  while (std::ranges::count(graph.layers, name, &Layer::name) +
             std::ranges::count(graph.inputs, name, &NamedShape::name) >
         0)
    name += '_';
  return *graph.layers.insert(graph.layers.begin() + static_cast<int64_t>(place), Layer{std::move(name), op});
}

/// Puts a layer between an input and its readers. The input then has the shape `input_shape`.
void put_first(Graph& graph, size_t index, const char* name, const Op& op, const Shape& input_shape) {
  NamedShape& input = graph.inputs[index];
  const bool has_several = graph.inputs.size() > 1;
  if (Layer& old = graph.layers[0]; has_several && old.inputs.empty() && input_count(old.op) == 1)
    old.inputs = {graph.inputs[0].name};
  const std::string first = insert_layer(graph, 0, name, op).name;
  for (Layer& layer : graph.layers) std::ranges::replace(layer.inputs, input.name, first);
  if (has_several) graph.layers[0].inputs = {input.name};
  input.shape = input_shape;
}

Shape with_channels_last(Shape sample) {
  std::rotate(sample.begin(), sample.begin() + 1, sample.end());
  return sample;
}

/// Data in the file's own shape, like a row, holds the values in the file's order. So a wrong guess of NHWC does no
/// harm.
bool has_files_shape(const OnnxInput& input, const Shape& data) {
  return input.has_channels_last && data != input.sample && data == with_channels_last(input.sample);
}

/// "net.onnx takes samples", or with several inputs 'net.onnx takes "image"'.
std::string taker_text(const OnnxFile& file, const OnnxInput& input, const char* usual) {
  return fmt::format("{} takes {}", file.name(), file.inputs().size() > 1 ? in_quotes(input.name) : usual);
}

OnnxInput input_for(const OnnxFile& file, const OnnxInput& own, const NamedShape& data, bool takes_extent) {
  OnnxInput input = oriented_for(own, data.shape);
  input.name = data.name;
  if (has_files_shape(own, data.shape)) return input;
  const std::optional<Shape> sample = sample_for(input, data.shape, takes_extent);
  if (!sample) {
    throw Error(fmt::format("{} of shape {}, but the data has {}", taker_text(file, own, "samples"),
                            open_shape_text(own.sample), shape_text(data.shape)),
                data.shape.size() == 3 && own.sample.size() == 3
                    ? "add --image-size to resize arrays, or use data of that shape"
                    : "use data of that shape, or another model");
  }
  input.sample = *sample;
  return input;
}

/// Adds the layers that turn samples of the shape `data` into those of an input that the network was converted for.
void adapt_input(OnnxNetwork& network, size_t index, const OnnxInput& input, const Shape& data) {
  const Shape& sample = input.sample;
  if (sample == data) return;
  Graph& graph = network.graph;
  const bool is_row = std::ranges::count(data, 1) + 1 == std::ssize(data);
  if (has_files_shape(input, data) || (input.has_channels_last && sample[0] > 1 && is_row)) {
    Transpose op{.axes = {std::ssize(sample) - 1}};
    for (int64_t axis = 0; axis + 1 < std::ssize(sample); ++axis) op.axes.push_back(axis);
    put_first(graph, index, "channels_first", op, with_channels_last(sample));
  }
  if (has_files_shape(input, data)) return;
  const Shape taken = graph.inputs[index].shape;
  network.notices.push_back(fmt::format("the data's {}, {}, {} reshaped to {}",
                                        graph.inputs.size() > 1 ? in_quotes(input.name) : "samples", shape_text(data),
                                        graph.inputs.size() > 1 ? "is" : "are", shape_text(taken)));
  put_first(graph, index, "reshape_input", Reshape{.shape = taken}, data);
}

/// Reports a wrong width in terms of the table's columns. The general error would give the encoded width, which the
/// user's table does not have.
void check_table_width(const OnnxFile& file, const OnnxInput& input, const InputEncoding& data) {
  const int64_t columns = data.form.channels();
  const int64_t width = data.network_shape()[0];
  const int64_t taken = element_count(input.sample);
  if (width == columns || taken == width || taken == 0) return;
  throw Error(fmt::format("{} takes {}, but the data's {} make {}: one for each category, and one more for a column "
                          "with missing values",
                          file.name(), count_text(taken, "value"), count_text(columns, "column"), count_text(width)),
              "fill the gaps and turn the categories into numbers, as was done to train the model");
}

void name_outputs(const OnnxFile& file, int64_t outputs, Preprocessing& preprocessing) {
  if (outputs == 1) {
    preprocessing.targets = {TargetKind::Numbers, {"output"}, preprocessing.targets.per_pixel};
    preprocessing.numbers = {{0}, {1}};
    return;
  }
  if (outputs > kMaxTargets) {
    throw Error(fmt::format("{} has {}, and a model may have {}", file.name(), count_text(outputs, "output"),
                            count_text(kMaxTargets)));
  }
  preprocessing.targets.kind = TargetKind::Class;
  for (int64_t output = 0; output < outputs; ++output) preprocessing.targets.names.push_back(std::to_string(output));
  note(fmt::format("the data has no labels, so the outputs of {} are taken as the classes 0 to {}", file.name(),
                   outputs - 1));
}

/// Gives `targets` the file's classes, in the order of its outputs, unless the data has other classes.
void take_named_classes(const OnnxFile& file, Targets& targets, HeadMismatch head_mismatch) {
  const std::vector<std::string>& classes = file.classes();
  const int64_t unknown = std::ranges::count(match_typed_names(targets.names, classes), -1);
  // LabelEncoder numbers the sorted names from 0, and the converter writes False and True as 0 and 1.
  bool are_places = unknown == targets.outputs() && unknown == std::ssize(classes);
  for (size_t i = 0; i < classes.size(); ++i) are_places &= classes[i] == std::to_string(i);
  if (are_places) {
    note(fmt::format("the classes 0 to {} of {} are taken as {}", unknown - 1, file.name(), list_text(targets.names)));
  } else if (unknown == 0 || head_mismatch == HeadMismatch::Refuse) {
    targets = {TargetKind::Class, classes, targets.per_pixel};  // the encoder refuses a sample of any other class
  } else {
    note(fmt::format("{} has the classes {}, and is trained for the data's", file.name(), list_text(classes)));
  }
}

void fit_outputs(const OnnxFile& file, Graph& graph, const Targets& targets, HeadMismatch head_mismatch) {
  const Shape shape = infer_shapes(graph).back();
  const int64_t outputs = shape[0];
  if (outputs == targets.outputs()) return;
  if (outputs == 1 && targets.kind == TargetKind::Class && targets.outputs() == 2) {
    // The softmax of [0, z] is [1 - sigmoid(z), sigmoid(z)], so the loss is binary cross-entropy.
    Pad pad{.before = Shape(shape.size()), .after = Shape(shape.size())};
    pad.before[0] = 1;
    insert_layer(graph, graph.layers.size(), "two_classes", pad);
    note(fmt::format("{} has one output, which is taken as the log-odds of the second class, {}", file.name(),
                     in_quotes(targets.names[1])));
    return;
  }
  const std::string misfit =
      fmt::format("{} has {}, but the data has {}", file.name(), count_text(outputs, "output"), targets.describe());
  if (head_mismatch == HeadMismatch::Refuse)
    throw Error(misfit, "use data with all of the model's classes or targets; `convoy train` can give it a new head");
  if (!head_of(graph) || head_width(graph) != outputs)
    throw Error(misfit, "end the network with a dense layer or a convolution whose outputs are the model's");
  head_width(graph) = targets.outputs();
}

}  // namespace

OnnxNetwork convert_for_inputs(const OnnxFile& file, const std::vector<NamedShape>& data, bool takes_extent,
                               const OnnxTask& task) {
  ensure(data.size() == file.inputs().size(), "each input of a file is fed");
  std::vector<OnnxInput> inputs;
  for (size_t i = 0; i < data.size(); ++i) inputs.push_back(input_for(file, file.inputs()[i], data[i], takes_extent));
  OnnxNetwork network = file.convert(inputs, task);
  for (size_t i = 0; i < data.size(); ++i) {
    if (inputs[i].has_channels_last && !file.inputs()[i].has_channels_last && data[i].shape[0] > 1) {
      network.notices.push_back(fmt::format("{} is taken as [items, features], so the data's channels go last",
                                            in_quotes(file.inputs()[i].name)));
    }
    adapt_input(network, i, inputs[i], data[i].shape);
  }
  return network;
}

std::vector<OnnxInput> usual_inputs(const OnnxFile& file) {
  constexpr int64_t kUsualSide = 224;
  constexpr int64_t kUsualVolumeSide = 64;
  constexpr int64_t kUsualChannels = 3;
  std::vector<OnnxInput> inputs = file.inputs();
  for (OnnxInput& input : inputs) {
    if (input.sample.size() == 3 && input.sample[0] == 0) input.sample[0] = kUsualChannels;
    std::ranges::replace(input.sample, 0, input.sample.size() > 3 ? kUsualVolumeSide : kUsualSide);
  }
  return inputs;
}

OnnxNetwork convert_without_data(const OnnxFile& file) {
  const std::vector<OnnxInput> inputs = usual_inputs(file);
  const Shape& first = inputs[0].sample;
  const Shape extent = pixel_count(first) > 1 ? Shape(first.begin() + 1, first.end()) : Shape();
  return file.convert(inputs, {TargetKind::Class, extent, /*may_be_row=*/true});
}

bool predicts_each_pixel(const OnnxFile& file) try {
  return infer_shapes(convert_without_data(file).graph).back().size() > 1;
} catch (const Error&) {
  return false;  // The conversion for the data's own sizes reports the error, if it has it too.
}

std::unique_ptr<WeightSource> weights_in(const OnnxFile& file, OnnxNetwork network) {
  return std::make_unique<OnnxWeights>(file.name(), std::move(network));
}

FittedOnnx fit_onnx(const OnnxFile& file, const std::vector<NamedShape>& feeds, Preprocessing& preprocessing,
                    bool takes_extent, HeadMismatch head_mismatch) {
  std::vector<NamedShape> data;
  for (const NamedShape& feed : feeds) {
    const InputEncoding& input =
        *std::ranges::find(preprocessing.inputs, feed.name, [](const InputEncoding& one) { return one.form.name; });
    check_table_width(file, file.inputs()[data.size()], input);
    data.push_back({feed.name, input.network_shape()});
  }
  const Targets& targets = preprocessing.targets;
  if (!file.classes().empty() && is_one_of(targets.kind, TargetKind::None, TargetKind::Class))
    take_named_classes(file, preprocessing.targets, head_mismatch);
  const Shape output = preprocessing.output_shape();
  const auto convert = [&] {
    return convert_for_inputs(file, data, takes_extent, {targets.kind, {output.begin() + 1, output.end()}});
  };
  OnnxNetwork network = convert();
  if (targets.kind == TargetKind::None) {
    name_outputs(file, infer_shapes(network.graph).back()[0], preprocessing);
    if (targets.kind == TargetKind::Numbers) network = convert();  // This time a final sigmoid is kept.
  }
  for (const std::string& notice : network.notices) note(fmt::format("{}: {}", file.name(), notice));
  FittedOnnx fitted{.graph = network.graph, .unscaled = network.unscaled};
  fit_outputs(file, fitted.graph, targets, head_mismatch);
  fitted.weights = weights_in(file, std::move(network));
  return fitted;
}

}  // namespace convoy
