#include "hub/tensor_table.h"

#include <fmt/format.h>

#include "base/error.h"
#include "base/matrix.h"
#include "base/text.h"

namespace convoy::hub {
namespace {

const Module& module_of(const Network& network, const std::string& layer) {
  const auto found = network.modules.find(layer);
  if (found != network.modules.end()) return found->second;
  throw Error(fmt::format("its layer {} is not part of {}", in_quotes(layer), network.family),
              "use the model file as `train` wrote it");
}

}  // namespace

std::vector<StoredTensor> stored_tensors(const Network& network, const Parameter& parameter) {
  const auto& [names, storage] = module_of(network, parameter.layer);
  const Shape& shape = parameter.spec.shape;
  if (storage == Storage::Vector) return {{names[0], {shape[0]}}};
  if (storage == Storage::ClassToken) return {{names[0], {1, 1, shape[0]}}};
  if (storage == Storage::PositionTable) return {{names[0], {1, shape[0], shape.at(1)}}};

  const std::string suffix = '.' + kRoleNames.name(parameter.spec.role);
  if (storage == Storage::Conv1D && shape.size() == 2) return {{names[0] + suffix, {shape[1], shape[0]}, 0, true}};
  if (names.size() == 1) return {{names[0] + suffix, shape}};
  std::vector<StoredTensor> parts;
  int64_t offset = 0;
  for (const std::string& name : names) {
    Shape part = shape;
    part[0] = network.heads.head_width(shape) * (parts.empty() ? network.heads.heads : network.heads.kv_heads);
    parts.push_back({name + suffix, part, offset});
    offset += element_count(part);
  }
  return parts;
}

std::string stored_counter_name(const Network& network, const std::string& layer) {
  return batch_counter_name(module_of(network, layer).names[0]);
}

void transpose_matrix(std::span<const float> values, int64_t rows, std::span<float> result) {
  const int64_t columns = std::ssize(values) / rows;
  transpose({values.data(), columns}, rows, columns, {result.data(), rows});
}

}  // namespace convoy::hub
