#include "model/input_scaling.h"

#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"

namespace convoy {
namespace {

std::vector<float> for_each_channel(const std::vector<double>& numbers, const char* flag, double unit,
                                    const InputForm& input) {
  if (numbers.empty()) throw usage_error("--mean and --std go together", fmt::format("add {}", flag));
  if (numbers.size() != 1 && std::ssize(numbers) != input.channels()) {
    throw usage_error(
        fmt::format("{} has {}, but the network takes {}", flag, count_text(std::ssize(numbers), "number"),
                    count_text(input.channels(), input.is_image() ? "channel" : "feature")),
        "give one for each, or one for all");
  }
  std::vector<float> values(input.channels());
  for (size_t i = 0; i < values.size(); ++i) values[i] = static_cast<float>(unit * numbers[i % numbers.size()]);
  return values;
}

}  // namespace

double stated_unit(std::optional<Normalize> normalize, const Schema& schema) {
  if (normalize == Normalize::None) return 1;
  if (normalize == Normalize::Unit || schema.dtype == DType::U8) return 255;  // image files of any depth too
  return schema.dtype == DType::U16 ? 65535 : 1;
}

Scaling stated_scaling(const ScalingOptions& options, const InputForm& input, const Dataset& data) {
  const double unit = stated_unit(options.normalize, data.schema());
  const auto scaling = [&](const std::vector<double>& mean, const std::vector<double>& deviation) {
    return Scaling{for_each_channel(mean, "--mean", unit, input), for_each_channel(deviation, "--std", unit, input)};
  };
  if (options.has_numbers()) {
    if (input.kind != InputKind::Sparse) return scaling(options.mean, options.deviation);
    throw usage_error(fmt::format("--mean and --std are not for sparse rows, which {} has", data.name()),
                      "use --normalize auto or none");
  }
  if (input.is_image() && input.channels() == 3) return scaling({0.485, 0.456, 0.406}, {0.229, 0.224, 0.225});
  throw usage_error(fmt::format("--normalize imagenet is for colour images, but the network takes {} from {}",
                                shape_text(input.shape), data.name()),
                    "choose another --normalize, or give --mean and --std");
}

}  // namespace convoy
