#include "model/input_scaling.h"

#include <fmt/format.h>

#include <utility>

#include "base/error.h"
#include "base/text.h"

namespace convoy {
namespace {

std::vector<double> for_each_channel(const std::vector<double>& numbers, const char* flag, double unit,
                                     const InputForm& input) {
  if (numbers.empty()) throw usage_error("--mean and --std go together", fmt::format("add {}", flag));
  if (numbers.size() != 1 && std::ssize(numbers) != input.channels()) {
    throw usage_error(
        fmt::format("{} has {}, but the network takes {}", flag, count_text(std::ssize(numbers), "number"),
                    count_text(input.channels(), input.is_image() ? "channel" : "feature")),
        "give one for each, or one for all");
  }
  std::vector<double> values(input.channels());
  for (size_t i = 0; i < values.size(); ++i) values[i] = unit * numbers[i % numbers.size()];
  return values;
}

void set_scaling(Preprocessing& fitted, const std::vector<double>& means, const std::vector<double>& deviations,
                 DType dtype) {
  const Scaling before = std::exchange(fitted.inputs, {});
  Scaling& scaling = fitted.inputs;
  for (size_t i = 0; i < means.size(); ++i) {
    const bool is_table = fitted.input.kind == InputKind::Table;
    const bool is_time = is_table && fitted.input.columns[i].time != TimeKind::None;
    const bool is_blurred = size_of(dtype) >= 4 && dtype != DType::F32 &&
                            !(is_table && fitted.input.columns[i].is_categorical()) &&
                            needs_float64(means[i] - deviations[i], means[i] + deviations[i]);
    const double offset = is_time ? before.offset_of(i) : (is_blurred ? means[i] : 0);
    scaling.mean.push_back(is_time ? before.mean[i] : static_cast<float>(means[i] - offset));
    scaling.deviation.push_back(is_time ? before.deviation[i] : static_cast<float>(deviations[i]));
    if (is_table) fitted.fill[i] = static_cast<float>(fitted.fill[i] + before.offset_of(i) - offset);
    if (offset == 0) continue;
    scaling.offset.resize(means.size());
    scaling.offset[i] = offset;
  }
}

}  // namespace

double stated_unit(std::optional<Normalize> normalize, const Schema& schema) {
  if (normalize == Normalize::None) return 1;
  if (normalize == Normalize::Unit || schema.dtype == DType::U8) return 255;  // image files of any depth too
  return schema.dtype == DType::U16 ? 65535 : 1;
}

void apply_stated_scaling(Preprocessing& fitted, const ScalingOptions& options, const Dataset& data) {
  const InputForm& input = fitted.input;
  const double unit = stated_unit(options.normalize, data.schema());
  const auto scaling = [&](const std::vector<double>& mean, const std::vector<double>& deviation) {
    const std::vector<double> means = for_each_channel(mean, "--mean", unit, input);
    set_scaling(fitted, means, for_each_channel(deviation, "--std", unit, input), data.schema().dtype);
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
