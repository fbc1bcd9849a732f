#pragma once

#include <map>
#include <span>

#include "base/function_ref.h"
#include "onnx/export/onnx_program.h"

namespace convoy::onnx_export {

/// Puts a program together, and gives everything in it a name of its own. A name that is taken gets a number added, so
/// those that matter most come first: the ports, then the weights. All others are "SCOPE/WHAT".
class Builder {
 public:
  Builder(Port input, std::vector<Port> outputs);

  const Value& input() const { return program_.input.name; }

  bool is_taken(const std::string& name) const { return requests_.contains(name); }
  void set_scope(std::string scope) { scope_ = std::move(scope); }

  Value weight(const std::string& name, const Shape& shape, std::span<const float> values);

  Value floats(const std::string& what, const Shape& shape, std::span<const float> values);
  Value doubles(const std::string& what, const Shape& shape, std::span<const double> values);
  Value scalar(const std::string& what, float value) { return floats(what, {}, {&value, 1}); }
  Value integers(const std::string& what, const Integers& values);

  /// Floats whose number no file bounds, so it is checked before they are made.
  Value tabulate(const std::string& what, const Shape& shape, FunctionRef<float(int64_t)> value_at);
  Value filled(const std::string& what, const Shape& shape, float value);

  /// Adds a node, and returns its output.
  Value apply(const std::string& op, Values inputs, Attributes attributes = {});
  Value cast(const Value& value, DType to) { return apply("Cast", {value}, {{"to", element_type(to)}}); }

  /// `results` are the values of the outputs, in their order.
  OnnxProgram finish(const Values& results) &&;

 private:
  Value claim(const std::string& name);
  Value claim_in_scope(const std::string& what);
  Value keep(const Value& name, DType dtype, const Shape& shape, ByteView bytes);
  void connect_output(const Value& result, const Value& port);

  OnnxProgram program_;
  std::string scope_;
  std::map<std::string, int64_t> requests_;  ///< for each name that is taken
  int64_t bytes_ = 0;                        ///< of the initializers
};

/// The lists that ONNX takes for a batch: `first` for its axis, then those for a sample's.
Integers with_batch(int64_t first, Integers rest);

}  // namespace convoy::onnx_export
