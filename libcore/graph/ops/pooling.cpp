#include "graph/ops/pooling.h"

#include <limits>

#include "base/error.h"

namespace convoy {
namespace {

Shape pooled_shape(const Window& window, const Shape& input) {
  Shape output = window.slide_over(input, input[0]);
  if (2 * window.padding[0] > window.kernel[0] || 2 * window.padding[1] > window.kernel[1]) {
    throw Error("its padding may be at most half of its kernel");
  }
  if (input[1] * input[2] > std::numeric_limits<int32_t>::max()) throw Error("its input has over 2^31 pixels");
  return output;
}

}  // namespace

Shape MaxPool::output_shape(const Shape& input) const { return pooled_shape(window, input); }

Signature MaxPool::signature(Pass pass) {
  if (pass == Pass::Inference) return {{Role::Input}, {Role::Output}};
  if (pass == Pass::Forward) return {{Role::Input}, {Role::Output, Role::Record}};
  return {{Role::OutputGradient, Role::Record}, {Role::InputGradient}};
}

Shape AvgPool::output_shape(const Shape& input) const { return pooled_shape(window, input); }

Signature AvgPool::signature(Pass pass) {
  if (pass == Pass::BackwardData) return {{Role::OutputGradient}, {Role::InputGradient}};
  return {{Role::Input}, {Role::Output}};
}

}  // namespace convoy
