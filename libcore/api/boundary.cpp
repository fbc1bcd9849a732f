#include "api/boundary.h"

#include "base/version.h"

namespace convoy::api {

std::string version() { return std::string(convoy::version()); }

Description describe(const InputForm& input, const Targets& targets, bool needs_float64) {
  Description description{.shape = input.shape, .needs_float64 = needs_float64};
  for (const convoy::Column& column : input.columns) {
    if (column.has_dates()) description.date_columns.push_back(std::ssize(description.columns));
    if (column.time == TimeKind::Time) description.time_of_day_columns.push_back(std::ssize(description.columns));
    description.columns.push_back({column.name, column.categories});
  }
  (targets.kind == TargetKind::Class ? description.classes : description.targets) = targets.names;
  return description;
}

}  // namespace convoy::api
