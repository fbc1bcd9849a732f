#include "graph/ops/embedding.h"

#include <fmt/format.h>

#include "base/error.h"

namespace convoy {

std::string Embedding::describe() const { return fmt::format("embedding of {}", categories); }

Shape Embedding::output_shape(const Shape& input) const {
  if (categories < 1 || categories > kMostCategories) {
    throw Error("it needs from 1 to 16,777,216 categories",
                "only an embedding that reads a column of categories may leave `categories` out");
  }
  if (width < 1) throw Error("it needs a width of 1 or more");
  check_init_std(init_std);
  if (input == Shape{1}) return {width};
  if (input.size() == 1 || (input.size() == 2 && input[0] == 1)) return {width, input.back()};
  throw Error(
      fmt::format("it needs indices of the shape [length] or [1, length], but its input is {}", shape_text(input)),
      "give it an input of the network that holds only indices");
}

std::vector<ParameterSpec> Embedding::parameters(const Shape& /*input*/) const {
  return {{Role::Weight, {categories, width}, Draw::Normal, init_std}};
}

Signature Embedding::signature(Pass pass) {
  if (pass == Pass::BackwardWeights) return {{Role::OutputGradient, Role::Input}, {Role::WeightGradient}};
  return {{Role::Input, Role::Weight}, {Role::Output}};
}

}  // namespace convoy
