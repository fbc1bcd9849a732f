#include "onnx/import/onnx_fitting.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/io/console.h"
#include "base/text.h"
#include "graph/parameters.h"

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
  while (std::ranges::count(graph.layers, name, &Layer::name) > 0) name += '_';
  return *graph.layers.insert(graph.layers.begin() + static_cast<int64_t>(place), Layer{std::move(name), op});
}

void put_first(Graph& graph, const char* name, const Op& op, const Shape& input_shape) {
  const std::string first = insert_layer(graph, 0, name, op).name;
  for (Layer& layer : graph.layers) std::ranges::replace(layer.inputs, std::string(kInputName), first);
  graph.input_shape() = input_shape;
}

Shape without_ones(Shape shape) {
  std::erase(shape, 1);
  return shape;
}

/// Whether reshaping `data` to `sample` would mix up its values. An image of another size, or anything with its axes
/// swapped, can have as many values as the model takes.
bool would_scramble(const Shape& data, const Shape& sample) {
  const Shape given = without_ones(data);
  const Shape needed = without_ones(sample);
  if (given == needed || given.size() < 2 || needed.size() < 2) return false;
  return sample.size() == 3 || std::ranges::is_permutation(given, needed);
}

Shape sample_for(const OnnxFile& file, const Shape& data, bool takes_image_size) {
  Shape sample = file.sample_shape();
  if (takes_image_size && sample.size() == 3 && data.size() == 3) sample = {sample[0], 0, 0};
  // An array of [channels, length] is stored as an image of one channel.
  const bool lines_up = data.size() == sample.size() || (data.size() == sample.size() + 1 && data[0] == 1);
  for (size_t axis = 0; axis < sample.size() && lines_up; ++axis) {
    if (sample[axis] == 0) sample[axis] = data[axis + data.size() - sample.size()];
  }
  if (std::ranges::count(sample, 0) == 1) {
    const auto open = std::ranges::find(sample, 0);
    *open = 1;
    *open = element_count(data) / element_count(sample);
  }
  if (element_count(sample) == element_count(data) && !would_scramble(data, sample)) return sample;
  throw Error(fmt::format("{} takes samples of shape {}, but the data has {}", file.name(),
                          open_shape_text(file.sample_shape()), shape_text(data)),
              data.size() == 3 && sample.size() == 3 ? "add --image-size to resize arrays, or use data of that shape"
                                                     : "use data of that shape, or another model");
}

/// Reports a wrong width in terms of the table's columns. The general error would give the encoded width, which the
/// user's table does not have.
void check_table_width(const OnnxFile& file, const Preprocessing& preprocessing) {
  const int64_t columns = preprocessing.input().form.channels();
  const int64_t width = preprocessing.input().network_shape()[0];
  const int64_t taken = element_count(file.sample_shape());
  if (width == columns || taken == width || taken == 0) return;
  throw Error(fmt::format("{} takes {}, but the data's {} make {}: one for each category, and one more for a column "
                          "with missing values",
                          file.name(), count_text(taken, "value"), count_text(columns, "column"), count_text(width)),
              "fill the gaps and turn the categories into numbers, as was done to train the model");
}

void name_outputs(const OnnxFile& file, int64_t outputs, Preprocessing& preprocessing) {
  if (outputs == 1) {
    preprocessing.targets = {TargetKind::Numbers, {"output"}};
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
    targets = {TargetKind::Class, classes};  // the encoder refuses a sample of any other class
  } else {
    note(fmt::format("{} has the classes {}, and is trained for the data's", file.name(), list_text(classes)));
  }
}

void fit_outputs(const OnnxFile& file, Graph& graph, const Targets& targets, HeadMismatch head_mismatch) {
  const int64_t outputs = infer_shapes(graph).back()[0];
  if (outputs == targets.outputs()) return;
  if (outputs == 1 && targets.kind == TargetKind::Class && targets.outputs() == 2) {
    // The softmax of [0, z] is [1 - sigmoid(z), sigmoid(z)], so the loss is binary cross-entropy.
    insert_layer(graph, graph.layers.size(), "two_classes", Pad{.before = {1}, .after = {0}});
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

OnnxNetwork convert_for_input(const OnnxFile& file, const Shape& data_shape, bool takes_image_size, bool classifier) {
  // Data in the file's own shape, like a row, holds the values in the file's order. So a wrong guess of NHWC does no
  // harm.
  const Shape& own = file.sample_shape();
  const bool has_files_shape =
      file.has_channels_last() && data_shape != own && data_shape == Shape{own[1], own[2], own[0]};
  const Shape sample = has_files_shape ? own : sample_for(file, data_shape, takes_image_size);
  OnnxNetwork network = file.convert(sample, classifier);
  if (sample == data_shape) return network;

  Graph& graph = network.graph;
  if (has_files_shape || (file.has_channels_last() && sample[0] > 1 && without_ones(data_shape).size() == 1))
    put_first(graph, "channels_first", Transpose{.axes = {2, 0, 1}}, {sample[1], sample[2], sample[0]});
  if (has_files_shape) return network;
  network.notices.push_back(fmt::format("the data's samples, {}, are reshaped to {}", shape_text(data_shape),
                                        shape_text(graph.input_shape())));
  put_first(graph, "reshape_input", Reshape{.shape = graph.input_shape()}, data_shape);
  return network;
}

std::unique_ptr<WeightSource> weights_in(const OnnxFile& file, OnnxNetwork network) {
  return std::make_unique<OnnxWeights>(file.name(), std::move(network));
}

FittedOnnx fit_onnx(const OnnxFile& file, Preprocessing& preprocessing, bool takes_image_size,
                    HeadMismatch head_mismatch) {
  check_table_width(file, preprocessing);
  const Targets& targets = preprocessing.targets;
  if (!file.classes().empty() && targets.kind != TargetKind::Numbers)
    take_named_classes(file, preprocessing.targets, head_mismatch);
  const auto convert = [&] {
    return convert_for_input(file, preprocessing.input().network_shape(), takes_image_size,
                             targets.kind != TargetKind::Numbers);
  };
  OnnxNetwork network = convert();
  if (targets.kind == TargetKind::None) {
    name_outputs(file, infer_shapes(network.graph).back()[0], preprocessing);
    if (targets.kind == TargetKind::Numbers) network = convert();  // This time a final sigmoid is kept.
  }
  for (const std::string& notice : network.notices) note(fmt::format("{}: {}", file.name(), notice));
  FittedOnnx fitted{network.graph};
  fit_outputs(file, fitted.graph, targets, head_mismatch);
  fitted.weights = weights_in(file, std::move(network));
  return fitted;
}

}  // namespace convoy
