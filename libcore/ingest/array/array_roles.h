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

/// The names of the arrays that serve each purpose. All but `inputs` may be empty.
struct ArrayRoles {
  std::vector<std::string> inputs;  ///< with --like, in the order of its inputs
  std::string label;
  std::vector<std::string> labels;
  std::vector<std::string> regress;
  std::string weight;
  std::string id;
  std::string group;

  std::vector<std::string> targets() const;

  /// The names of the companion arrays: the targets, the weights, the ids and the groups.
  std::vector<std::string> companions() const;
};

/// The arrays that the options name. --like fills in the companions, where the bundle has arrays of its names.
ArrayRoles named_array_roles(const ArrayBundle& bundle, const ShardOptions& options);

/// Like named_array_roles(), but without --array it takes the several inputs of --like, or else the only array that
/// fits as the samples. Throws Error if none or several fit, or if the inputs are not those of --like.
ArrayRoles assign_array_roles(const ArrayBundle& bundle, const ShardOptions& options);

/// Throws Error if the options need named arrays, which `file` lacks.
void check_takes_one_array(const std::string& file, const ShardOptions& options);

/// What the options say about the layout of `roles.inputs[input]`.
LayoutClues clues_of_input(const ArrayBundle& bundle, const ArrayRoles& roles, size_t input,
                           const ShardOptions& options);

/// The header to read an input by. For a MATLAB array this is `turned` if only that fits the companion arrays and the
/// options.
const ArrayHeader& header_of_input(const ArrayBundle& bundle, const ArrayRoles& roles, size_t input,
                                   const ShardOptions& options);

/// Adds the names of an array's columns: its own name, or NAME.1, NAME.2 and so on if it has several. An array without
/// a name gives "target", or 1, 2 and so on.
void add_column_names(const std::string& array, int64_t width, std::vector<std::string>& names);

/// Reads the arrays of targets, weights, ids and groups in step with a bundle's samples. It must not outlive the
/// bundle.
class CompanionArrays {
 public:
  /// For a file that has only samples.
  CompanionArrays() = default;

  /// Throws Error unless each companion array has a row for each sample.
  CompanionArrays(const ArrayBundle& bundle, const ArrayRoles& roles, const ArrayGeometry& geometry,
                  const Inputs& inputs);

  /// The kind of the targets, and the names of their columns. For classes that is the name of the array.
  const Targets& columns() const { return columns_; }

  /// Moves to the next sample, and gives it what the arrays have, valid until the next call. Its class is added to
  /// `classes`, and its labels to `labels`.
  void read(Sample& sample, NameIndex& classes, std::optional<LabelIndex>& labels, FirstSampleError& faults);

  const std::string& group() const { return group_; }

 private:
  std::optional<NameRows> classes_;
  std::optional<LabelRows> labels_;
  std::vector<NumberRows> numbers_;
  std::optional<WeightRows> weights_;
  std::optional<NameRows> ids_;
  std::optional<NameRows> groups_;
  Targets columns_;

  Bytes target_;
  std::string id_;
  std::string group_;
};

}  // namespace convoy
