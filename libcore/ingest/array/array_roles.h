#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ingest/array/array_bundle.h"
#include "ingest/array/array_geometry.h"
#include "ingest/array/array_values.h"
#include "ingest/bad_sample.h"
#include "ingest/targets/name_index.h"

namespace convoy {

/// The names of the arrays that serve each purpose. All but `samples` may be empty.
struct ArrayRoles {
  std::string samples;
  std::string label;
  std::vector<std::string> regress;
  std::string id;
  std::string group;

  /// All the names but that of the samples.
  std::vector<std::string> companions() const;
};

/// The roles that the options give, and then those of --like that the bundle has arrays for.
ArrayRoles named_array_roles(const ArrayBundle& bundle, const ShardOptions& options);

/// The same, and the samples by being the only array that fits. Throws Error if several do.
ArrayRoles assign_array_roles(const ArrayBundle& bundle, const ShardOptions& options);

/// The header to read the samples by. A MATLAB array is turned if only then it fits its companions and the options.
const ArrayHeader& header_of_samples(const ArrayBundle& bundle, const ArrayRoles& roles, const ShardOptions& options);

/// The arrays that go with the samples of one bundle, read in step with them. It must not outlive the bundle.
class CompanionArrays {
 public:
  /// Of a file that has only samples.
  CompanionArrays() = default;

  /// Throws Error unless each has a row for each sample.
  CompanionArrays(const ArrayBundle& bundle, const ArrayRoles& roles, const ArrayGeometry& geometry,
                  const Inputs& inputs);

  /// Of the numbers to predict: the array's name, or NAME.1, NAME.2 and so on if it has several columns.
  const std::vector<std::string>& number_names() const { return number_names_; }

  /// Moves to the next sample, and adds its class to `classes`.
  void advance(NameIndex& classes, FirstFault& faults);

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
