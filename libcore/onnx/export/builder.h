#pragma once

#include <map>
#include <span>

#include "base/function_ref.h"
#include "onnx/export/onnx_program.h"

namespace convoy::onnx_export {

/// Builds an OnnxProgram, and gives everything in it a unique name. A name that is already taken gets a number added,
/// so add the names that matter most first: the ports, then the weights. All other names have the form "SCOPE/WHAT".
class Builder {
 public:
  Builder(std::vector<Port> inputs, std::vector<Port> outputs);

  const Value& input(size_t index) const { return program_.inputs[index].name; }

  bool is_taken(const std::string& name) const { return requests_.contains(name); }
  void set_scope(std::string scope) { scope_ = std::move(scope); }

  Value weight(const std::string& name, const Shape& shape, std::span<const float> values);

  Value floats(const std::string& what, const Shape& shape, std::span<const float> values);
  Value doubles(const std::string& what, const Shape& shape, std::span<const double> values);
  Value scalar(const std::string& what, float value) { return floats(what, {}, {&value, 1}); }
  Value integer(const std::string& what, int64_t value);
  Value integers(const std::string& what, const Integers& values);

  /// Adds a constant whose values are `value_at(index)`. Checks the size before allocating, since no input file bounds
  /// it, and throws as check_file_size() does.
  Value tabulate(const std::string& what, const Shape& shape, FunctionRef<float(int64_t)> value_at);
  Value filled(const std::string& what, const Shape& shape, float value);

  /// Adds a node, and returns its output.
  Value apply(const std::string& op, Values inputs, Attributes attributes = {});
  Value cast(const Value& value, DType to) { return apply("Cast", {value}, {{"to", element_type(to)}}); }

  /// Returns the finished program. `results` has the value for each output port, in the ports' order.
  OnnxProgram finish(const Values& results) &&;

 private:
  Value claim(const std::string& name);
  Value claim_in_scope(const std::string& what);
  Value keep(const Value& name, DType dtype, const Shape& shape, ByteView bytes);
  void connect_output(const Value& result, const Value& port);

  OnnxProgram program_;
  std::string scope_;
  std::map<std::string, int64_t> requests_;  ///< How often each taken name has been asked for.
  int64_t bytes_ = 0;                        ///< The total size of the initializers.
};

/// Returns `rest` with `first` in front: a per-axis list for a sample, extended to the batch axis.
Integers with_batch(int64_t first, Integers rest);

}  // namespace convoy::onnx_export
