#include "onnx/import/node_context.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"

namespace convoy::onnx_import {
namespace {

constexpr int64_t kLongestList = 4096;

Error batch_dependence() { return Error("a setting or weight is NaN, or depends on the batch size"); }

double plain_number(const Array& array, int64_t index) {
  const double value = array.at(index);
  if (std::isnan(value) || follows_batch(value)) throw batch_dependence();
  return value;
}

/// Files write the largest integer for "to the end". Clamped, it still means that, and sums cannot overflow.
int64_t clamped(double value) {
  constexpr auto kLargest = static_cast<double>(int64_t{1} << 60);
  if (std::isnan(value)) throw batch_dependence();
  return static_cast<int64_t>(std::clamp(value, -kLargest, kLargest));
}

std::vector<int64_t> list_of(const Array& array, bool may_follow_batch) {
  if (array.size() > kLongestList) throw Error(fmt::format("a list has over {} numbers", count_text(kLongestList)));
  std::vector<int64_t> list;
  for (int64_t i = 0; i < array.size(); ++i)
    list.push_back(clamped(may_follow_batch ? array.at(i) : plain_number(array, i)));
  return list;
}

template <typename Kind>
const Kind& attribute_of(const Node& node, std::string_view name) {
  const auto attribute = node.attributes.find(name);
  if (attribute == node.attributes.end()) throw Error(fmt::format("{} is missing", name));
  if (const auto* value = std::get_if<Kind>(&attribute->second)) return *value;
  throw Error(fmt::format("{} has a type that is not supported", name));
}

}  // namespace

const Array& NodeContext::array(std::string_view attribute) const { return attribute_of<Array>(*node_, attribute); }

double NodeContext::number(std::string_view attribute, double otherwise) const {
  if (!has(attribute)) return otherwise;
  if (array(attribute).size() != 1) throw Error(fmt::format("{} is not one number", attribute));
  return plain_number(array(attribute), 0);
}

int64_t NodeContext::integer(std::string_view attribute, int64_t otherwise) const {
  return has(attribute) ? clamped(number(attribute, 0)) : otherwise;
}

std::vector<int64_t> NodeContext::integers(std::string_view attribute, std::vector<int64_t> otherwise) const {
  return has(attribute) ? list_of(array(attribute), false) : std::move(otherwise);
}

std::string NodeContext::text(std::string_view attribute, const char* otherwise) const {
  return has(attribute) ? attribute_of<std::string>(*node_, attribute) : otherwise;
}

const Value& NodeContext::value(size_t input) const {
  if (!has_input(input)) throw Error(fmt::format("input {} is missing", input + 1));
  const auto found = scope_->values.find(node_->inputs[input]);
  if (found == scope_->values.end())
    throw Error(fmt::format("it reads {}, which no earlier node gives", in_quotes(node_->inputs[input])));
  if (const auto* missing = std::get_if<Missing>(&found->second)) throw Missing{missing->is_from_data};
  if (const auto* unusable = std::get_if<Unusable>(&found->second)) throw Error(unusable->reason);
  return found->second;
}

bool NodeContext::is_constant(size_t input) const try {
  return std::holds_alternative<Array>(value(input));
} catch (const Missing& missing) {
  if (missing.is_from_data) return false;
  throw;
}

bool NodeContext::all_constant() const {
  for (size_t input = 1; input < input_count(); ++input) {
    if (has_input(input) && !is_constant(input)) return false;
  }
  return is_constant(0);
}

bool NodeContext::is_integer(size_t input) const {
  return is_constant(input) ? constant(input).is_integer : scope_->integers.contains(node_->inputs[input]);
}

const Shape& NodeContext::shape(size_t input) const {
  return is_constant(input) ? constant(input).shape : flow(input).shape;
}

const TensorView& NodeContext::flow(size_t input) const {
  if (is_constant(input)) throw Error(fmt::format("input {} is a constant", input + 1));
  return std::get<TensorView>(value(input));
}

const Array& NodeContext::constant(size_t input) const {
  if (!is_constant(input)) throw Error(fmt::format("input {} is not a constant", input + 1));
  return std::get<Array>(value(input));
}

const Array& NodeContext::weights(size_t input) const {
  const Array& array = constant(input);
  if (array.size() == 0) throw Error("a tensor is empty");
  budget().spend(array.size());  // Charges for the time that rules take to read it.
  const bool was_computed = array.origin.empty() && array.stored_as == DType::F64;
  for (int64_t i = 0; was_computed && i < array.size(); ++i) plain_number(array, i);
  return array;
}

std::optional<double> NodeContext::scalar(size_t input) const {
  if (!is_constant(input) || constant(input).size() != 1) return std::nullopt;
  return plain_number(constant(input), 0);
}

double NodeContext::number(std::string_view attribute, size_t input, double otherwise) const {
  if (!has_input(input)) return number(attribute, otherwise);
  if (const std::optional<double> given = scalar(input)) return *given;
  throw Error(fmt::format("{} is not one fixed number", attribute));
}

std::optional<std::vector<int64_t>> NodeContext::list(std::string_view attribute, size_t input) const {
  if (has_input(input)) return list_of(constant(input), false);
  if (has(attribute)) return integers(attribute);
  return std::nullopt;
}

Shape NodeContext::sizes(size_t input) const { return list_of(constant(input), true); }

std::optional<NodeContext> NodeContext::maker(size_t input, std::string_view op) const {
  if (!has_input(input)) return std::nullopt;
  const auto found = scope_->makers.find(node_->inputs[input]);
  if (found == scope_->makers.end() || found->second->op != op) return std::nullopt;
  return NodeContext(*scope_, *found->second);
}

void NodeContext::require_single_sample() const {
  if (batch() != 1) throw Error("it mixes the samples of a batch, or treats them differently");
}

int64_t NodeContext::axis(int64_t given, size_t rank) {
  const auto count = static_cast<int64_t>(rank);
  if (given < -count || given >= count) throw Error(fmt::format("there is no axis {} among {}", given, rank));
  return given < 0 ? given + count : given;
}

Axes NodeContext::axes(const std::vector<int64_t>& given, size_t rank) {
  Axes axes;
  for (const int64_t each : given) {
    if (std::ranges::count(axes, axis(each, rank)) > 0) throw Error("an axis is listed twice");
    axes.push_back(axis(each, rank));
  }
  return axes;
}

void NodeContext::give(Value value, size_t output) const {
  if (const auto* flow = std::get_if<TensorView>(&value)) {
    if (checked_count(flow->shape) == 0) throw Error("a tensor is empty");
    ensure(flow->size() == element_count(draft()[flow->value].output), "a flow is a view of all of its layer");
  }
  if (output < node_->outputs.size()) scope_->values[node_->outputs[output]] = std::move(value);
}

void NodeContext::give_integers(const TensorView& flow) const {
  give(flow);
  scope_->integers.insert(node_->outputs[0]);
}

}  // namespace convoy::onnx_import
