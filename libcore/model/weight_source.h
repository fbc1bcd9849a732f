#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "graph/graph.h"
#include "model/safetensors.h"

namespace convoy {

/// Named tensors that a model can start from, in PyTorch's layouts.
class WeightSource {
 public:
  virtual ~WeightSource() = default;

  /// For messages.
  virtual const std::string& name() const = 0;

  /// Their names are distinct.
  virtual const std::vector<TensorInfo>& tensors() const = 0;

  /// Converts one of tensors() to as many floats as it has elements.
  virtual void read(const TensorInfo& tensor, std::span<float> values) const = 0;

  /// A batch norm's counter. No result depends on it, so one that makes no sense is 0 and not an error.
  virtual int64_t read_count(const TensorInfo& /*tensor*/) const { return 0; }

  /// Null if there is none of this name.
  const TensorInfo* find(const std::string& tensor_name) const;
};

/// The file's tensors as they are, or those of the model in a checkpoint. The file must outlive the result.
std::unique_ptr<WeightSource> weights_in(const SafetensorsFile& file);

/// The file's tensors. If all their names have a prefix that PyTorch's wrappers add, and that is not in the names of
/// `graph`, it is dropped, and that is said.
std::unique_ptr<WeightSource> weights_in(SafetensorsFile file, const Graph& graph);

}  // namespace convoy
