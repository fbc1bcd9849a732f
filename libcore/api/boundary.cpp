#include "api/boundary.h"

#include "base/version.h"

namespace convoy::api {

std::string version() { return std::string(convoy::version()); }

Description describe(const InputForm& input, const Targets& targets) {
  Description description{.shape = input.shape};
  for (const auto& [name, categories] : input.columns) description.columns.push_back({name, categories});
  (targets.kind == TargetKind::Class ? description.classes : description.targets) = targets.names;
  return description;
}

void swap_axes(std::span<const float> matrix, int64_t rows, float* result) {
  const int64_t columns = std::ssize(matrix) / rows;
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < columns; ++column) result[column * rows + row] = matrix[row * columns + column];
  }
}

}  // namespace convoy::api
