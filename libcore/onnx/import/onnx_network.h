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

/// An ONNX model converted to convoy's layers. Its output has one axis.
struct OnnxNetwork {
  Graph graph;
  std::map<std::string, std::vector<float>> tensors;  ///< Every tensor of `graph`, by name, in PyTorch's layout.
  std::vector<std::string> notices;                   ///< Messages about the choices that the import made for the user.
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

  /// The shape of a sample, with 0 for a size that the file leaves open. An image has its channels first.
  const Shape& sample_shape() const { return sample_shape_; }

  /// Whether the file itself has an image's channels last, as Keras does.
  bool has_channels_last() const { return has_channels_last_; }

  /// Converts the file for samples of the shape `sample`, which has the axes of sample_shape(), and may have other
  /// sizes if the layers allow them. If `classifier`, drops a final softmax or sigmoid, since the loss takes logits.
  /// Throws one Error that lists everything that is not supported.
  OnnxNetwork convert(const Shape& sample, bool classifier) const;

 private:
  std::string name_;
  std::shared_ptr<const onnx_import::Document> document_;
  std::optional<ModelInfo> origin_;
  Shape sample_shape_;
  bool has_channels_last_ = false;
};

}  // namespace convoy
