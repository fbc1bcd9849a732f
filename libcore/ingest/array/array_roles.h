#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ingest/array/array_bundle.h"
#include "ingest/array/array_geometry.h"
#include "ingest/array/array_values.h"
#include "ingest/bad_sample.h"
#include "ingest/targets/names.h"

namespace convoy {

/// The names of the arrays that serve each purpose. All but `samples` may be empty.
struct ArrayRoles {
  std::string samples;
  std::string label;
  std::vector<std::string> regress;
  std::string id;
  std::string group;

  /// The names of the companion arrays: the targets, the ids and the groups.
  std::vector<std::string> companions() const;
};

/// The arrays that the options name. --like fills in the other roles, where the bundle has arrays of its names.
ArrayRoles named_array_roles(const ArrayBundle& bundle, const ShardOptions& options);

/// Like named_array_roles(), but without --array it takes the only array that fits as the samples. Throws Error if none
/// or several fit.
ArrayRoles assign_array_roles(const ArrayBundle& bundle, const ShardOptions& options);

/// The header to read the samples by. For a MATLAB array this is `turned` if only that fits the companion arrays and
/// the options.
const ArrayHeader& header_of_samples(const ArrayBundle& bundle, const ArrayRoles& roles, const ShardOptions& options);

/// Reads the arrays of targets, ids and groups in step with a bundle's samples. It must not outlive the bundle.
class CompanionArrays {
 public:
  /// For a file that has only samples.
  CompanionArrays() = default;

  /// Throws Error unless each companion array has a row for each sample.
  CompanionArrays(const ArrayBundle& bundle, const ArrayRoles& roles, const ArrayGeometry& geometry,
                  const Inputs& inputs);

  /// The names of the regression targets: an array's name, or NAME.1, NAME.2 and so on if it has several columns.
  const std::vector<std::string>& number_names() const { return number_names_; }

  /// Moves to the next sample, and adds its class to `classes`.
  void advance(NameIndex& classes, FirstSampleError& faults);

  ByteView target() const { return target_; }
  const std::string& id() const { return id_; }
  const std::string& group() const { return group_; }

 private:
  std::optional<NameRows> labels_;
  std::vector<NumberRows> numbers_;
  std::optional<NameRows> ids_;
  std::optional<NameRows> groups_;
  std::vector<std::string> number_names_;

  Bytes target_;
  std::string id_;
  std::string group_;
};

}  // namespace convoy
