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

namespace convoy {
namespace onnx_import {
namespace {

/// Guesses whether the input image is NHWC, which an ONNX file does not say. Goes by the first op that depends on the
/// layout, or else by the sizes.
bool takes_channels_last(const Document& document) {
  const Shape& shape = document.input_shape;
  if (shape.size() != 4) return false;
  const std::set<std::string_view> neutral{"Add", "Sub", "Mul", "Div", "Cast", "Clip", "Identity", "Pad", "Dropout"};
  const std::set<std::string_view> first{"Conv", "MaxPool", "AveragePool", "BatchNormalization",
                                         "InstanceNormalization"};
  std::set<std::string_view> images{document.input};
  for (const Node& node : document.nodes) {
    if (std::ranges::none_of(node.inputs, [&](const std::string& name) { return images.contains(name); })) continue;
    if (first.contains(node.op)) return false;
    if (neutral.contains(node.op)) images.insert(node.outputs[0]);
    const auto perm = node.attributes.find("perm");
    const Array* axes = perm == node.attributes.end() ? nullptr : std::get_if<Array>(&perm->second);
    if (axes != nullptr && axes->size() == 4 && axes->at(1) == 3 && axes->at(2) == 1) return true;
  }
  const auto could_be_channels = [](int64_t size) { return size >= 1 && size <= 4; };
  return could_be_channels(shape[3]) && !could_be_channels(shape[1]);
}

OnnxNetwork convert_document(const Document& document, const Shape& sample, bool channels_last, bool classifier) {
  // An input with a single axis is one sample, with no batch axis.
  const bool has_batch = document.input_shape.size() > 1;
  const int64_t batch = !has_batch ? 1 : document.input_shape[0] == 0 ? kAnyBatch : document.input_shape[0];
  TensorView input = TensorView::plain(0, with_rank(sample, document.input_shape.size()));
  if (channels_last) input = transposed(input, {0, 2, 3, 1});
  if (sample.size() > kMaxAxes) throw Error(fmt::format("a sample of its input has over {} axes", kMaxAxes));
  checked_count(sample);

  Conversion conversion(document, sample, input, batch);
  DraftGraph& draft = conversion.draft();
  OnnxNetwork network;
  std::optional<ValueId> result = conversion.output();
  if (result && classifier) result = logits_of(draft, *result, document.picks_class, network.notices);
  conversion.report(result);
  if (result.value() == 0) result = draft.add(Flatten{}, {0});
  absorb_constants(draft, *result);
  name_and_copy(draft, *result, conversion.budget(), network);
  wire(network.graph);
  const int64_t outputs = element_count(draft[*result].output);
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
  sample_shape_ = document_->input_shape;
  if (sample_shape_.size() > 1) sample_shape_.erase(sample_shape_.begin());
  has_channels_last_ = !origin_ && onnx_import::takes_channels_last(*document_);
  if (has_channels_last_) std::rotate(sample_shape_.begin(), sample_shape_.end() - 1, sample_shape_.end());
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

OnnxNetwork OnnxFile::convert(const Shape& sample, bool classifier) const try {
  ensure(sample.size() == sample_shape_.size() && std::ranges::min(sample) > 0, "a sample has the input's axes");
  return onnx_import::convert_document(*document_, sample, has_channels_last_, classifier);
} catch (const Error& error) {
  throw error.at(name_);
}

}  // namespace convoy
