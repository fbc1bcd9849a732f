#include "onnx/export/builder.h"

#include <fmt/format.h>

#include <algorithm>

namespace convoy::onnx_export {

Builder::Builder(std::vector<Port> inputs, std::vector<Port> outputs)
    : program_{std::move(inputs), std::move(outputs)} {
  for (const Port& input : program_.inputs) claim(input.name);
  for (const Port& output : program_.outputs) claim(output.name);
}

Value Builder::weight(const std::string& name, const Shape& shape, std::span<const float> values) {
  return keep(claim(name), DType::F32, shape, std::as_bytes(values));
}

Value Builder::floats(const std::string& what, const Shape& shape, std::span<const float> values) {
  return keep(claim_in_scope(what), DType::F32, shape, std::as_bytes(values));
}

Value Builder::doubles(const std::string& what, const Shape& shape, std::span<const double> values) {
  return keep(claim_in_scope(what), DType::F64, shape, std::as_bytes(values));
}

Value Builder::integer(const std::string& what, int64_t value) {
  return keep(claim_in_scope(what), DType::I64, {}, bytes_of_value(value));
}

Value Builder::integers(const std::string& what, const Integers& values) {
  return keep(claim_in_scope(what), DType::I64, {std::ssize(values)}, std::as_bytes(std::span(values)));
}

Value Builder::tabulate(const std::string& what, const Shape& shape, FunctionRef<float(int64_t)> value_at) {
  check_file_size(bytes_ + element_count(shape) * size_of(DType::F32));
  std::vector<float> values(element_count(shape));
  for (int64_t i = 0; i < std::ssize(values); ++i) values[i] = value_at(i);
  return floats(what, shape, values);
}

Value Builder::filled(const std::string& what, const Shape& shape, float value) {
  return tabulate(what, shape, [&](int64_t) { return value; });
}

Value Builder::apply(const std::string& op, Values inputs, Attributes attributes) {
  Value output = claim_in_scope(op);
  program_.nodes.push_back({output, op, std::move(inputs), output, std::move(attributes)});
  return output;
}

OnnxProgram Builder::finish(const Values& results) && {
  for (size_t i = 0; i < results.size(); ++i) connect_output(results[i], program_.outputs[i].name);
  return std::move(program_);
}

Value Builder::claim(const std::string& name) {
  int64_t& requests = requests_[name];
  if (++requests == 1) return name;
  while (requests_.contains(fmt::format("{}_{}", name, requests))) ++requests;
  return claim(fmt::format("{}_{}", name, requests));
}

Value Builder::claim_in_scope(const std::string& what) { return claim(fmt::format("{}/{}", scope_, what)); }

Value Builder::keep(const Value& name, DType dtype, const Shape& shape, ByteView bytes) {
  bytes_ += std::ssize(bytes);
  program_.initializers.push_back({name, dtype, shape, std::string(text_of(bytes))});
  return name;
}

void Builder::connect_output(const Value& result, const Value& port) {
  // An input cannot change its name.
  const bool is_input = std::ranges::count(program_.inputs, result, &Port::name) > 0;
  const Value made = is_input ? apply("Identity", {result}) : result;
  for (Node& node : program_.nodes) {
    std::ranges::replace(node.inputs, made, port);
    if (node.output == made) node.output = port;
  }
}

Integers with_batch(int64_t first, Integers rest) {
  rest.insert(rest.begin(), first);
  return rest;
}

}  // namespace convoy::onnx_export
