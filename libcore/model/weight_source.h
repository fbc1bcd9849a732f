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

  /// The source's name in messages.
  virtual const std::string& name() const = 0;

  /// No two tensors have the same name.
  virtual const std::vector<TensorInfo>& tensors() const = 0;

  /// Converts one of tensors() to as many floats as it has elements.
  virtual void read(const TensorInfo& tensor, std::span<float> values) const = 0;

  /// Reads a batch norm's num_batches_tracked. No result depends on it, so an invalid one gives 0 and not an error.
  virtual int64_t read_count(const TensorInfo& /*tensor*/) const { return 0; }

  /// Returns null if no tensor has this name.
  const TensorInfo* find(const std::string& tensor_name) const;
};

/// The tensors of `file`, or for a checkpoint only the model's tensors. `file` must outlive the result.
std::unique_ptr<WeightSource> weights_in(const SafetensorsFile& file);

/// The tensors of `file`, which the result owns. If all their names have a prefix from a PyTorch wrapper, such as
/// "module.", and the names in `graph` do not, this drops the prefix and prints a note.
std::unique_ptr<WeightSource> weights_in(SafetensorsFile file, const Graph& graph);

}  // namespace convoy
