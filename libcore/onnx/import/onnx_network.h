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

/// As shape_text, with "?" for an open size.
std::string open_shape_text(const Shape& shape);

/// An ONNX model as convoy's layers. Its output is a row.
struct OnnxNetwork {
  Graph graph;
  std::map<std::string, std::vector<float>> tensors;  ///< all of the graph's, by name, in PyTorch's layout
  std::vector<std::string> notices;                   ///< the choices that were made for the user
};

/// An ONNX file that has been read, with its external data. Every Error names the file.
class OnnxFile {
 public:
  explicit OnnxFile(const Path& path);

  const std::string& name() const { return name_; }
  const std::string& producer() const;
  int64_t opset() const;

  /// The names of its outputs, if it is a classifier that has them. Two classes may share one output.
  const std::vector<std::string>& classes() const;

  /// The model that export-onnx made it from, unless it has been changed since.
  const std::optional<ModelInfo>& origin() const { return origin_; }

  /// That model's own layers, with the file's tensors.
  OnnxNetwork original_network() const;

  /// The shape of a sample, with 0 for a size that the file leaves open. An image has its channels first.
  const Shape& sample_shape() const { return sample_shape_; }

  /// Whether the file itself has an image's channels last, as Keras does.
  bool has_channels_last() const { return has_channels_last_; }

  /// `sample` has the axes of sample_shape(), and may have other sizes if the layers allow them. A `classifier` loses a
  /// last softmax or sigmoid, as the loss takes logits. Throws one Error that lists all that is not supported.
  OnnxNetwork convert(const Shape& sample, bool classifier) const;

 private:
  std::string name_;
  std::shared_ptr<const onnx_import::Document> document_;
  std::optional<ModelInfo> origin_;
  Shape sample_shape_;
  bool has_channels_last_ = false;
};

}  // namespace convoy
