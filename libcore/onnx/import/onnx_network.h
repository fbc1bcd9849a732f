#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/io/file.h"
#include "model/model.h"

namespace convoy {

namespace onnx_import {
struct Document;
}

/// Whether the name ends in .onnx.
bool is_onnx_path(const Path& path);

/// The ONNX ops that can be imported, in alphabetical order. man/convoy-onnx.7.md gives their limits.
std::vector<std::string> importable_onnx_ops();

/// Like shape_text(), with "?" for a size of 0, which the file leaves open.
std::string open_shape_text(const Shape& shape);

struct OnnxInput {
  std::string name;
  Shape sample;  ///< With 0 for a size that the file leaves open.
  /// Whether the file has the first axis of `sample` last, as Keras has an image's channels.
  bool has_channels_last = false;
  /// For two axes: whether the file's ops suggest [items, features], rather than [channels, length].
  bool seems_items_first = false;
};

/// What the network's output is for.
struct OnnxTask {
  /// For any kind but Numbers, a final softmax or sigmoid is dropped, since the loss takes logits.
  TargetKind targets = TargetKind::Numbers;
  /// For an output for each pixel: the sizes after its channels. Otherwise the output is made a row.
  Shape extent;
  /// Whether an output that does not plainly have `extent` is made a row, rather than reshaped or refused.
  bool may_be_row = false;
};

/// An input that the network reads as indices or as a mask, which scaling would ruin.
struct UnscaledInput {
  std::string name;
  int64_t categories = 0;       ///< The rows of the smallest table that its values index directly, or 0.
  bool must_be_binary = false;  ///< Whether the layers are right only if its values are 0 and 1.
};

/// An ONNX model converted to convoy's layers.
struct OnnxNetwork {
  Graph graph;
  std::map<std::string, std::vector<float>> tensors;  ///< Every tensor of `graph`, by name, in PyTorch's layout.
  std::vector<std::string> notices;                   ///< Messages about the choices that the import made for the user.
  std::vector<UnscaledInput> unscaled;
};

/// An ONNX file that has been read, with its external data. Every Error names the file.
class OnnxFile {
 public:
  explicit OnnxFile(const Path& path);

  const std::string& name() const { return name_; }
  const std::string& producer() const;
  int64_t opset() const;

  /// The class names, if the file is a classifier that has them. Two classes may share one output.
  const std::vector<std::string>& classes() const;

  /// The convoy model that export-onnx made the file from, unless the file has changed since.
  const std::optional<ModelInfo>& origin() const { return origin_; }

  /// The layers of origin(), which must be set, with the file's tensors.
  OnnxNetwork original_network() const;

  /// The inputs that the first output depends on.
  const std::vector<OnnxInput>& inputs() const { return inputs_; }

  /// Converts the file. `inputs` is inputs() with no size left open. It may have other sizes if the layers allow them,
  /// and other names, which the graph takes if there are several. Throws one Error that lists everything that is not
  /// supported.
  OnnxNetwork convert(const std::vector<OnnxInput>& inputs, const OnnxTask& task) const;

 private:
  std::string name_;
  std::shared_ptr<const onnx_import::Document> document_;
  std::optional<ModelInfo> origin_;
  std::vector<OnnxInput> inputs_;
};

}  // namespace convoy
